// The functions of foveal.vision.

#include "function.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name a class and its members.
#define BORDER(Options) OPTION(Options, border), OPTION(Options, border_value)
#define MASK(Options) OPTION(Options, size), OPTION(Options, shape), OPTION(Options, mask)
#define HOG(Options)                                                                            \
  NESTED(Options, hog, cell), NESTED(Options, hog, block), NESTED(Options, hog, block_stride),  \
      NESTED(Options, hog, bins), NESTED(Options, hog, is_signed), NESTED(Options, hog, gamma), \
      NESTED(Options, hog, norm), NESTED(Options, hog, clip)
// NOLINTEND(bugprone-macro-parentheses)

namespace foveal::python {

namespace {

using namespace vision;

const std::string capacity_note =
    " `return_count` adds how many there are in all. A graph needs a `capacity`, and always gives "
    "the list, filled up with zeros, and that count.";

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

Function arithmetic_function(std::string_view name, ArithmeticKind kind, const std::string& doc) {
  return function(name, Arithmetic{kind}, {"a", "b"}, doc, Member{"dtype", &Arithmetic::type});
}

std::vector<Function> pixel_functions() {
  using Kind = ArithmeticKind;
  return {
      arithmetic_function("add", Kind::add, "a + b, saturated."),
      arithmetic_function("subtract", Kind::subtract, "a - b, saturated."),
      arithmetic_function("absolute_difference", Kind::absolute_difference, "|a - b|."),
      arithmetic_function("minimum", Kind::minimum, "The lesser of each two pixels."),
      arithmetic_function("maximum", Kind::maximum, "The greater of each two pixels."),
      function("multiply", Arithmetic{Kind::multiply}, {"a", "b"},
               "a * b * scale, rounded and saturated.", OPTION(Arithmetic, scale),
               Member{"dtype", &Arithmetic::type}),
      function("bitwise_and", Arithmetic{Kind::bitwise_and}, {"a", "b"}, "a & b."),
      function("bitwise_or", Arithmetic{Kind::bitwise_or}, {"a", "b"}, "a | b."),
      function("bitwise_xor", Arithmetic{Kind::bitwise_xor}, {"a", "b"}, "a ^ b."),
      function("bitwise_not", BitwiseNot{}, {"image"}, "~image."),
      function("add_weighted", AddWeighted{}, {"a", "b"}, "alpha * a + beta * b + gamma.",
               OPTION(AddWeighted, alpha), OPTION(AddWeighted, beta), OPTION(AddWeighted, gamma),
               Member{"dtype", &AddWeighted::type}),
      function("accumulate", Accumulate{}, {"image", "total"},
               "total + image. `out=total` updates it in place."),
      function("accumulate_squared", Accumulate{AccumulateKind::squared}, {"image", "total"},
               "total + image * image / 2 ** shift.", OPTION(Accumulate, shift)),
      function("accumulate_weighted", Accumulate{AccumulateKind::weighted}, {"image", "total"},
               "(1 - alpha) * total + alpha * image.", REQUIRED(Accumulate, alpha)),
      function(
          "threshold", Threshold{}, {"image"},
          "By default `true_value` above the threshold and `false_value` elsewhere. 'range' "
          "is from the threshold to `upper`, both included. Unless it is given, `true_value` is "
          "the greatest value of an integer type, and 255 for floats.",
          REQUIRED(Threshold, threshold), OPTION(Threshold, true_value), OPTION(Threshold, kind),
          OPTION(Threshold, false_value), OPTION(Threshold, upper)),
      function("lookup", Lookup{}, {"image", "table"},
               "table[pixel + offset], with the index held within the table.",
               OPTION(Lookup, offset)),
      function("magnitude", Magnitude{}, {"dx", "dy"}, "The length of each gradient.",
               OPTION(Magnitude, norm)),
      function("phase", Phase{}, {"dx", "dy"},
               "The direction of each gradient: radians from floats, and from integers 256 steps "
               "to the turn, or "
               "degrees below 180 if not `is_signed`.",
               OPTION(Phase, is_signed)),
      function("convert_depth", ConvertDepth{}, {"image"},
               "pixel * scale + offset in another type, or between integers shifted left by "
               "`shift` bits.",
               Member{"dtype", &ConvertDepth::type, true}, OPTION(ConvertDepth, scale),
               OPTION(ConvertDepth, offset), OPTION(ConvertDepth, shift),
               OPTION(ConvertDepth, overflow)),
  };
}

std::vector<Function> color_functions() {
  const std::vector<std::string> planes = {"image", "chroma=", "second_chroma="};
  return {
      function("convert_color", ConvertColor{}, planes,
               "Converts among RGB, grey and YUV formats. A planar picture is one array, as in "
               "OpenCV, or its Y "
               "plane with the others as `chroma` and `second_chroma`.",
               Member{"source", &ConvertColor::from, true},
               Member{"target", &ConvertColor::to, true}, OPTION(ConvertColor, standard),
               OPTION(ConvertColor, range), OPTION(ConvertColor, average_chroma)),
      returning_several(function("extract_channels", ExtractChannels{}, {"image"},
                                 "A 2-D image for each of the channels, by default all.",
                                 OPTION(ExtractChannels, channels))),
      function("combine_channels", CombineChannels{}, {"planes*"},
               "An image from two to four 2-D ones."),
      returning_several(function("extract_yuv", ExtractYuv{}, planes,
                                 "The Y, U and V planes of a picture.",
                                 REQUIRED(ExtractYuv, format))),
      function("combine_yuv", CombineYuv{}, {"y", "u", "v"},
               "A picture in a YUV format, from its planes.", REQUIRED(CombineYuv, format)),
  };
}

std::vector<Function> filter_functions() {
  return {
      function("add_border", AddBorder{}, {"image"},
               "Surrounds an image. `width` is a number, or [(top, bottom), (left, right)].",
               REQUIRED(AddBorder, width), BORDER(AddBorder)),
      function("box_blur", BoxBlur{}, {"image"}, "The mean of a window.", REQUIRED(BoxBlur, size),
               BORDER(BoxBlur)),
      function("gaussian_blur", GaussianBlur{}, {"image"},
               "`size` is odd. It or `sigma` may be left out, to follow from the other.",
               OPTION(GaussianBlur, size), OPTION(GaussianBlur, sigma), BORDER(GaussianBlur)),
      function("filter", Filter{}, {"image"},
               "sum(taps * window) / divisor + offset. The taps are not flipped.",
               REQUIRED(Filter, taps), OPTION(Filter, divisor), OPTION(Filter, offset),
               Member{"dtype", &Filter::type}, BORDER(Filter)),
      returning_several(function(
          "sobel", Gradient{}, {"image"},
          "(dx, dy). From uint8 they are int16 up to size 5, and int32 up to 9. Otherwise they "
          "are float32.",
          OPTION(Gradient, size), BORDER(Gradient))),
      returning_several(function("scharr", Gradient{.kind = GradientKind::scharr}, {"image"},
                                 "(dx, dy), with the taps 3, 10, 3.", BORDER(Gradient))),
      returning_several(function("derivative", Gradient{1}, {"image"},
                                 "(dx, dy), as plain central differences.", BORDER(Gradient))),
      function("median_blur", RankFilter{}, {"image"},
               "The median of a window. By default the border replicates.",
               REQUIRED(RankFilter, size), BORDER(RankFilter)),
      function("erode", RankFilter{RankKind::minimum}, {"image"},
               "The least pixel under a mask. By default it ignores what is outside.",
               MASK(RankFilter), BORDER(RankFilter)),
      function("dilate", RankFilter{RankKind::maximum}, {"image"},
               "The greatest pixel under a mask. By default it ignores what is outside.",
               MASK(RankFilter), BORDER(RankFilter)),
      function(
          "rank_filter", RankFilter{}, {"image"},
          "The minimum, maximum or median under a mask: a `shape` of some `size`, or an array.",
          REQUIRED(RankFilter, kind), MASK(RankFilter), BORDER(RankFilter)),
      function("morphology", Morphology{}, {"image"}, "Erosion and dilation combined.",
               REQUIRED(Morphology, kind), MASK(Morphology)),
      function("suppress_non_maxima", SuppressNonMaxima{}, {"image"},
               "Makes each pixel 0 unless it is the greatest of its 3x3 window.",
               BORDER(SuppressNonMaxima)),
  };
}

std::vector<Function> feature_functions() {
  return {
      function("canny", Canny{}, {"image"},
               "255 on edges, and 0 elsewhere. `gradient` is the Sobel size.", REQUIRED(Canny, low),
               REQUIRED(Canny, high), OPTION(Canny, gradient), OPTION(Canny, norm), BORDER(Canny)),
      function("harris_response", HarrisResponse{}, {"image"},
               "det - k * trace ** 2, as OpenCV's cornerHarris.", OPTION(HarrisResponse, block),
               OPTION(HarrisResponse, gradient), OPTION(HarrisResponse, k),
               OPTION(HarrisResponse, border)),
      returning_points(function("harris_corners", HarrisCorners{}, {"image"},
                                "Key points at the peaks of harris_response, strongest first.",
                                OPTION(HarrisCorners, threshold), OPTION(HarrisCorners, quality),
                                OPTION(HarrisCorners, min_distance), OPTION(HarrisCorners, block),
                                OPTION(HarrisCorners, gradient), OPTION(HarrisCorners, k),
                                OPTION(HarrisCorners, border), OPTION(HarrisCorners, capacity)),
                       harris_corners),
      returning_points(
          function("find_peaks", FindPeaks{}, {"image"},
                   "Key points at the local maxima above `threshold` and above `quality` times the "
                   "greatest, strongest first.",
                   OPTION(FindPeaks, threshold), OPTION(FindPeaks, quality),
                   OPTION(FindPeaks, min_distance), OPTION(FindPeaks, capacity)),
          find_peaks),
      returning_points(
          function("fast_corners", FastCorners{}, {"image"},
                   "FAST-9 key points, in row order. A `capacity` keeps the strongest.",
                   OPTION(FastCorners, threshold), OPTION(FastCorners, suppress),
                   OPTION(FastCorners, capacity)),
          fast_corners),
      returning_several(function(
          "optical_flow", OpticalFlow{}, {"previous", "next", "points", "guess="},
          "Follows key points, or [N, 2] of x and y, by pyramidal Lucas-Kanade. Returns where they "
          "went, whether each "
          "was found, and its error.",
          OPTION(OpticalFlow, window), OPTION(OpticalFlow, levels), OPTION(OpticalFlow, iterations),
          OPTION(OpticalFlow, epsilon), OPTION(OpticalFlow, min_eigenvalue),
          OPTION(OpticalFlow, scale), BORDER(OpticalFlow))),
      returning_several(function(
          "refine_flow", RefineFlow{}, {"previous", "next", "points", "guess="},
          "One level of optical_flow, whose size over the whole image's is `scale`.",
          OPTION(RefineFlow, scale), OPTION(RefineFlow, window), OPTION(RefineFlow, iterations),
          OPTION(RefineFlow, epsilon), OPTION(RefineFlow, min_eigenvalue), BORDER(RefineFlow))),
      function("positions", Positions{}, {"keypoints"},
               "The x and y of key points, as float32 [N, 2]."),
      function("hog_blocks", HogBlocks{}, {"image"},
               "The normalised histogram of oriented gradients of every block.", HOG(HogBlocks)),
      function("hog_descriptor", HogDescriptor{}, {"image"},
               "[windows down, windows across, length], in OpenCV's order. By default windows are "
               "a block stride apart.",
               OPTION(HogDescriptor, window), OPTION(HogDescriptor, window_stride),
               HOG(HogDescriptor)),
      returning_found(
          function("hog_detect", HogDetect{}, {"image", "models*"},
                   "Slides linear classifiers, each its weights and then its bias, over an image "
                   "at many scales. Returns "
                   "rows of model, score, xmin, ymin, xmax, ymax, best first." +
                       capacity_note,
                   OPTION(HogDetect, windows), OPTION(HogDetect, window_stride),
                   OPTION(HogDetect, threshold), OPTION(HogDetect, levels),
                   OPTION(HogDetect, scale_step), OPTION(HogDetect, iou_threshold),
                   OPTION(HogDetect, min_distance), OPTION(HogDetect, capacity), HOG(HogDetect)),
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

std::vector<Function> statistics_functions() {
  return {
      function("histogram", Histogram{}, {"image"},
               "Counts each channel's pixels from `low` up to, but without, `high`, in equal bins.",
               OPTION(Histogram, bins), OPTION(Histogram, low), OPTION(Histogram, high)),
      function("equalize_histogram", EqualizeHistogram{}, {"image"},
               "Spreads each channel's values evenly."),
      function("clahe", Clahe{}, {"image"}, "Contrast-limited equalisation by tiles.",
               OPTION(Clahe, clip_limit), OPTION(Clahe, tiles)),
      function(
          "integral", Integral{}, {"image"},
          "The sum of the pixels above and to the left, one row and column larger than the image."),
      returning_several(function("mean_deviation", MeanDeviation{}, {"image"},
                                 "Each channel's mean and standard deviation.")),
      returning_several(function("min_max_location", MinMaxLocation{}, {"image"},
                                 "(least, greatest), and the (x, y) where each first stands.")),
      returning_found(
          function(
              "locate", Locate{}, {"image", "value"},
              "Key points at every place of a value, in row order. A `capacity` keeps the first." +
                  capacity_note,
              OPTION(Locate, capacity)),
          [](const Op& op, const std::vector<Tensor>& inputs, const Device& device) {
            const Tensor value = foveal::cast(inputs[1], {DataType::f64}).reshaped({});
            return locate(inputs[0], *value.data<const double>(), *op.as<Locate>(), device);
          }),
  };
}

std::vector<Function> geometry_functions() {
  const auto warp = [](std::string_view name, const std::string& shape) {
    return function(
        name, Warp{}, {"image", "matrix"},
        "The " + shape +
            " matrix takes the input's (x, y, 1) to the output's, or if `inverse` the other "
            "way. `size` is (height, width).",
        REQUIRED(Warp, size), OPTION(Warp, interpolation), OPTION(Warp, inverse), BORDER(Warp));
  };
  return {
      function("resize", vision::Resize{}, {"image"},
               "Resamples to `size`, which is (height, width).", REQUIRED(vision::Resize, size),
               OPTION(vision::Resize, interpolation), OPTION(vision::Resize, sampling)),
      warp("warp_affine", "2x3"),
      warp("warp_perspective", "3x3"),
      function("remap", Remap{}, {"image", "map_x", "map_y"},
               "Reads the image at the places that two float32 maps give.",
               OPTION(Remap, interpolation), BORDER(Remap)),
      function("pyramid_down", PyramidDown{}, {"image"},
               "A 5x5 Gaussian blur, at every second pixel.", BORDER(PyramidDown)),
      function("pyramid_up", PyramidUp{}, {"image"},
               "Doubles each side, or with `size` makes it one less than that.",
               OPTION(PyramidUp, size)),
      returning_several(
          function("gaussian_pyramid", GaussianPyramid{}, {"image"},
                   "The image and ever smaller versions of it. ORB's scale is 2 ** -0.25.",
                   OPTION(GaussianPyramid, levels), OPTION(GaussianPyramid, scale),
                   BORDER(GaussianPyramid))),
      returning_several(function(
          "laplacian_pyramid", LaplacianPyramid{}, {"image"},
          "The detail that each level of the Gaussian pyramid adds, and then its last level.",
          OPTION(LaplacianPyramid, levels), BORDER(LaplacianPyramid))),
      function("laplacian_reconstruct", LaplacianReconstruct{}, {"levels*"},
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
