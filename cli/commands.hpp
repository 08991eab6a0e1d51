#pragma once

#include <optional>
#include <string>
#include <vector>

#include "foveal/foveal.hpp"

namespace foveal::cli {

// The parsed command line. Each command reads the parts that apply to it.
struct Arguments {
  std::string model;
  std::string signature;
  std::optional<uint64_t> seed;
  std::string device = "cpu";
  int threads = 0;
  std::string precision = "full";
  bool json = false;

  // Files, each of which may begin with "NAME=".
  std::vector<std::string> inputs;
  // Sizes such as "1x3x224x224", likewise.
  std::vector<std::string> shapes;
  std::string output;
  // Of a picture that is written.
  std::string format;
  std::optional<int> quality;

  // For pictures. The others override the settings file.
  std::string settings;
  std::string labels;
  std::vector<int64_t> size;
  std::vector<float> mean;
  std::vector<float> deviation;
  bool bgr = false;
  int64_t top = 5;
  std::optional<float> score_threshold;
  double opacity = 0.5;

  // For vision.
  std::vector<std::string> steps;
  std::string next;

  // For quantize.
  std::optional<double> max_error;
  bool dynamic = false;
  int weight_bits = 0;

  double seconds = 2;
  int runs = 0;
  int callers = 1;
  bool profile = false;
  std::string trace;
  std::string graphviz;
  double tolerance = 1e-4;

  Device open_device() const {
    return {device, {.threads = threads, .precision = precision_named(precision)}};
  }
  Model load_model() const { return Model(model, open_device(), signature); }
  // For the start of a stream.
  RunOptions run_options(const Model& loaded, LayerObserver observer = {}) const {
    return {.state = loaded.new_state(), .observer = std::move(observer), .seed = seed};
  }
};

inline constexpr int max_callers = 1024;

// Each returns the exit status, or throws an Error.
int apply_vision(const Arguments& arguments);
int bench(const Arguments& arguments);
int classify(const Arguments& arguments);
int detect(const Arguments& arguments);
int devices(const Arguments& arguments);
int inspect(const Arguments& arguments);
int quantize(const Arguments& arguments);
int run(const Arguments& arguments);
int segment(const Arguments& arguments);
int tune(const Arguments& arguments);
int verify(const Arguments& arguments);

}  // namespace foveal::cli
