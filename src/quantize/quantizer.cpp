#include "foveal/quantizer.hpp"

#include <cmath>
#include <numeric>

#include "core/atomic_file.hpp"
#include "core/mapped_file.hpp"
#include "import/tflite/importer.hpp"
#include "quantize/judge.hpp"
#include "quantize/segment.hpp"
#include "quantize/sensitivity.hpp"
#include "quantize/upgrade.hpp"

namespace foveal::quantizer {

namespace {

namespace fs = std::filesystem;

// With fewer, the ranges miss much of what the model will see.
constexpr int64_t advised_samples = 32;

void check_options(const QuantizeOptions& options) {
  expect(options.weight_bits == 0 || options.weight_bits == 4 || options.weight_bits == 8,
         "weights", "4 or 8 bits", options.weight_bits);
  if (options.dynamic && options.weight_bits != 0) {
    invalid("expected dynamic quantization or block weights, not both");
  }
  expect(options.max_error.value_or(0) >= 0, "max_error", "0 or more",
         options.max_error.value_or(0));
}

// Before minutes are spent.
void check_destination(const fs::path& result, const Model& model) {
  std::error_code ignored;
  for (const fs::path& file : model.files()) {
    if (fs::equivalent(result, file, ignored)) {
      invalid("{}: the result would overwrite the float model", result.string());
    }
  }
  if (result.empty() || fs::is_directory(result, ignored)) {
    fail(ErrorKind::io, "{}: cannot write the file: expected the name of one, not of a folder",
         result.string());
  }
  if (result.has_parent_path() && !fs::is_directory(result.parent_path(), ignored)) {
    fail(ErrorKind::io, "{}: cannot write the file: its folder does not exist", result.string());
  }
}

void refuse_quantized(const OnnxGraph& graph) {
  for (const OnnxNode& node : graph.nodes) {
    for (const char* sign : {"uantize", "QLinear", "QGemm", "Integer", "NBits"}) {
      if (node.op.find(sign) != std::string::npos) {
        invalid("it is already quantized: it has a {} node. Start from the float model", node.op);
      }
    }
  }
}

Document read_float_model(const fs::path& path) {
  if (tflite::is_tflite(MappedFile(path).content())) {
    unsupported("expected an ONNX model, got a TFLite one");
  }
  Document document = Document::read(path);
  refuse_quantized(document.graph);
  upgrade_opset(document);
  fold_into_layers(document.graph);
  return document;
}

void check_weights(const WeightedLayer& layer) {
  const auto is_finite = [](const std::vector<float>& values) {
    return std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); });
  };
  if (!is_finite(layer.weights.to_vector<float>()) || !is_finite(layer.bias)) {
    invalid("node \"{}\": its weights are not all finite", layer.name);
  }
}

// The model with some layers left in float.
struct Trial {
  size_t in_float;
  std::string content;
  int64_t quantized_layers;
  Discrepancy discrepancy = {};
};

class Search {
 public:
  Search(const Workbench& bench, Method& method, const Model& exact)
      : bench_(bench), method_(method), exact_(exact) {}

  Model load(const Trial& trial) const {
    return Model(std::as_bytes(std::span(trial.content)), exact_.device());
  }

  Trial attempt(std::span<const Sensitivity> in_float) const {
    Names outputs;
    for (const Sensitivity& own : in_float) outputs.insert(own.layer->output);
    const Document document = method_.quantize(outputs);
    Trial trial{in_float.size(), document.serialize(),
                std::ssize(bench_.layers) - std::ssize(find_layers(document.graph))};
    trial.discrepancy = compare(bench_, exact_, load(trial));
    return trial;
  }

  // Finds the fewest layers from the top of the ranking that must stay in float. Each trial fits
  // the others anew, so the first few are aimed by taking the layers' squared errors to add up.
  Trial meet(double bound, Trial last, std::span<const Sensitivity> ranking) const {
    constexpr int aimed_trials = 4;
    std::vector<double> tails(ranking.size() + 1);
    for (size_t i = ranking.size(); i-- > 0;) tails[i] = std::hypot(tails[i + 1], ranking[i].error);
    std::optional<Trial> best;
    size_t too_few = 0;
    for (int trials = 0; too_few + 1 < (best ? best->in_float : ranking.size()); ++trials) {
      const size_t enough = best ? best->in_float : ranking.size();
      size_t count = trials < aimed_trials ? too_few + 1 : std::midpoint(too_few, enough);
      while (trials < aimed_trials && count + 1 < enough &&
             tails[count] * last.discrepancy.error() > bound * tails[last.in_float]) {
        ++count;
      }
      last = attempt(ranking.first(count));
      if (last.discrepancy.error() > bound) {
        too_few = count;
      } else {
        best = last;
      }
    }
    if (!best || best->quantized_layers == 0) {
      invalid(
          "the error cannot be kept within {:.3g} unless every layer stays in float, so nothing "
          "was written. The most sensitive layer is \"{}\"",
          bound, ranking[0].layer->name);
    }
    return std::move(*best);
  }

 private:
  const Workbench& bench_;
  Method& method_;
  const Model& exact_;
};

void add_measurements(QuantizeReport& report, const Trial& trial,
                      std::span<const Sensitivity> ranking) {
  report.error = trial.discrepancy.error();
  report.outputs = trial.discrepancy.outputs();
  for (const OutputError& output : report.outputs) {
    if (output.agreement) {
      report.agreement = std::min(*output.agreement, report.agreement.value_or(1));
    }
  }
  for (const Sensitivity& own : ranking) {
    report.sensitive_layers.push_back({own.layer->name, own.error});
  }
  for (const Sensitivity& own : ranking.first(trial.in_float)) {
    report.float_layers.push_back(own.layer->name);
  }
}

}  // namespace

}  // namespace foveal::quantizer

namespace foveal {

QuantizeReport quantize(const std::filesystem::path& model, const SampleSource& samples,
                        const std::filesystem::path& result, const QuantizeOptions& options) {
  using namespace quantizer;
  check_options(options);
  const Model exact(model, options.device);
  check_destination(result, exact);
  const std::shared_ptr<Executor> executor = make_thread_pool(
      options.device.isa().empty() ? default_thread_count() : options.device.threads());
  Workbench bench{.document = in_context(model.string(), [&] { return read_float_model(model); }),
                  .executor = executor,
                  .device = Device("cpu", {.executor = executor}),
                  .progress = options.progress ? options.progress : [](auto...) {}};
  bench.layers = find_layers(bench.document.graph);
  std::for_each(bench.layers.begin(), bench.layers.end(), check_weights);
  const bool calibrates = !options.dynamic && options.weight_bits == 0;
  bench.samples = Samples::read(samples, exact, calibrates, bench.progress);
  const std::vector<Values>& held_back = bench.samples.held_back;
  if (options.max_error && held_back.empty()) {
    invalid("max_error: the error cannot be measured without samples");
  }
  if (!held_back.empty()) {
    exact.run(named(held_back[0]),
              [&](const Layer& layer) { bench.flops += static_cast<double>(layer.flops); });
  }

  const std::unique_ptr<Method> method = calibrates ? static_method(bench)
                                         : options.dynamic
                                             ? dynamic_method(bench)
                                             : block_method(bench, options.weight_bits);
  if (std::none_of(bench.layers.begin(), bench.layers.end(),
                   [&](const WeightedLayer& layer) { return method->takes(layer); })) {
    unsupported(
        "{}: there is nothing to quantize: outside its subgraphs and functions it has no {} with "
        "constant f32 weights",
        model.string(),
        options.weight_bits != 0 ? "matrix product" : "dense convolution or matrix product");
  }
  QuantizeReport report{.calibration_samples = std::ssize(bench.samples.calibration),
                        .held_back_samples = std::ssize(held_back)};
  const Search search(bench, *method, exact);
  Trial trial = search.attempt({});
  if (held_back.empty()) {
    report.warnings.emplace_back("The error was not measured, since there were no samples.");
  } else {
    const std::vector<Sensitivity> ranking = rank_layers(bench, *method);
    const double bound = options.max_error.value_or(QuantizeOptions::default_max_error);
    if (const double error = trial.discrepancy.error(); error > bound) {
      trial = search.meet(bound, std::move(trial), ranking);
      if (!options.max_error) {
        report.warnings.push_back(
            fmt::format("With all layers quantized the error was {:.1f}%, so some stay in float to "
                        "keep it within {:g}%.",
                        100 * error, 100 * bound));
      }
    }
    add_measurements(report, trial, ranking);
    std::tie(report.seconds_before, report.seconds_after) =
        time_both(exact, search.load(trial), held_back[0]);
  }
  if (const int64_t count = report.calibration_samples + report.held_back_samples;
      calibrates && count < advised_samples) {
    report.warnings.push_back(fmt::format(
        "{} samples are too few to trust the ranges or the error. Give about 100.", count));
  }
  report.quantized_layers = trial.quantized_layers;
  for (const fs::path& file : exact.files()) {
    report.bytes_before += static_cast<int64_t>(fs::file_size(file));
  }
  report.bytes_after = std::ssize(trial.content);
  write_atomically(result, trial.content);
  return report;
}

}  // namespace foveal
