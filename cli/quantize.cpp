#include <unistd.h>

#include <set>
#include <sstream>

#include "commands.hpp"
#include "foveal/io.hpp"
#include "foveal/quantizer.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "pictures.hpp"
#include "settings.hpp"

namespace foveal::cli {

namespace {

using Paths = std::vector<std::filesystem::path>;

bool is_array_file(const std::filesystem::path& path) {
  return lower_case_extension(path) == ".npy";
}

// A folder stands for its arrays by name, or else for its pictures.
Paths sample_files(const std::string& entry) {
  std::set<std::filesystem::path> arrays;
  if (std::error_code ignored; std::filesystem::is_directory(entry, ignored)) {
    for (const auto& file : std::filesystem::directory_iterator(entry)) {
      if (is_array_file(file.path()) && !file.path().filename().string().starts_with('.')) {
        arrays.insert(file.path());
      }
    }
  }
  return arrays.empty() ? list_pictures({entry}) : Paths(arrays.begin(), arrays.end());
}

// The files of each input. A model with one input takes them all, and one with several takes an
// entry for each in order, or any number as NAME=FILE.
std::vector<Paths> files_by_input(const std::vector<Port>& ports,
                                  const std::vector<std::string>& entries) {
  std::vector<Paths> files(ports.size());
  size_t unnamed = 0;
  for (const std::string& entry : entries) {
    const auto named = std::find_if(ports.begin(), ports.end(), [&](const Port& port) {
      return entry.starts_with(port.name + "=");
    });
    const bool has_name = named != ports.end();
    if (std::error_code ignored; !has_name && entry.find('=') != std::string::npos &&
                                 !std::filesystem::exists(entry, ignored)) {
      refuse("the model has no input \"{}\"", entry.substr(0, entry.find('=')));
    }
    const size_t input = has_name ? named - ports.begin() : ports.size() == 1 ? 0 : unnamed++;
    if (input >= ports.size()) {
      refuse("the model has {} inputs, so there is none for {}", ports.size(), entry);
    }
    const Paths own = sample_files(has_name ? entry.substr(named->name.size() + 1) : entry);
    files[input].insert(files[input].end(), own.begin(), own.end());
  }
  return files;
}

// One input's samples, read as they are asked for.
class InputSamples {
 public:
  InputSamples(Port port, Paths files, const PrepareImage& settings)
      : port_(std::move(port)), files_(std::move(files)), settings_(settings) {}

  const std::string& name() const { return port_.name; }

  // Not present() after the last.
  Tensor next() {
    while (next_part_ == parts_) {
      if (next_file_ == files_.size()) return {};
      open(files_[next_file_++]);
    }
    const int64_t part = next_part_++;
    return array_.sliced(0, part * rows_, (part + 1) * rows_).contiguous().reshaped(shape_);
  }

 private:
  void open(const std::filesystem::path& path) {
    const Tensor given = is_array_file(path) ? read_array(path) : prepared(path);
    array_ = given.rank() == 0 ? given.reshaped({1}) : given;
    shape_ = given.shape();
    rows_ = array_.shape()[0];
    // An array may hold many samples, on an axis of their own or on that of the batch.
    const Shape declared = port_.shape.value_or(shape_);
    if (shape_.size() == declared.size() + 1) {
      rows_ = 1;
      shape_.erase(0);
    } else if (shape_.size() + 1 == declared.size()) {
      shape_.insert(0, 1);
    } else if (!declared.empty() && shape_.size() == declared.size() && is_batch(declared[0])) {
      rows_ = shape_[0] = std::max<int64_t>(declared[0], 1);
    }
    parts_ = array_.shape()[0] / std::max<int64_t>(rows_, 1);
    next_part_ = 0;
  }

  // Whether the first axis holds several batches of that size. Among many files, each is one sample
  // if it can be.
  bool is_batch(int64_t size) const {
    return size == any_size ? files_.size() == 1 : size > 0 && rows_ % size == 0;
  }

  // NumPy's floats are wider than most models'.
  Tensor read_array(const std::filesystem::path& path) const {
    const Tensor array = io::read_npy(path);
    return is_float(array.type()) && is_float(port_.type) ? cast(array, {port_.type}) : array;
  }

  Tensor prepared(const std::filesystem::path& path) const {
    return picture_input(io::read_image(path), fit_to_port(settings_, port_, {224, 224}), port_,
                         {});
  }

  Port port_;
  Paths files_;
  PrepareImage settings_;
  size_t next_file_ = 0;
  // The open file, which is cut into parts of so many rows and of that shape.
  Tensor array_;
  int64_t rows_ = 0;
  Shape shape_;
  int64_t parts_ = 0;
  int64_t next_part_ = 0;
};

std::optional<NamedTensors> next_sample(std::vector<InputSamples>& inputs) {
  NamedTensors sample;
  const InputSamples* ended = nullptr;
  for (InputSamples& input : inputs) {
    if (const Tensor values = input.next(); values.present()) {
      sample.add(input.name(), values);
    } else {
      ended = &input;
    }
  }
  if (sample.size() == 0) return {};
  if (ended != nullptr) {
    refuse("the input \"{}\" has fewer samples than \"{}\"", ended->name(), sample.begin()->first);
  }
  return sample;
}

// Shows progress on a terminal, and leaves nothing of it.
class ProgressLine {
 public:
  ~ProgressLine() { show(""); }

  void operator()(std::string_view stage, int64_t done, int64_t total) const {
    show(fmt::format("{}: {}{}", stage, done, total > 0 ? fmt::format(" of {}", total) : ""));
  }

 private:
  static void show(const std::string& text) {
    if (isatty(STDERR_FILENO) != 0) std::fputs(("\r\x1b[K" + text).c_str(), stderr);
  }
};

Json json_of(const QuantizeReport& report) {
  const auto or_null = [](const std::optional<double>& value) {
    return value ? Json(*value) : Json();
  };
  Json outputs = Json::array();
  for (const OutputError& own : report.outputs) {
    outputs.push_back(
        {{"name", own.name}, {"error", own.error}, {"agreement", or_null(own.agreement)}});
  }
  Json layers = Json::array();
  for (const LayerSensitivity& own : report.sensitive_layers) {
    layers.push_back({{"name", own.name}, {"error", own.error}});
  }
  return {{"error", or_null(report.error)},
          {"agreement", or_null(report.agreement)},
          {"outputs", outputs},
          {"bytes_before", report.bytes_before},
          {"bytes_after", report.bytes_after},
          {"seconds_before", or_null(report.seconds_before)},
          {"seconds_after", or_null(report.seconds_after)},
          {"calibration_samples", report.calibration_samples},
          {"held_back_samples", report.held_back_samples},
          {"quantized_layers", report.quantized_layers},
          {"float_layers", report.float_layers},
          {"sensitive_layers", layers},
          {"warnings", report.warnings}};
}

QuantizeReport quantize_with_progress(const Arguments& arguments) {
  // The defaults of classify, or with a detector's settings those of detect.
  Settings settings = load_settings(arguments, PrepareImage::imagenet());
  if (settings.ssd || settings.yolo || settings.list) settings = load_settings(arguments, {});
  const std::vector<Port> ports = Model(arguments.model).inputs();
  std::vector<InputSamples> inputs;
  for (Paths& files : files_by_input(ports, arguments.inputs)) {
    inputs.emplace_back(ports[inputs.size()], std::move(files), settings.image);
  }
  const ProgressLine progress;
  return foveal::quantize(arguments.model, [&] { return next_sample(inputs); }, arguments.output,
                          {.max_error = arguments.max_error,
                           .dynamic = arguments.dynamic,
                           .weight_bits = arguments.weight_bits,
                           .device = arguments.open_device(),
                           .progress = std::cref(progress)});
}

}  // namespace

int quantize(const Arguments& arguments) {
  const QuantizeReport report = quantize_with_progress(arguments);
  if (arguments.json) {
    print_json(json_of(report));
    return 0;
  }
  std::istringstream lines(to_string(report));
  for (std::string line; std::getline(lines, line);) fmt::print("{}\n", printable(line));
  return 0;
}

}  // namespace foveal::cli
