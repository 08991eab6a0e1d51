#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/device.hpp"
#include "foveal/tensor.hpp"

namespace foveal {

/// Gives the inputs of one run with each call, and then none. They are copied as needed.
using SampleSource = std::function<std::optional<NamedTensors>()>;

/// Hears how many of a stage's steps are done. `total` is 0 while it is unknown. What it throws
/// ends the work, with nothing written.
using QuantizeProgress = std::function<void(std::string_view stage, int64_t done, int64_t total)>;

struct QuantizeOptions {
  /// The bound that holds unless another is given.
  static constexpr double default_max_error = 0.25;

  /// On each output's relative RMS error, over the samples that are held back. The most sensitive
  /// layers stay in float until it is met.
  std::optional<double> max_error = {};
  /// Finds the range of each layer's input as the model runs, which needs no samples.
  bool dynamic = false;
  /// 4 or 8 quantizes only the weights of matrix products, in blocks, which needs none either.
  int weight_bits = 0;
  /// Where the results are judged and timed. The rest is done on the CPU.
  Device device = {};
  QuantizeProgress progress = {};
};

/// How far a model's output is from the float model's.
struct OutputError {
  std::string name;
  /// ‖quantized − float‖ ÷ ‖float‖. For integers, the share of them that differ.
  double error = 0;
  /// How often the same class scores highest, along axis 1 of maps and the last axis of the rest.
  /// None for an output without such an axis.
  std::optional<double> agreement = {};
};

struct LayerSensitivity {
  std::string name;
  /// Of the outputs, when this layer alone is quantized.
  double error = 0;
};

/// What is measured needs samples, and is empty without them.
struct QuantizeReport {
  int64_t calibration_samples = 0;
  int64_t held_back_samples = 0;
  /// The largest error, and the least agreement, among `outputs`.
  std::optional<double> error = {};
  std::optional<double> agreement = {};
  std::vector<OutputError> outputs = {};
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  /// The median time of a run.
  std::optional<double> seconds_before = {};
  std::optional<double> seconds_after = {};
  int64_t quantized_layers = 0;
  /// Those that were left in float to meet the bound.
  std::vector<std::string> float_layers = {};
  /// The most sensitive first.
  std::vector<LayerSensitivity> sensitive_layers = {};
  /// What the caller should know before using the result.
  std::vector<std::string> warnings = {};
};

/// For people to read, in several lines.
FOVEAL_API std::string to_string(const QuantizeReport& report);

/// Writes a quantized copy of a float ONNX model. Throws, and writes nothing, if no copy is within
/// the bound. The same samples give the same file.
FOVEAL_API QuantizeReport quantize(const std::filesystem::path& model, const SampleSource& samples,
                                   const std::filesystem::path& result,
                                   const QuantizeOptions& options = {});

inline QuantizeReport quantize(const std::filesystem::path& model,
                               const std::vector<NamedTensors>& samples,
                               const std::filesystem::path& result,
                               const QuantizeOptions& options = {}) {
  const SampleSource in_turn = [next = samples.begin(), end = samples.end()]() mutable {
    return next == end ? std::nullopt : std::optional(*next++);
  };
  return quantize(model, in_turn, result, options);
}

}  // namespace foveal
