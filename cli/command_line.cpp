// The grammar of the command line. Each command's work is in a file of its own.

#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <sstream>

#include "commands.hpp"
#include "output.hpp"
#include "vision_steps.hpp"

namespace foveal::cli {
namespace {

class Grammar {
 public:
  Grammar() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "foveal " + std::string(version()));

    CLI::App& run_command =
        model_command("run", "Run a model on .npy files or pictures, and write .npy files", run);
    add_inputs(run_command);
    run_command.add_option("-o,--output", arguments_.output,
                           "A folder, or for one output a .npy file [outputs]");

    CLI::App& classify_command = model_command("classify", "Name what pictures show", classify);
    classify_command.add_option("pictures", arguments_.inputs, "Pictures, or folders of them")
        ->required();
    add_picture_options(classify_command);
    add_labels(classify_command);
    classify_command.add_option("--top", arguments_.top, "How many classes to print [5]")
        ->check(CLI::PositiveNumber);

    CLI::App& detect_command = model_command("detect", "Find objects in pictures", detect);
    detect_command.add_option("pictures", arguments_.inputs, "Pictures, or folders of them")
        ->required();
    add_picture_options(detect_command);
    add_labels(detect_command);
    detect_command.get_option("--settings")->required();
    detect_command.add_option("--score-threshold", arguments_.score_threshold,
                              "Keep scores above this");
    add_picture_output(detect_command, "Draw the boxes in this picture, or in this folder");

    CLI::App& segment_command = model_command("segment", "Find the class of each pixel", segment);
    segment_command.add_option("pictures", arguments_.inputs, "Pictures, or folders of them")
        ->required();
    add_picture_options(segment_command);
    add_labels(segment_command);
    add_picture_output(segment_command, "Colour the classes in this picture, or in this folder");
    segment_command.add_option("--opacity", arguments_.opacity, "Of the colours [0.5]")
        ->check(CLI::Range(0.0, 1.0));

    CLI::App& vision_command = command(
        "vision", "Apply vision functions to a picture, and write the result", apply_vision);
    vision_command.add_option("picture", arguments_.inputs, "A picture's file, or - for stdin")
        ->required()
        ->expected(1)
        ->allow_extra_args(false);
    vision_command
        .add_option("steps", arguments_.steps, "In order, each NAME or NAME:KEY=VALUE,KEY=VALUE")
        ->required();
    add_picture_output(vision_command, "The picture to write")->required();
    vision_command.add_option("--next", arguments_.next, "The second picture, for optical_flow");
    vision_command.footer(VisionStep::help());
    add_device(vision_command);

    CLI::App& bench_command = model_command("bench", "Time a model", bench);
    add_seeded_inputs(bench_command);
    bench_command.add_option("--seconds", arguments_.seconds, "How long to run [2]")
        ->check(CLI::PositiveNumber);
    bench_command.add_option("--runs", arguments_.runs, "Or how many times")
        ->check(CLI::PositiveNumber);
    bench_command
        .add_option("--callers", arguments_.callers, "Threads that run the model at once [1]")
        ->check(CLI::Range(1, max_callers));
    bench_command.add_flag("--profile", arguments_.profile,
                           "Show each layer's time, GFLOP/s and share of the peak");
    bench_command.add_option("--trace", arguments_.trace,
                             "Write the layers' times to this Chrome trace file");

    CLI::App& inspect_command =
        model_command("inspect", "Show a model's inputs, outputs, kernels and memory", inspect);
    add_seeded_inputs(inspect_command);
    inspect_command.add_option("--graphviz", arguments_.graphviz,
                               "Write the optimised graph to this .dot file");

    CLI::App& verify_command =
        model_command("verify", "Compare each layer on a device with the reference", verify);
    add_seeded_inputs(verify_command);
    verify_command
        .add_option("--tolerance", arguments_.tolerance,
                    "As a share of a tensor's largest magnitude [1e-4]")
        ->check(CLI::NonNegativeNumber);

    add_seeded_inputs(model_command(
        "tune", "Find and save the fastest settings for a model on an OpenCL device", tune));

    CLI::App& quantize_command =
        command("quantize", "Make a fast 8-bit ONNX model from a float one", quantize);
    quantize_command.add_option("model", arguments_.model, "An ONNX file")->required();
    quantize_command.add_option("samples", arguments_.inputs,
                                "Pictures, .npy files or folders of them, or NAME=FILE");
    quantize_command.add_option("-o,--output", arguments_.output, "The ONNX file to write")
        ->required();
    add_picture_options(quantize_command);
    quantize_command
        .add_option("--max-error", arguments_.max_error,
                    "Leave layers in float until the outputs' relative RMS error is within this")
        ->check(CLI::NonNegativeNumber);
    quantize_command.add_flag("--dynamic", arguments_.dynamic,
                              "Find the inputs' ranges in each run, which needs no samples");
    quantize_command
        .add_option("--weights", arguments_.weight_bits,
                    "Quantize only the weights, in blocks, to so many bits")
        ->check(CLI::IsMember({4, 8}));
    add_device(quantize_command);

    // The Python package's command takes this word before it gets here.
    app_.add_subcommand("compare", "Time a model beside other runtimes, and check their results")
        ->prefix_command()
        ->callback([] {
          throw Error(ErrorKind::unsupported,
                      "compare comes with the Python package: after `pip install .` in Foveal's "
                      "checkout, run `python -m foveal compare`");
        })
        ->set_help_flag();

    command("devices", "List the devices", devices);
  }

  int execute(int count, const char* const* words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    }
    return chosen_(arguments_);
  }

 private:
  using Command = int (*)(const Arguments&);

  CLI::App& command(const std::string& name, const std::string& summary, Command function) {
    CLI::App& added =
        *app_.add_subcommand(name, summary)->callback([this, function] { chosen_ = function; });
    added.add_flag("--json", arguments_.json, "Print JSON");
    return added;
  }

  CLI::App& model_command(const std::string& name, const std::string& summary, Command function) {
    CLI::App& added = command(name, summary, function);
    added.add_option("model", arguments_.model, "An ONNX or TFLite file")->required();
    added.add_option("--signature", arguments_.signature, "Of a TFLite file [serving_default]");
    added.add_option("--seed", arguments_.seed, "For a model that draws random numbers");
    add_device(added);
    return added;
  }

  void add_device(CLI::App& command) {
    command.add_option("--device", arguments_.device, "cpu, opencl, opencl:N or reference [cpu]");
    command
        .add_option("--threads", arguments_.threads, "For the CPU [all that this process may use]")
        ->check(CLI::Range(0, 1024));
    command
        .add_option("--precision", arguments_.precision,
                    "strict, full, or fast, which allows bf16 [full]")
        ->check(CLI::IsMember({"strict", "full", "fast"}));
  }

  void add_picture_options(CLI::App& command) {
    command.add_option("--settings", arguments_.settings,
                       "A JSON file that says how to feed and read the model");
    add_list(command, "--size", 'x', 2, arguments_.size,
             "HEIGHTxWIDTH, where the model leaves that open");
    add_list(command, "--mean", ',', 3, arguments_.mean,
             "Subtracted from pixels of 0 to 255: one number, or three with commas");
    add_list(command, "--deviation", ',', 3, arguments_.deviation,
             "What pixels are then divided by, likewise");
    command.add_flag("--bgr", arguments_.bgr, "The model takes blue first");
  }

  CLI::Option* add_picture_output(CLI::App& command, const std::string& help) {
    CLI::Option* output =
        command.add_option("-o,--output", arguments_.output, help + "; - is stdout");
    command.add_option("--format", arguments_.format, "Of that picture [its extension, or png]")
        ->needs(output);
    command.add_option("--quality", arguments_.quality, "Of a JPEG [95] or a WebP [lossless]")
        ->check(CLI::Range(1, 100))
        ->needs(output);
    return output;
  }

  // One word that holds `count` numbers, or one for all. CLI11's own lists would swallow the file
  // names that follow.
  template <class T>
  static void add_list(CLI::App& command, const std::string& name, char separator, size_t count,
                       std::vector<T>& values, const std::string& help) {
    const auto parse = [=, &values](const std::string& word) {
      std::istringstream text(word + separator);
      char next = 0;
      for (T value{}; text >> value >> next && next == separator;) values.push_back(value);
      if (!text.eof() || (values.size() != 1 && values.size() != count)) {
        throw CLI::ValidationError(
            name,
            fmt::format("expected one number, or {} with '{}' between them", count, separator));
      }
    };
    command.add_option_function<std::string>(name, parse, help);
  }

  void add_labels(CLI::App& command) {
    command.add_option("--labels", arguments_.labels, "A text file with a class name per line");
  }

  void add_inputs(CLI::App& command) {
    command.add_option("inputs", arguments_.inputs,
                       ".npy files or pictures, in the model's order or as NAME=FILE");
    add_picture_options(command);
  }

  void add_seeded_inputs(CLI::App& command) {
    add_inputs(command);
    command
        .add_option("--shape", arguments_.shapes,
                    "Of a seeded input, as in 1x3x224x224 or NAME=1x3x224x224")
        ->allow_extra_args(false);
  }

  CLI::App app_{"Foveal: computer vision and neural-network inference", "foveal"};
  Arguments arguments_;
  Command chosen_ = nullptr;
};

}  // namespace

int run_command_line(int count, const char* const* words) {
  try {
    const int status = Grammar().execute(count, words);
    if (std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the results");
    }
    return status;
  } catch (const std::exception& error) {
    print_error(error.what());
    return 1;
  }
}

}  // namespace foveal::cli
