#include "class_map.hpp"

#include <cmath>
#include <set>

#include "output.hpp"

namespace foveal::cli {

namespace {

// As f32 [planes, height, width]. The classes lie on the axis that has the input's channels.
Tensor planes_of(const Tensor& output, Layout layout) {
  const Shape& shape = output.shape();
  const bool fits =
      shape.size() == 2 || ((shape.size() == 3 || shape.size() == 4) && shape[0] == 1);
  if (!fits || output.elements() == 0) {
    refuse("expected the model to give a map of classes or of their scores, got {}",
           to_string(output.info()));
  }
  const Tensor values = cast(output, {DataType::f32});
  if (shape.size() < 4) return values.reshaped({1, shape[shape.size() - 2], shape.back()});
  const Tensor map = values.reshaped(shape.slice(1, 4));
  const bool is_last = shape[1] != 1 && (shape[3] == 1 || layout == Layout::nhwc);
  return is_last ? transpose(map, {{2, 0, 1}}) : map;
}

// Brings a plane of the output to the part of the picture that the model saw.
class Projection {
 public:
  Projection(const ImagePlacement& place, Size2D input, Size2D output) : size_(place.source.size) {
    const auto ratio = [](int64_t a, int64_t b) {
      return static_cast<double>(a) / static_cast<double>(b);
    };
    // The first pixel's centre, and the step to the next, in the output's pixels.
    const auto axis = [&](int64_t start, int64_t length, int64_t pixels, double scale) {
      const double step = ratio(length, pixels) * scale;
      return std::pair{static_cast<double>(start) * scale + step / 2 - 0.5, step};
    };
    const auto [x, across] = axis(place.target.left, place.target.size.width, size_.width,
                                  ratio(output.width, input.width));
    const auto [y, down] = axis(place.target.top, place.target.size.height, size_.height,
                                ratio(output.height, input.height));
    matrix_ = {across, 0, x, 0, down, y};
  }

  Tensor operator()(const Tensor& plane,
                    vision::Interpolation interpolation = vision::Interpolation::bilinear) const {
    return vision::warp_affine(plane, matrix_,
                               {.size = size_,
                                .interpolation = interpolation,
                                .inverse = true,
                                .border = vision::Border::replicate});
  }

 private:
  Size2D size_;
  std::array<double, 6> matrix_;
};

Tensor plane_at(const Tensor& planes, int64_t index) {
  return planes.sliced(0, index, index + 1).reshaped(planes.shape().slice(1, 3));
}

// Scores are enlarged before they are compared, which gives smooth borders. One class at a time
// keeps the memory small, and only those that win somewhere are worth it.
Tensor best_scoring(const Tensor& planes, const Projection& project) {
  const std::vector<int64_t> winners =
      reduce(planes, {ReduceKind::arg_max, {0}}).to_vector<int64_t>();
  Tensor classes;
  Tensor best;
  for (const int64_t index : std::set<int64_t>(winners.begin(), winners.end())) {
    const Tensor scores = project(plane_at(planes, index));
    if (!best.present()) {
      best = scores;
      classes = fill({scores.shape(), static_cast<double>(index), DataType::i32});
    }
    const float* score = scores.data<const float>();
    auto* highest = best.data<float>();
    auto* chosen = classes.data<int32_t>();
    for (int64_t i = 0, count = scores.elements(); i < count; ++i) {
      if (score[i] > highest[i]) chosen[i] = static_cast<int32_t>(index);
      highest[i] = std::max(highest[i], score[i]);
    }
  }
  return classes;
}

}  // namespace

ClassMap read_class_map(const SegmentationSettings& settings, const PrepareImage& preparation,
                        Size2D picture, const NamedTensors& outputs) {
  const Tensor& output = output_named(outputs, settings.output);
  const Tensor planes = planes_of(output, preparation.layout);
  const std::span values(planes.data<const float>(), planes.elements());
  if (std::ranges::any_of(values, [](float value) { return std::isnan(value); })) {
    refuse("the model's scores are not finite");
  }
  const ImagePlacement place = place_image(preparation, picture);
  const Projection project(place, preparation.size, {planes.shape()[1], planes.shape()[2]});
  const auto [least, greatest] = std::ranges::minmax(values);

  ClassMap map{{}, planes.shape()[0], false};
  // TFLite's converter may leave class numbers in floats.
  const bool holds_numbers =
      (!is_float(output.type()) && !output.info().is_quantized()) ||
      (least >= 0 && greatest > 1 &&
       std::ranges::all_of(values, [](float value) { return value == std::floor(value); }));
  if (map.count > 1) {
    map.classes = best_scoring(planes, project);
  } else if (holds_numbers) {
    if (least < 0 || greatest > UINT16_MAX) {
      refuse("expected classes from 0 to 65535, got {} to {}", least, greatest);
    }
    map = {cast(project(plane_at(planes, 0), vision::Interpolation::nearest), {DataType::i32}), 0,
           false};
  } else {
    const bool holds_logits = least < 0 || greatest > 1;
    const Tensor scores = project(plane_at(planes, 0));
    const float level =
        holds_logits ? std::log(settings.threshold / (1 - settings.threshold)) : settings.threshold;
    map = {cast(binary(scores, Tensor::scalar(level), {BinaryKind::greater}), {DataType::i32}), 2,
           true};
  }

  const auto& [top, left, seen] = place.source;
  const Tensor whole = fill({{picture.height, picture.width}, -1, DataType::i32});
  whole.sliced(0, top, top + seen.height).sliced(1, left, left + seen.width).copy_from(map.classes);
  map.classes = whole;
  return map;
}

}  // namespace foveal::cli
