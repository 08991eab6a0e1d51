#include <chrono>

#include "commands.hpp"
#include "foveal/io.hpp"
#include "inputs.hpp"
#include "output.hpp"

namespace foveal::cli {

namespace {

// Nearest rank.
double percentile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[std::max<size_t>(
                    static_cast<size_t>(std::ceil(share * static_cast<double>(values.size()))), 1) -
                1];
}

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

template <class Work>
std::vector<double> repeat(const Arguments& arguments, const Work& work) {
  std::vector<double> times;
  for (double total = 0; arguments.runs > 0 ? std::ssize(times) < arguments.runs
                                            : times.size() < 5 || total < 1000 * arguments.seconds;
       total += times.back()) {
    times.push_back(milliseconds_of(work));
  }
  return times;
}

// The median time of each layer that does any work.
Json profile(const Model& model, const NamedTensors& inputs, const Arguments& arguments,
             double peak, double byte_peak) {
  Json layers = Json::array();
  std::vector<std::vector<double>> times;
  repeat(arguments, [&] {
    size_t next = 0;
    model.run(inputs, arguments.run_options(model, [&](const Layer& layer) {
      if (layer.kernel == "view") return;
      if (next == times.size()) {
        times.emplace_back();
        layers.push_back({{"name", layer.name},
                          {"op", layer.op},
                          {"kernel", layer.kernel},
                          {"output", to_string(layer.outputs[0].info())},
                          {"flops", layer.flops}});
      }
      times[next++].push_back(1000 * layer.seconds);
    }));
  });
  for (size_t i = 0; i < times.size(); ++i) {
    const double time = percentile(times[i], 0.5);
    const double gflops = time > 0 ? layers[i]["flops"].get<double>() / time / 1e6 : 0;
    const double limit =
        layers[i]["kernel"].get<std::string>().starts_with("8-bit") ? byte_peak : peak;
    layers[i].update(
        {{"ms", time}, {"gflops", gflops}, {"share_of_peak", limit > 0 ? gflops / limit : 0}});
  }
  return layers;
}

// For chrome://tracing and Perfetto: one run made of the median times.
Json chrome_trace(const Json& layers) {
  Json events = Json::array();
  double start = 0;
  for (const Json& layer : layers) {
    const double microseconds = 1000 * layer["ms"].get<double>();
    events.push_back({{"name", layer["name"]},
                      {"cat", layer["op"]},
                      {"ph", "X"},
                      {"ts", start},
                      {"dur", microseconds},
                      {"pid", 0},
                      {"tid", 0},
                      {"args", layer}});
    start += microseconds;
  }
  return {{"traceEvents", events}};
}

void print_profile(const Json& layers, double peak, double byte_peak) {
  std::vector<std::vector<std::string>> rows = {
      {"ms", "GFLOP/s", "of peak", "operator", "kernel", "output", "layer"}};
  for (const Json& layer : layers) {
    const bool counted = layer["flops"] != 0;
    rows.push_back({fmt::format("{:.3f}", layer["ms"].get<double>()),
                    counted ? fmt::format("{:.1f}", layer["gflops"].get<double>()) : "",
                    counted && peak > 0
                        ? fmt::format("{:.0f}%", 100 * layer["share_of_peak"].get<double>())
                        : "",
                    layer["op"], layer["kernel"], layer["output"], layer["name"]});
  }
  print_table("rrrllll", rows);
  if (peak > 0) {
    fmt::print(
        "The peak is {:.0f} GFLOP/s, and {:.0f} in 8 bits. Winograd can pass it, since FLOPs are "
        "those of a direct convolution.\n",
        peak, byte_peak);
  }
  fmt::print("\n");
}

}  // namespace

int bench(const Arguments& arguments) {
  const Device device = arguments.open_device();
  std::optional<Model> loaded;
  const double load =
      milliseconds_of([&] { loaded.emplace(arguments.model, device, arguments.signature); });
  const Model& model = loaded.value();
  const NamedTensors inputs = gather_inputs(model, arguments, true);
  const RunOptions options = arguments.run_options(model);
  const auto run_once = [&] { model.run(inputs, options); };
  const double first = milliseconds_of(run_once);
  const std::vector<double> times = repeat(arguments, run_once);
  Json result = {{"device", device.description()},
                 {"load_ms", load},
                 {"first_run_ms", first},
                 {"runs", times.size()}};
  std::vector<std::vector<std::string>> rows = {{"load", fmt::format("{:.3f} ms", load)},
                                                {"first run", fmt::format("{:.3f} ms", first)}};
  for (const auto& [name, share] :
       {std::pair{"min", 0.0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1.0}}) {
    result["latency_ms"][name] = percentile(times, share);
    rows.push_back({name, fmt::format("{:.3f} ms", percentile(times, share))});
  }

  if (arguments.profile || !arguments.trace.empty()) {
    const auto peak_of = [&](DataType type) {
      return device.isa().empty() ? 0 : device.measure_peak_gflops(type) * device.threads();
    };
    const double peak = peak_of(DataType::f32);
    const double byte_peak = peak_of(DataType::i8);
    result["peak_gflops"] = peak;
    result["peak_8_bit_gflops"] = byte_peak;
    result["layers"] = profile(model, inputs, arguments, peak, byte_peak);
    if (!arguments.trace.empty()) {
      io::write_file(arguments.trace, json_text(chrome_trace(result["layers"])));
    }
    if (arguments.profile && !arguments.json) print_profile(result["layers"], peak, byte_peak);
  }
  if (arguments.json) {
    print_json(result);
  } else {
    fmt::print("{} runs on {}\n", times.size(), printable(device.description()));
    print_table("lr", rows);
  }
  return 0;
}

}  // namespace foveal::cli
