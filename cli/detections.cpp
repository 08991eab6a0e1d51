#include "detections.hpp"

#include <cmath>

#include "output.hpp"

namespace foveal::cli {

namespace {

Tensor floats_named(const NamedTensors& outputs, const std::string& name) {
  return cast(output_named(outputs, name), {DataType::f32});
}

std::array<float, 2> sides_of(Size2D size) {
  return {static_cast<float>(size.width), static_cast<float>(size.height)};
}

// The best of those that overlap, class by class.
std::vector<Detection> suppress(const std::vector<Detection>& candidates, const Nms& options) {
  if (candidates.empty()) return {};
  std::vector<float> boxes;
  std::vector<float> scores;
  std::vector<int64_t> labels;
  for (const Detection& found : candidates) {
    boxes.insert(boxes.end(), found.box.begin(), found.box.end());
    scores.push_back(found.score);
    labels.push_back(found.label);
  }
  const int64_t count = std::ssize(scores);
  const Ranked kept = nms(Tensor::from(boxes, {count, 4}), Tensor::from(scores, {count}), options,
                          Tensor::from(labels, {count}));
  std::vector<Detection> detections;
  for (const int64_t index : kept.indices.to_vector<int64_t>()) {
    detections.push_back(candidates[index]);
  }
  return detections;
}

std::vector<Detection> from_ssd(const Settings& settings, const SsdSettings& ssd, Size2D input_size,
                                const NamedTensors& outputs) {
  std::vector<Tensor> maps;
  for (PriorBox priors : ssd.priors) {
    priors.image_size = input_size;
    maps.push_back(prior_box(priors));
  }
  const Tensor scores = floats_named(outputs, ssd.scores);
  const Detections found =
      detection_output(floats_named(outputs, ssd.offsets), ssd.softmax ? softmax(scores) : scores,
                       concat(maps, {.axis = 1}), ssd.output);
  settings.expect_classes(scores.shape().back());
  std::vector<Detection> detections;
  for (int64_t i = 0; i < *found.counts.data<const int64_t>(); ++i) {
    const float* row = found.rows.data<const float>() + i * 6;
    detections.push_back({static_cast<int64_t>(row[0]), row[1], {row[2], row[3], row[4], row[5]}});
  }
  return detections;
}

// A row has the centre and size, the objectness before or after those or not at all, and the
// classes.
Detection candidate_of(YoloFormat format, std::span<const float> row, std::array<float, 2> cell,
                       std::array<float, 2> sides) {
  const std::span<const float> classes = row.subspan(format == YoloFormat::v8 ? 4 : 5);
  const auto best = std::max_element(classes.begin(), classes.end());
  const bool grid = format == YoloFormat::fastestdet;
  Detection found{best - classes.begin(),
                  grid                       ? std::pow(row[0], 0.6f) * std::pow(*best, 0.4f)
                  : format == YoloFormat::v5 ? row[4] * *best
                                             : *best,
                  {}};
  for (size_t axis = 0; axis < 2; ++axis) {
    const float centre = (grid ? cell[axis] + std::tanh(row[1 + axis]) : row[axis]) / sides[axis];
    const float size = grid ? 1 / (1 + std::exp(-row[3 + axis])) : row[2 + axis] / sides[axis];
    found.box[axis] = centre - size / 2;
    found.box[axis + 2] = centre + size / 2;
  }
  return found;
}

std::vector<Detection> from_yolo(const Settings& settings, const YoloSettings& yolo,
                                 Size2D input_size, const NamedTensors& outputs) {
  const Tensor given = floats_named(outputs, yolo.output);
  const Shape shape = given.shape();
  const bool grid = yolo.format == YoloFormat::fastestdet;
  const int axis = yolo.format == YoloFormat::v5 ? 2 : 1;
  if (shape.size() != (grid ? 4 : 3) || shape[0] != 1 ||
      shape[axis] < (yolo.format == YoloFormat::v8 ? 5 : 6)) {
    refuse("yolo.format: expected an output of {}, got {}",
           grid        ? "[1, 5 + classes, height, width]"
           : axis == 2 ? "[1, boxes, 5 + classes]"
                       : "[1, 4 + classes, boxes]",
           to_string(shape));
  }
  const int64_t width = shape[axis];
  settings.expect_classes(width - (yolo.format == YoloFormat::v8 ? 4 : 5));
  const std::vector<float> rows =
      (axis == 2 ? given : transpose(given.reshaped({width, given.elements() / width})))
          .to_vector<float>();
  std::vector<Detection> candidates;
  for (int64_t i = 0; i < std::ssize(rows) / width; ++i) {
    candidates.push_back(candidate_of(yolo.format, std::span(rows).subspan(i * width, width),
                                      sides_of({i / shape.back(), i % shape.back()}),
                                      sides_of(grid ? Size2D{shape[2], shape[3]} : input_size)));
  }
  return suppress(candidates, yolo.suppression);
}

// Each cell of three grids has a face. Its centre and five landmarks count cells from there, and
// its size is a logarithm.
std::vector<Detection> from_yunet(const Settings& settings, const YunetSettings& yunet,
                                  Size2D input_size, const NamedTensors& outputs) {
  constexpr int64_t landmark_values = 10;
  settings.expect_classes(1);
  std::vector<Detection> candidates;
  for (const int64_t stride : {8, 16, 32}) {
    const Size2D grid{input_size.height / stride, input_size.width / stride};
    const int64_t cells = grid.height * grid.width;
    const auto values = [&](std::string_view kind, int64_t per_cell) {
      const std::string name = fmt::format("{}_{}", kind, stride);
      if (outputs.find(name) == nullptr || outputs[name].elements() != cells * per_cell) {
        refuse("yunet: expected an output \"{}\" of [1, {}, {}]", name, cells, per_cell);
      }
      return floats_named(outputs, name).to_vector<float>();
    };
    const std::vector<float> classes = values("cls", 1);
    const std::vector<float> objects = values("obj", 1);
    const std::vector<float> boxes = values("bbox", 4);
    const std::vector<float> landmarks = values("kps", landmark_values);
    const std::array<float, 2> sides = sides_of(grid);
    for (int64_t i = 0; i < cells; ++i) {
      const float score = std::sqrt(classes[i] * objects[i]);
      if (!(score > yunet.suppression.score_threshold)) continue;
      const std::array<float, 2> cell = sides_of({i / grid.width, i % grid.width});
      Detection& face = candidates.emplace_back(Detection{0, score, {}});
      for (int axis = 0; axis < 2; ++axis) {
        const float centre = cell[axis] + boxes[4 * i + axis];
        const float size = std::exp(boxes[4 * i + 2 + axis]);
        face.box[axis] = (centre - size / 2) / sides[axis];
        face.box[axis + 2] = (centre + size / 2) / sides[axis];
      }
      for (int64_t k = 0; k < landmark_values; ++k) {
        face.landmarks.push_back((cell[k % 2] + landmarks[landmark_values * i + k]) / sides[k % 2]);
      }
    }
  }
  return suppress(candidates, yunet.suppression);
}

std::vector<Detection> from_list(const Settings& settings, const ListSettings& list,
                                 Size2D input_size, const NamedTensors& outputs) {
  const std::vector<float> boxes = floats_named(outputs, list.boxes).to_vector<float>();
  const std::vector<float> scores = floats_named(outputs, list.scores).to_vector<float>();
  const std::vector<int64_t> classes =
      cast(floats_named(outputs, list.classes), {DataType::i64}).to_vector<int64_t>();
  if (boxes.size() != 4 * scores.size() || classes.size() != scores.size()) {
    refuse("list: expected four coordinates and a class for each of {} scores, got {} and {}",
           scores.size(), boxes.size(), classes.size());
  }
  std::vector<Detection> detections;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > list.score_threshold)) continue;
    settings.expect_label_for(classes[i]);
    Detection& found = detections.emplace_back(Detection{classes[i], scores[i], {}});
    for (size_t k = 0; k < 4; ++k) {
      found.box[k] = boxes[4 * i + (list.y_first ? k ^ 1 : k)] /
                     (list.in_fractions ? 1 : sides_of(input_size)[k % 2]);
    }
  }
  return detections;
}

}  // namespace

std::vector<Detection> read_detections(const Settings& settings, Size2D input_size,
                                       const NamedTensors& outputs) {
  if (settings.ssd) return from_ssd(settings, *settings.ssd, input_size, outputs);
  if (settings.yunet) return from_yunet(settings, *settings.yunet, input_size, outputs);
  return settings.yolo ? from_yolo(settings, *settings.yolo, input_size, outputs)
                       : from_list(settings, settings.list.value(), input_size, outputs);
}

}  // namespace foveal::cli
