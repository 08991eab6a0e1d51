#include <atomic>
#include <chrono>
#include <future>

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

// Tells callers whether to run once more.
class Quota {
 public:
  explicit Quota(const Arguments& arguments) : runs_(arguments.runs), seconds_(arguments.seconds) {}

  bool take() {
    constexpr int least_runs = 5;
    const int64_t taken = taken_++;
    if (runs_ > 0) return taken < runs_;
    return taken < least_runs || elapsed_seconds() < seconds_;
  }
  double elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  int runs_;
  double seconds_;
  std::atomic<int64_t> taken_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct Timings {
  std::vector<double> milliseconds;
  double runs_per_second;
};

// Each caller has a state of its own, and begins a run as soon as its last has ended.
Timings time_callers(const Model& model, const NamedTensors& inputs, const Arguments& arguments) {
  const auto on_each_caller = [&](const auto& work) {
    std::vector<std::future<void>> others;
    for (int caller = 1; caller < arguments.callers; ++caller) {
      others.push_back(std::async(std::launch::async, work, caller));
    }
    work(0);
    for (std::future<void>& other : others) other.get();
  };
  // Each concurrent run has working memory of its own, which is slow the first time.
  if (arguments.callers > 1) {
    on_each_caller([&](int /*caller*/) { model.run(inputs, arguments.run_options(model)); });
  }
  std::vector<std::vector<double>> times(arguments.callers);
  Quota quota(arguments);
  on_each_caller([&](int caller) {
    const RunOptions options = arguments.run_options(model);
    while (quota.take()) {
      times[caller].push_back(milliseconds_of([&] { model.run(inputs, options); }));
    }
  });
  const double seconds = quota.elapsed_seconds();
  std::vector<double> all;
  for (const std::vector<double>& own : times) all.insert(all.end(), own.begin(), own.end());
  return {all, static_cast<double>(all.size()) / seconds};
}

// The median time of each layer that does any work.
Json profile(const Model& model, const NamedTensors& inputs, const Arguments& arguments,
             double peak, double byte_peak) {
  Json layers = Json::array();
  std::vector<std::vector<double>> times;
  for (Quota quota(arguments); quota.take();) {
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
  }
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
  const double first = milliseconds_of([&] { model.run(inputs, options); });
  const Timings timings = time_callers(model, inputs, arguments);
  const std::vector<double>& times = timings.milliseconds;
  Json result = {{"device", device.description()}, {"load_ms", load},
                 {"first_run_ms", first},          {"callers", arguments.callers},
                 {"runs", times.size()},           {"runs_per_second", timings.runs_per_second}};
  std::vector<std::vector<std::string>> rows = {{"load", fmt::format("{:.3f} ms", load)},
                                                {"first run", fmt::format("{:.3f} ms", first)}};
  for (const auto& [name, share] :
       {std::pair{"min", 0.0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1.0}}) {
    result["latency_ms"][name] = percentile(times, share);
    rows.push_back({name, fmt::format("{:.3f} ms", percentile(times, share))});
  }
  rows.push_back({"throughput", fmt::format("{:.1f} /s", timings.runs_per_second)});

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
    fmt::print("{} runs{} on {}\n", times.size(),
               arguments.callers > 1 ? fmt::format(" by {} callers", arguments.callers) : "",
               printable(device.description()));
    print_table("lr", rows);
  }
  return 0;
}

}  // namespace foveal::cli
