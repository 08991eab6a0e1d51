// Edges, corners and descriptors.

#include <nanobind/stl/tuple.h>

#include "foveal/vision/camera.hpp"
#include "foveal/vision/corners.hpp"
#include "foveal/vision/descriptors.hpp"
#include "function.hpp"
#include "point_arguments.hpp"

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

ArrayResult call_refine_corners(const Tensor& image, nb::handle corners, nb::handle window,
                                nb::handle zero_zone, nb::handle iterations, nb::handle epsilon) {
  const PointsArgument list(corners, "corners");
  const vision::CornerRefinement options{
      option_named<Size2D>("window", window), option_named<Size2D>("zero_zone", zero_zone),
      option_named<int>("iterations", iterations), option_named<double>("epsilon", epsilon)};
  return unlocked([&] { return vision::refine_corners(image, *list, options); });
}

std::pair<ArrayResult, ArrayResult> call_orb_features(const Tensor& image, nb::handle capacity,
                                                      nb::handle scale_step, nb::handle levels,
                                                      nb::handle threshold, nb::handle margin,
                                                      const std::optional<Tensor>& mask,
                                                      nb::handle device) {
  const vision::Orb options{
      option_named<int64_t>("capacity", capacity), option_named<double>("scale_step", scale_step),
      option_named<int>("levels", levels), option_named<int>("threshold", threshold),
      option_named<int>("margin", margin)};
  const vision::OrbFeatures found = unlocked([&, target = device_of(device)] {
    return vision::orb_features(image, options, mask.value_or(Tensor()), target);
  });
  return {found.points, found.descriptors};
}

ArrayResult call_orb_descriptors(const Tensor& image, nb::handle points, nb::handle scale_step,
                                 nb::handle device) {
  const PointsArgument list(points, "points");
  return unlocked(
      [&, step = option_named<double>("scale_step", scale_step), target = device_of(device)] {
        return vision::orb_descriptors(image, *list, step, target);
      });
}

std::tuple<ArrayResult, ArrayResult, ArrayResult> call_match_descriptors(
    const Tensor& query, const Tensor& train, nb::handle ratio, nb::handle cross_check,
    nb::handle max_distance, nb::handle device) {
  vision::MatchFilter filter{option_named<std::optional<double>>("ratio", ratio),
                             option_named<bool>("cross_check", cross_check)};
  if (!max_distance.is_none()) {
    filter.max_distance = option_named<int>("max_distance", max_distance);
  }
  const vision::DescriptorMatches matches = unlocked([&, target = device_of(device)] {
    return vision::match_descriptors(query, train, filter, target);
  });
  return {matches.query, matches.train, matches.distances};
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
      function("min_eigenvalue", MinEigenvalue{},
               "The lesser eigenvalue of the structure tensor, as OpenCV's cornerMinEigenVal."),
      returning_found(
          function("shi_tomasi_corners", ShiTomasiCorners{},
                   "Key points at the peaks of min_eigenvalue, strongest first, as OpenCV's "
                   "goodFeaturesToTrack. They lie where `mask` is not 0." +
                       capacity_note,
                   {.inputs = {"image", "mask="}}),
          [](const Op& op, const std::vector<Tensor>& inputs, const Device& device) {
            return shi_tomasi_corners(inputs[0], *op.as<ShiTomasiCorners>(), inputs[1], device);
          }),
      returning_several(function("hamming_neighbors", HammingNeighbors{},
                                 "The indices of each query's `k` nearest train descriptors, 1 or "
                                 "2, and their distances in bits. "
                                 "Both are int32 [N, k], and -1 where there are fewer than k.")),
      returning_several(function(
          "undistortion_maps", UndistortionMaps{},
          "The maps of x and y with which remap undoes a lens's distortion. `distortion` has "
          "OpenCV's 4, 5, 8 or 12 "
          "coefficients, and `size` is the result's (height, width).",
          {.only = {"camera_matrix", "distortion", "size", "new_camera_matrix", "rotation"},
           .required = {"camera_matrix", "distortion", "size"}})),
      function("undistort", Undistort{},
               "remap by the undistortion_maps of the image's own size. For many frames, make "
               "those maps once.",
               {.required = {"camera_matrix", "distortion"}}),
      returning_points(
          function("find_peaks", FindPeaks{},
                   "Key points at the local maxima above `threshold` and above `quality` times the "
                   "greatest, strongest first.",
                   {.inputs = {"image"}}),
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

void bind_features(nb::module_& module) {
  define_unchecked(module, "refine_corners", call_refine_corners);
  define_unchecked(module, "orb_features", call_orb_features);
  define_unchecked(module, "orb_descriptors", call_orb_descriptors);
  define_unchecked(module, "match_descriptors", call_match_descriptors);
}

}  // namespace foveal::python
