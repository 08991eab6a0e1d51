// Edges, corners and descriptors.

#include "function.hpp"

namespace foveal::python {

namespace {

// On arrays it goes through the C++ function, which finds room for all the points.
template <class Options>
Function returning_points(Function function,
                          KeyPoints (*find)(const Tensor&, const Options&, const Device&)) {
  function.doc += capacity_note;
  return returning_found(
      std::move(function),
      [find](const Op& op, const std::vector<Tensor>& inputs, const Device& device) {
        return find(inputs[0], *op.as<Options>(), device);
      });
}

}  // namespace

std::vector<Function> feature_functions() {
  // Not for the whole file, since those that follow it in a batch have another Resize.
  using namespace vision;
  return {
      function("canny", Canny{}, "255 on edges, and 0 elsewhere. `gradient` is the Sobel size.",
               {.required = {"low", "high"}}),
      function("harris_response", HarrisResponse{},
               "det - k * trace ** 2, as OpenCV's cornerHarris."),
      returning_points(function("harris_corners", HarrisCorners{},
                                "Key points at the peaks of harris_response, strongest first."),
                       harris_corners),
      returning_points(
          function("find_peaks", FindPeaks{},
                   "Key points at the local maxima above `threshold` and above `quality` times the "
                   "greatest, strongest first."),
          find_peaks),
      returning_points(
          function("fast_corners", FastCorners{},
                   "FAST-9 key points, in row order. A `capacity` keeps the strongest."),
          fast_corners),
      returning_several(function(
          "optical_flow", OpticalFlow{},
          "Follows key points, or [N, 2] of x and y, by pyramidal Lucas-Kanade. Returns where they "
          "went, whether each "
          "was found, and its error.",
          {.inputs = {"previous", "next", "points", "guess="}})),
      returning_several(
          function("refine_flow", RefineFlow{},
                   "One level of optical_flow, whose size over the whole image's is `scale`.",
                   {.inputs = {"previous", "next", "points", "guess="}})),
      function("positions", Positions{}, "The x and y of key points, as float32 [N, 2]."),
      function("hog_blocks", HogBlocks{},
               "The normalised histogram of oriented gradients of every block."),
      function("hog_descriptor", HogDescriptor{},
               "[windows down, windows across, length], in OpenCV's order. By default windows are "
               "a block stride apart."),
      returning_found(
          function("hog_detect", HogDetect{},
                   "Slides linear classifiers, each its weights and then its bias, over an image "
                   "at many scales. Returns "
                   "rows of model, score, xmin, ymin, xmax, ymax, best first." +
                       capacity_note),
          [](const Op& op, const std::vector<Tensor>& inputs, const Device& device) {
            if (op.as<HogDetect>()->capacity == 0) {
              const Tensor all = hog_detect(inputs[0], {inputs.begin() + 1, inputs.end()},
                                            *op.as<HogDetect>(), device);
              return KeyPoints{all, all.shape()[0]};
            }
            const std::vector<Tensor> list = compute(op, inputs, device);
            const int64_t count = list[1].to_vector<int64_t>()[0];
            return KeyPoints{list[0].to_host().sliced(0, 0, std::min(count, list[0].shape()[0])),
                             count};
          }),
  };
}

void bind_features(nb::module_& /*module*/) {}

}  // namespace foveal::python
