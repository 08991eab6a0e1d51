#pragma once

// What a model file does not say: how to feed it a picture, and how to read its outputs.
// docs/command-line.md describes the file.

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"

namespace foveal::cli {

struct SsdSettings {
  // The names of the model's outputs.
  std::string offsets = "boxes";
  std::string scores = "scores";
  // Whether the scores are still logits.
  bool softmax = false;
  // One per feature map. Their image size is set when the input's is known.
  std::vector<PriorBox> priors;
  DetectionOutput output;
};

enum class YoloFormat { v5, v8, fastestdet };

struct YoloSettings {
  YoloFormat format = YoloFormat::v5;
  // By default the first.
  std::string output;
  Nms suppression = {.iou_threshold = 0.45f, .score_threshold = 0.25f, .capacity = 300};
};

// For a model that gives its final detections.
struct ListSettings {
  std::string boxes = "boxes";
  std::string classes = "labels";
  std::string scores = "scores";
  bool y_first = false;
  // Otherwise they are in the input's pixels.
  bool in_fractions = false;
  float score_threshold = 0.5f;
};

// For the face detector, whose outputs have fixed names.
struct YunetSettings {
  Nms suppression = {.iou_threshold = 0.3f, .score_threshold = 0.7f, .capacity = 5000};
};

struct SegmentationSettings {
  // By default the first.
  std::string output;
  // It is not coloured. −1 for none.
  int64_t background_class = 0;
  // For a model that gives one probability.
  float threshold = 0.5f;
};

struct Settings {
  // Its size is 0 unless one was given.
  PrepareImage image;
  std::vector<std::string> labels;
  // At most one of these.
  std::optional<SsdSettings> ssd;
  std::optional<YoloSettings> yolo;
  std::optional<ListSettings> list;
  std::optional<YunetSettings> yunet;
  SegmentationSettings segmentation;

  std::string label(int64_t index) const;
  // Labels that are meant for another model would name the wrong things.
  void expect_classes(int64_t count) const;
  // The same, for a model that does not say how many classes it has.
  void expect_label_for(int64_t index) const;
};

// The output that the settings name, or without a name the first.
const Tensor& output_named(const NamedTensors& outputs, const std::string& name);

// `defaults`, overridden by the settings file, and then by the other arguments.
Settings load_settings(const Arguments& arguments, const PrepareImage& defaults);

}  // namespace foveal::cli
