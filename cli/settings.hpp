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

struct Settings {
  // Its size is 0 unless one was given.
  PrepareImage image;
  std::vector<std::string> labels;
  std::optional<SsdSettings> ssd;

  std::string label(int64_t index) const;
};

// `defaults`, overridden by the settings file, and then by the other arguments.
Settings load_settings(const Arguments& arguments, const PrepareImage& defaults);

}  // namespace foveal::cli
