#include "function.hpp"

namespace foveal::python {

std::vector<Function> detection_functions() {
  const std::string count_note =
      " In a graph the lists have room to spare, and their length follows.";
  return {
      function("roi_align", RoiAlign{},
               "Pools boxes, [K, 5] of batch index, x1, y1, x2, y2, into bins. 'half_pixel' is "
               "torchvision's aligned=True, and 'legacy' its aligned=False."),
      function("prior_box", PriorBox{},
               "SSD's default boxes and their variances, as [2, boxes * 4]. Sizes are (height, "
               "width), and steps (y, x).",
               {.required = {"map_size", "image_size", "min_sizes"}}),
      returning_several(
          function("detection_output", DetectionOutput{},
                   "Decodes SSD's outputs and suppresses overlaps. Returns [N, capacity, 6] rows "
                   "of class, score and box, and how many are in use.")),
      returning_several(function(
          "detection_post_process", DetectionPostProcess{},
          "The last step of TFLite's SSD models. Returns boxes as ymin, xmin, ymax, xmax, their "
          "classes, their scores, and how many are in use.",
          {.required = {"classes"}})),
      returning_several(function("top_k", TopK{},
                                 "The k largest or smallest elements in order, and their indices. "
                                 "Ties go to the lower index.",
                                 {.required = {"k"}})),
      function("in_top_k", InTopK{}, "Whether each row's target is among its k best classes.",
               {.required = {"k"}}),
      returning_found(
          function("nonzero", NonZero{}, "The indices where x is not 0, as rows." + count_note),
          [](const Op& /*op*/, const std::vector<Tensor>& inputs, const Device& device) {
            const Tensor indices = nonzero(inputs[0], device);
            return KeyPoints{indices, indices.shape()[0]};
          }),
      returning_counted(function(
          "nms", Nms{},
          "Non-maximum suppression of boxes [n, 4] with scores [n], or of boxes [images, n, 4] "
          "with scores [images, classes, n]. Returns the kept indices, or rows of image, class and "
          "box; and their scores." +
              count_note,
          {.inputs = {"boxes", "scores", "labels="}})),
      function("anchors", Anchors{}, "Repeats one cell's boxes at every cell of a map.",
               {.required = {"map_size"}}),
      function("box_transform", BoxTransform{},
               "Moves and resizes boxes by deltas of x, y, log width and log height."),
      returning_counted(function("proposals", Proposals{},
                                 "The last step of a region proposal network. Returns boxes as "
                                 "roi_align takes them, and their scores." +
                                     count_note,
                                 {.required = {"image_size"}})),
      function("roi_pool", RoiPool{},
               "The maximum in each bin of each box, as torchvision's roi_pool."),
      function("crop_resize", CropResize{},
               "Resamples boxes of y1, x1, y2, x2, in fractions of NHWC images, to one size. "
               "`indices` has each box's image.",
               {.required = {"output_size"}}),
      function("yolo", Yolo{}, "Activates a YOLO head, but for its widths and heights."),
  };
}

}  // namespace foveal::python
