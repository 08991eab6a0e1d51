#include "vision_steps.hpp"

#include <charconv>
#include <cmath>
#include <numbers>
#include <sstream>

#include "output.hpp"
#include "pictures.hpp"

namespace foveal::cli {

namespace {

// What a step makes of a 16-bit picture.
enum class Depth {
  kept,
  // Its options or its result are in the units of bytes.
  bytes,
};

struct StepKind {
  std::string_view name;
  std::string defaults;
  // Null for a step that finds points.
  Value (*add)(const VisionStep&, Graph&, Value);
  Depth depth = Depth::kept;
};

template <vision::RankKind kind>
Value add_rank_filter(const VisionStep& step, Graph& graph, Value image) {
  return graph.add(vision::RankFilter{kind, step.square("size")}, {image});
}

template <vision::MorphologyKind kind>
Value add_morphology(const VisionStep& step, Graph& graph, Value image) {
  return graph.add(vision::Morphology{kind, step.square("size")}, {image});
}

// Either of the size and sigma follows from the other.
Value add_gaussian_blur(const VisionStep& step, Graph& graph, Value image) {
  vision::GaussianBlur op{step.square("size"), step.number("sigma")};
  if (op.size.width == 0 && op.sigma == 0) op.size = {5, 5};
  return graph.add(op, {image});
}

// Scaled so that a step of half the range is white.
Value add_sobel(const VisionStep& step, Graph& graph, Value image) {
  const int size = step.whole("size");
  const Value length =
      graph.add(vision::Magnitude{}, graph.add_all(vision::Gradient{size}, {image}));
  return graph.add(vision::ConvertDepth{DataType::u8, std::ldexp(2.0f, -std::max(2 * size - 4, 0))},
                   {length});
}

Value add_resize(const VisionStep& step, Graph& graph, Value image) {
  const std::vector<std::string> kinds = {"nearest", "bilinear", "bicubic", "area"};
  const auto kind = std::find(kinds.begin(), kinds.end(), step.word("interpolation"));
  if (kind == kinds.end()) {
    refuse("interpolation: expected nearest, bilinear, bicubic or area, got {}",
           step.word("interpolation"));
  }
  // A side that is not given keeps the proportions.
  const Shape shape = graph.info(image).shape;
  const Dims given{step.whole("height"), step.whole("width")};
  if (given == Dims{0, 0}) refuse("give a height, a width or both");
  const auto side = [&](int axis) {
    return given[axis] != 0
               ? given[axis]
               : std::max<int64_t>(
                     (shape[axis] * given[1 - axis] + shape[1 - axis] / 2) / shape[1 - axis], 1);
  };
  return graph.add(
      vision::Resize{{side(0), side(1)}, static_cast<vision::Interpolation>(kind - kinds.begin())},
      {image});
}

// Anticlockwise, about the middle. If it expands, the result is as large as the whole picture
// needs.
Value add_rotation(const VisionStep& step, Graph& graph, Value image) {
  const Shape shape = graph.info(image).shape;
  const auto height = static_cast<double>(shape[0]);
  const auto width = static_cast<double>(shape[1]);
  const double degrees = std::fmod(step.number("degrees"), 360);
  // A quarter turn then moves pixels, and mixes none.
  const auto exact = [&](double ratio) {
    return std::fmod(degrees, 90) == 0 ? std::round(ratio) : ratio;
  };
  const double a = step.number("scale") * exact(std::cos(degrees * std::numbers::pi / 180));
  const double b = step.number("scale") * exact(std::sin(degrees * std::numbers::pi / 180));
  const auto side = [&](double same, double other) {
    const double needed = std::ceil(std::abs(a) * same + std::abs(b) * other);
    if (!(needed <= INT32_MAX)) refuse("degrees and scale: expected a picture of a finite size");
    return step.whole("expand") != 0 ? needed : same;
  };
  const double new_height = side(height, width);
  const double new_width = side(width, height);
  const double x = (width - 1) / 2;
  const double y = (height - 1) / 2;
  const Tensor matrix = Tensor::from<double>(
      {a, b, (new_width - 1) / 2 - a * x - b * y, -b, a, (new_height - 1) / 2 + b * x - a * y},
      {2, 3});
  return graph.add(vision::Warp{{std::llround(new_height), std::llround(new_width)}},
                   {image, graph.constant(matrix)});
}

// Equalises the luma alone, since doing so to each channel would change the hues. A pixel keeps its
// chroma, or as much of it as fits beside its new luma.
Value add_equalization(Graph& graph, const Op& equalize, Value image) {
  const Shape shape = graph.info(image).shape;
  if (shape.size() == 2) return graph.add(equalize, {image});
  const auto apply = [&](BinaryKind kind, Value a, Value b) {
    return graph.add(Binary{kind}, {a, b});
  };
  const auto number = [&](float value) { return graph.constant(Tensor::scalar(value)); };
  const auto per_pixel = [&](Value plane) {
    return graph.add(Reshape{{shape[0], shape[1], 1}}, {graph.add(Cast{}, {plane})});
  };
  using enum BinaryKind;
  const Value gray = add_gray(graph, image);
  const Value luma = per_pixel(graph.add(equalize, {gray}));
  const Value chroma = apply(subtract, graph.add(Cast{}, {image}), per_pixel(gray));
  // How far the chroma goes towards white and towards black, as shares of the room that there is.
  // That reaches to where rounding would saturate, so it is never 0.
  const auto share = [&](ReduceKind extreme, float limit) {
    return apply(divide, graph.add(Reduce{extreme, {2}, true}, {chroma}),
                 apply(subtract, number(limit), luma));
  };
  const Value excess =
      apply(maximum, apply(maximum, share(ReduceKind::max, 255.4f), share(ReduceKind::min, -0.4f)),
            number(1));
  return graph.add(vision::ConvertDepth{DataType::u8},
                   {apply(add, luma, apply(divide, chroma, excess))});
}

template <class Options>
Value add_plain(const VisionStep& /*step*/, Graph& graph, Value image) {
  return graph.add(Options{}, {image});
}

const std::vector<StepKind>& step_kinds() {
  using Step = const VisionStep&;
  static const std::vector<StepKind> all = {
      {"gray", "", [](Step, Graph& graph, Value image) { return add_gray(graph, image); }},
      {"invert", "", add_plain<vision::BitwiseNot>},
      {"threshold", "level=127",
       [](Step step, Graph& graph, Value image) {
         return graph.add(vision::Threshold{static_cast<float>(step.number("level"))}, {image});
       },
       Depth::bytes},
      {"box_blur", "size=5",
       [](Step step, Graph& graph, Value image) {
         return graph.add(vision::BoxBlur{step.square("size")}, {image});
       }},
      {"gaussian_blur", "size=0,sigma=0", add_gaussian_blur},
      {"median_blur", "size=5", add_rank_filter<vision::RankKind::median>},
      {"erode", "size=3", add_rank_filter<vision::RankKind::minimum>},
      {"dilate", "size=3", add_rank_filter<vision::RankKind::maximum>},
      {"open", "size=3", add_morphology<vision::MorphologyKind::open>},
      {"close", "size=3", add_morphology<vision::MorphologyKind::close>},
      {"sobel", "size=3", add_sobel, Depth::bytes},
      {"canny", "low=50,high=150,gradient=3",
       [](Step step, Graph& graph, Value image) {
         return graph.add(
             vision::Canny{step.number("low"), step.number("high"), step.whole("gradient")},
             {image});
       },
       Depth::bytes},
      {"equalize_histogram", "",
       [](Step, Graph& graph, Value image) {
         return add_equalization(graph, vision::EqualizeHistogram{}, image);
       },
       Depth::bytes},
      {"clahe", "clip_limit=3,tiles=8",
       [](Step step, Graph& graph, Value image) {
         return add_equalization(
             graph, vision::Clahe{step.number("clip_limit"), step.square("tiles")}, image);
       },
       Depth::bytes},
      {"resize", "height=0,width=0,interpolation=bilinear", add_resize},
      {"rotate", "degrees=15,scale=1,expand=1", add_rotation},
      {"pyramid_down", "", add_plain<vision::PyramidDown>},
      {"pyramid_up", "", add_plain<vision::PyramidUp>},
      {"fast_corners", "threshold=30", nullptr},
      {"harris_corners", "quality=0.01,min_distance=8", nullptr},
      {"optical_flow", "quality=0.01,min_distance=8,window=21,levels=4,magnify=0", nullptr},
  };
  return all;
}

const StepKind& kind_named(const std::string& name) {
  for (const StepKind& kind : step_kinds()) {
    if (kind.name == name) return kind;
  }
  refuse("there is no step \"{}\"; foveal vision --help lists them", name);
}

std::map<std::string, std::string> parse_options(const std::string& text) {
  std::map<std::string, std::string> options;
  std::istringstream list(text);
  for (std::string entry; std::getline(list, entry, ',');) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos) refuse("expected KEY=VALUE, got \"{}\"", entry);
    options[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return options;
}

template <class T>
T parse_number(const std::string& key, const std::string& text, std::string_view expected) {
  T value{};
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || rest != text.data() + text.size()) {
    refuse("{}: expected {}, got \"{}\"", key, expected, text);
  }
  return value;
}

}  // namespace

VisionStep::VisionStep(const std::string& text) : name_(text.substr(0, text.find(':'))) {
  const std::string& defaults = kind_named(name_).defaults;
  options_ = parse_options(defaults);
  for (const auto& [key, value] :
       parse_options(text.substr(std::min(name_.size() + 1, text.size())))) {
    if (!options_.contains(key)) {
      refuse("{} has no option \"{}\"; it takes {}", name_, key,
             defaults.empty() ? "none" : defaults);
    }
    options_[key] = value;
  }
}

std::string VisionStep::help() {
  std::string text = "Steps, with their defaults. The last three must come last:\n";
  for (const StepKind& kind : step_kinds()) {
    text += fmt::format("  {}{}{}\n", kind.name, kind.defaults.empty() ? "" : ":", kind.defaults);
  }
  return text;
}

VisionStep::Result VisionStep::result() const {
  return kind_named(name_).add != nullptr ? Result::picture
         : name_ == "optical_flow"        ? Result::flow
                                          : Result::corners;
}

Value VisionStep::add_to(Graph& graph, Value image) const {
  try {
    const StepKind& kind = kind_named(name_);
    const bool narrows = kind.depth == Depth::bytes && graph.info(image).type != DataType::u8;
    return kind.add(*this, graph, narrows ? add_bytes(graph, image) : image);
  } catch (const Error& error) {
    refuse("the step {}: {}", name_, error.what());
  }
}

KeyPoints VisionStep::find_corners(const Tensor& gray, const Device& device) const {
  if (name_ == "fast_corners") return vision::fast_corners(gray, {whole("threshold")}, device);
  return vision::harris_corners(gray,
                                {.quality = static_cast<float>(number("quality")),
                                 .min_distance = static_cast<float>(number("min_distance"))},
                                device);
}

vision::OpticalFlow VisionStep::flow() const { return {square("window"), whole("levels")}; }

double VisionStep::magnification() const {
  const double factor = number("magnify");
  if (!(factor >= 0 && factor <= 1000)) refuse("magnify: expected 0 to 1000, got {}", factor);
  return factor;
}

double VisionStep::number(const std::string& key) const {
  return parse_number<double>(key, word(key), "a number");
}

int VisionStep::whole(const std::string& key) const {
  return parse_number<int>(key, word(key), "a whole number");
}

Value add_bytes(Graph& graph, Value image) {
  return graph.info(image).type == DataType::u8 ? image : graph.add(to_bytes, {image});
}

Value add_gray(Graph& graph, Value image) {
  return graph.info(image).rank() == 2 ? image : graph.add(vision::ConvertColor{}, {image});
}

}  // namespace foveal::cli
