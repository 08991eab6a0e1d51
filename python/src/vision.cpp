// The functions of foveal.vision.

#include "function.hpp"

namespace foveal::python {

namespace {

using namespace vision;

Function arithmetic_function(std::string_view name, ArithmeticKind kind, const std::string& doc) {
  return function(
      name, Arithmetic{kind},
      doc + " Either may be a number, one for each channel, or an image of one channel.",
      {.inputs = {"a", "b"}, .only = {"type"}});
}

std::vector<Function> pixel_functions() {
  using Kind = ArithmeticKind;
  return {
      arithmetic_function("add", Kind::add, "a + b, saturated."),
      arithmetic_function("subtract", Kind::subtract, "a - b, saturated."),
      arithmetic_function("absolute_difference", Kind::absolute_difference, "|a - b|."),
      arithmetic_function("minimum", Kind::minimum, "The lesser of each two pixels."),
      arithmetic_function("maximum", Kind::maximum, "The greater of each two pixels."),
      function("multiply", Arithmetic{Kind::multiply}, "a * b * scale, rounded and saturated.",
               {.inputs = {"a", "b"}, .without = {"kind"}}),
      function("bitwise_and", Arithmetic{Kind::bitwise_and}, "a & b.",
               {.inputs = {"a", "b"}, .without = {"kind", "scale", "type"}}),
      function("bitwise_or", Arithmetic{Kind::bitwise_or}, "a | b.",
               {.inputs = {"a", "b"}, .without = {"kind", "scale", "type"}}),
      function("bitwise_xor", Arithmetic{Kind::bitwise_xor}, "a ^ b.",
               {.inputs = {"a", "b"}, .without = {"kind", "scale", "type"}}),
      function("bitwise_not", BitwiseNot{}, "~image.", {.inputs = {"image"}}),
      function("add_weighted", AddWeighted{}, "alpha * a + beta * b + gamma.",
               {.inputs = {"a", "b"}}),
      function("accumulate", Accumulate{}, "total + image. `out=total` updates it in place.",
               {.inputs = {"image", "total"}, .without = {"kind", "alpha", "shift"}}),
      function("accumulate_squared", Accumulate{AccumulateKind::squared},
               "total + image * image / 2 ** shift.",
               {.inputs = {"image", "total"}, .only = {"shift"}}),
      function("accumulate_weighted", Accumulate{AccumulateKind::weighted},
               "(1 - alpha) * total + alpha * image.",
               {.inputs = {"image", "total"}, .only = {"alpha"}, .required = {"alpha"}}),
      function(
          "threshold", Threshold{},
          "By default `true_value` above the threshold and `false_value` elsewhere. 'range' "
          "is from the threshold to `upper`, both included. Unless it is given, `true_value` is "
          "the greatest value of an integer type, and 255 for floats.",
          {.inputs = {"image"}, .required = {"threshold"}}),
      function(
          "in_range", InRange{},
          "255 where all of a pixel's channels are from `low` to `high`, and 0 elsewhere. Each "
          "is a number, or one for each channel.",
          {.required = {"low", "high"}}),
      function("otsu_level", OtsuLevel{},
               "The level that best parts the pixels up to it from those above it."),
      function("otsu_threshold", OtsuThreshold{},
               "255 above the otsu_level and 0 elsewhere, or the other way round."),
      function("adaptive_threshold", AdaptiveThreshold{},
               "255 where a pixel is above the mean of its window less `offset`, and 0 elsewhere.",
               {.required = {"size"}}),
      function("lookup", Lookup{}, "table[pixel + offset], with the index held within the table.",
               {.inputs = {"image", "table"}}),
      function("magnitude", Magnitude{}, "The length of each gradient.", {.inputs = {"dx", "dy"}}),
      function("phase", Phase{},
               "The direction of each gradient: radians from floats, and from integers 256 steps "
               "to the turn, or "
               "degrees below 180 if not `is_signed`.",
               {.inputs = {"dx", "dy"}}),
      function("convert_depth", ConvertDepth{},
               "pixel * scale + offset in another type, or between integers shifted left by "
               "`shift` bits.",
               {.inputs = {"image"}, .required = {"type"}}),
  };
}

std::vector<Function> color_functions() {
  const std::vector<std::string> planes = {"image", "chroma=", "second_chroma="};
  return {
      function("convert_color", ConvertColor{},
               "Converts among RGB, grey, YUV, HSV and Lab, and from Bayer mosaics. A planar "
               "picture is one array, as in OpenCV, or its Y plane with the others as `chroma` and "
               "`second_chroma`.",
               {.inputs = planes,
                .required = {"from", "to"},
                .renamed = {{"from", "source"}, {"to", "target"}}}),
      returning_several(function("extract_channels", ExtractChannels{},
                                 "A 2-D image for each of the channels, by default all.",
                                 {.inputs = {"image"}})),
      function("combine_channels", CombineChannels{}, "An image from two to four 2-D ones."),
      returning_several(function("extract_yuv", ExtractYuv{}, "The Y, U and V planes of a picture.",
                                 {.inputs = planes, .required = {"format"}})),
      function("combine_yuv", CombineYuv{}, "A picture in a YUV format, from its planes.",
               {.inputs = {"y", "u", "v"}, .required = {"format"}}),
  };
}

std::vector<Function> filter_functions() {
  return {
      function("add_border", AddBorder{},
               "Surrounds an image. `width` is a number, or [(top, bottom), (left, right)].",
               {.required = {"width"}}),
      function("box_blur", BoxBlur{}, "The mean of a window.", {.required = {"size"}}),
      function("gaussian_blur", GaussianBlur{},
               "`size` is odd. It or `sigma` may be left out, to follow from the other."),
      function("filter", Filter{},
               "sum(taps * window) / divisor + offset. The taps are not flipped.",
               {.required = {"taps"}}),
      returning_several(function(
          "sobel", Gradient{},
          "(dx, dy). From uint8 they are int16 up to size 5, and int32 up to 9. Otherwise they "
          "are float32.",
          {.without = {"kind"}})),
      returning_several(function("scharr", Gradient{.kind = GradientKind::scharr},
                                 "(dx, dy), with the taps 3, 10, 3.",
                                 {.without = {"size", "kind"}})),
      returning_several(function("derivative", Gradient{1},
                                 "(dx, dy), as plain central differences.",
                                 {.without = {"size", "kind"}})),
      function("laplacian", Laplacian{},
               "The sum of the two second derivatives, by default in the type of sobel's."),
      function("bilateral_filter", BilateralFilter{},
               "Smooths and keeps edges, over a disk of the diameter `size`.",
               {.required = {"size", "sigma_color", "sigma_space"}}),
      function("median_blur", RankFilter{},
               "The median of a window. By default the border replicates.",
               {.without = {"kind", "shape", "mask"}, .required = {"size"}}),
      function("erode", RankFilter{RankKind::minimum},
               "The least pixel under a mask. By default it ignores what is outside.",
               {.without = {"kind"}}),
      function("dilate", RankFilter{RankKind::maximum},
               "The greatest pixel under a mask. By default it ignores what is outside.",
               {.without = {"kind"}}),
      function(
          "rank_filter", RankFilter{},
          "The minimum, maximum or median under a mask: a `shape` of some `size`, or an array.",
          {.required = {"kind"}}),
      function("morphology", Morphology{}, "Erosion and dilation combined.",
               {.required = {"kind"}}),
      function("suppress_non_maxima", SuppressNonMaxima{},
               "Makes each pixel 0 unless it is the greatest of its 3x3 window."),
  };
}

std::vector<Function> statistics_functions() {
  return {
      function(
          "histogram", Histogram{},
          "Counts each channel's pixels from `low` up to, but without, `high`, in equal bins."),
      function("equalize_histogram", EqualizeHistogram{}, "Spreads each channel's values evenly."),
      function("normalize", Normalize{},
               "Maps the least value to `low` and the greatest to `high`, which by default is the "
               "result's greatest value, or 1 for floats."),
      function("match_template", MatchTemplate{},
               "A float32 score for each place where `pattern` fits in the image, by its top left "
               "pixel."),
      returning_several(function("label_components", LabelComponents{},
                                 "The int32 labels of connected_components, and how many there are "
                                 "with the background's.")),
      function("distance_transform", DistanceTransform{},
               "Each pixel's exact distance from the nearest that is 0, as float32."),
      function("clahe", Clahe{}, "Contrast-limited equalisation by tiles."),
      function(
          "integral", Integral{},
          "The sum of the pixels above and to the left, one row and column larger than the image."),
      returning_several(function("mean_deviation", MeanDeviation{},
                                 "Each channel's mean and standard deviation.")),
      returning_several(function("min_max_location", MinMaxLocation{},
                                 "(least, greatest), and the (x, y) where each first stands.")),
      returning_found(
          function(
              "locate", Locate{},
              "Key points at every place of a value, in row order. A `capacity` keeps the first." +
                  capacity_note),
          [](const Op& op, const std::vector<Tensor>& inputs, const Device& device) {
            const Tensor value = foveal::cast(inputs[1], {DataType::f64}).reshaped({});
            return locate(inputs[0], *value.data<const double>(), *op.as<Locate>(), device);
          }),
  };
}

std::vector<Function> geometry_functions() {
  const auto warp = [](std::string_view name, const std::string& shape) {
    return function(
        name, Warp{},
        "The " + shape +
            " matrix takes the input's (x, y, 1) to the output's, or if `inverse` the other "
            "way. `size` is (height, width).",
        {.required = {"size"}});
  };
  return {
      function("resize", vision::Resize{}, "Resamples to `size`, which is (height, width).",
               {.required = {"size"}}),
      function("flip", Flip{}, "Mirrors an image."),
      function("rotate_quarters", RotateQuarters{},
               "Turns an image anticlockwise by so many right angles."),
      warp("warp_affine", "2x3"),
      warp("warp_perspective", "3x3"),
      function("remap", Remap{}, "Reads the image at the places that two float32 maps give."),
      function("pyramid_down", PyramidDown{}, "A 5x5 Gaussian blur, at every second pixel."),
      function("pyramid_up", PyramidUp{},
               "Doubles each side, or with `size` makes it one less than that."),
      returning_several(
          function("gaussian_pyramid", GaussianPyramid{},
                   "The image and ever smaller versions of it. ORB's scale is 2 ** -0.25.")),
      returning_several(function(
          "laplacian_pyramid", LaplacianPyramid{},
          "The detail that each level of the Gaussian pyramid adds, and then its last level.")),
      function("laplacian_reconstruct", LaplacianReconstruct{},
               "The image of a Laplacian pyramid."),
  };
}

}  // namespace

std::vector<Function> vision_functions() {
  std::vector<Function> all;
  for (const auto list : {pixel_functions, color_functions, filter_functions, feature_functions,
                          statistics_functions, geometry_functions}) {
    for (Function& function : list()) {
      function.name = "vision." + function.name;
      all.push_back(std::move(function));
    }
  }
  return all;
}

}  // namespace foveal::python
