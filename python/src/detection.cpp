#include "function.hpp"

namespace foveal::python {

std::vector<Function> detection_functions() {
  const std::string count_note =
      " In a graph the lists have room to spare, and their length follows.";
  return {
      function("roi_align", RoiAlign{}, {"x", "rois"},
               "Pools boxes, [K, 5] of batch index, x1, y1, x2, y2, into bins. 'half_pixel' is "
               "torchvision's aligned=True, and 'legacy' its aligned=False.",
               OPTION(RoiAlign, output_size), OPTION(RoiAlign, spatial_scale),
               OPTION(RoiAlign, sampling_ratio), OPTION(RoiAlign, convention),
               OPTION(RoiAlign, layout), OPTION(RoiAlign, mode),
               OPTION(RoiAlign, output_quantization)),
      function("prior_box", PriorBox{}, {},
               "SSD's default boxes and their variances, as [2, boxes * 4]. Sizes are (height, "
               "width), and steps (y, x).",
               REQUIRED(PriorBox, map_size), REQUIRED(PriorBox, image_size),
               REQUIRED(PriorBox, min_sizes), OPTION(PriorBox, max_sizes),
               OPTION(PriorBox, aspect_ratios), OPTION(PriorBox, flip), OPTION(PriorBox, clip),
               OPTION(PriorBox, variances), OPTION(PriorBox, steps), OPTION(PriorBox, offset)),
      returning_several(
          function("detection_output", DetectionOutput{}, {"offsets", "scores", "priors"},
                   "Decodes SSD's outputs and suppresses overlaps. Returns [N, capacity, 6] rows "
                   "of class, score and box, and how many are in use.",
                   OPTION(DetectionOutput, score_threshold), OPTION(DetectionOutput, iou_threshold),
                   OPTION(DetectionOutput, background_class), OPTION(DetectionOutput, top_k),
                   OPTION(DetectionOutput, capacity), OPTION(DetectionOutput, class_capacity),
                   OPTION(DetectionOutput, indices), OPTION(DetectionOutput, coding),
                   OPTION(DetectionOutput, variances_applied), OPTION(DetectionOutput, eta))),
      returning_several(function(
          "detection_post_process", DetectionPostProcess{}, {"offsets", "scores", "anchors"},
          "The last step of TFLite's SSD models. Returns boxes as ymin, xmin, ymax, xmax, their "
          "classes, their scores, and how many are in use.",
          REQUIRED(DetectionPostProcess, classes), OPTION(DetectionPostProcess, capacity),
          OPTION(DetectionPostProcess, score_threshold),
          OPTION(DetectionPostProcess, iou_threshold), OPTION(DetectionPostProcess, scales),
          OPTION(DetectionPostProcess, per_class), OPTION(DetectionPostProcess, class_capacity),
          OPTION(DetectionPostProcess, classes_per_box))),
      returning_several(function("top_k", TopK{}, {"x"},
                                 "The k largest or smallest elements in order, and their indices. "
                                 "Ties go to the lower index.",
                                 REQUIRED(TopK, k), OPTION(TopK, axis), OPTION(TopK, largest))),
      function("in_top_k", InTopK{}, {"scores", "targets"},
               "Whether each row's target is among its k best classes.", REQUIRED(InTopK, k)),
      returning_found(
          function("nonzero", NonZero{}, {"x"},
                   "The indices where x is not 0, as rows." + count_note),
          [](const Op& /*op*/, const std::vector<Tensor>& inputs, const Device& device) {
            const Tensor indices = nonzero(inputs[0], device);
            return KeyPoints{indices, indices.shape()[0]};
          }),
      returning_counted(function(
          "nms", Nms{}, {"boxes", "scores", "labels="},
          "Non-maximum suppression of boxes [n, 4] with scores [n], or of boxes [images, n, 4] "
          "with scores [images, classes, n]. Returns the kept indices, or rows of image, class and "
          "box; and their scores." +
              count_note,
          OPTION(Nms, iou_threshold), OPTION(Nms, score_threshold), OPTION(Nms, class_capacity),
          OPTION(Nms, capacity), OPTION(Nms, kind), OPTION(Nms, sigma), OPTION(Nms, plus_one),
          OPTION(Nms, min_size), OPTION(Nms, eta))),
      function("anchors", Anchors{}, {"boxes"}, "Repeats one cell's boxes at every cell of a map.",
               REQUIRED(Anchors, map_size), OPTION(Anchors, spatial_scale)),
      function("box_transform", BoxTransform{}, {"boxes", "deltas"},
               "Moves and resizes boxes by deltas of x, y, log width and log height.",
               OPTION(BoxTransform, image_size), OPTION(BoxTransform, weights),
               OPTION(BoxTransform, max_log_size), OPTION(BoxTransform, plus_one),
               OPTION(BoxTransform, scale), OPTION(BoxTransform, restore_scale)),
      returning_counted(function("proposals", Proposals{}, {"scores", "deltas", "anchors"},
                                 "The last step of a region proposal network. Returns boxes as "
                                 "roi_align takes them, and their scores." +
                                     count_note,
                                 REQUIRED(Proposals, image_size), OPTION(Proposals, spatial_scale),
                                 OPTION(Proposals, candidates), OPTION(Proposals, capacity),
                                 OPTION(Proposals, iou_threshold), OPTION(Proposals, min_size),
                                 OPTION(Proposals, plus_one), OPTION(Proposals, layout))),
      function("roi_pool", RoiPool{}, {"x", "rois"},
               "The maximum in each bin of each box, as torchvision's roi_pool.",
               OPTION(RoiPool, output_size), OPTION(RoiPool, spatial_scale),
               OPTION(RoiPool, layout)),
      function("crop_resize", CropResize{}, {"images", "boxes", "indices"},
               "Resamples boxes of y1, x1, y2, x2, in fractions of NHWC images, to one size. "
               "`indices` has each box's image.",
               REQUIRED(CropResize, output_size), OPTION(CropResize, nearest),
               OPTION(CropResize, outside_value)),
      function("yolo", Yolo{}, {"x"}, "Activates a YOLO head, but for its widths and heights.",
               OPTION(Yolo, classes), OPTION(Yolo, activation), OPTION(Yolo, layout)),
  };
}

}  // namespace foveal::python
