#include "commands.hpp"
#include "inputs.hpp"
#include "output.hpp"

namespace foveal::cli {

int tune(const Arguments& arguments) {
  Json results = Json::array();
  double before = 0;
  double after = 0;
  const auto show = [&](const TuningResult& result) {
    results.push_back({{"work", result.work},
                       {"settings", result.settings},
                       {"default_ms", 1000 * result.default_seconds},
                       {"best_ms", 1000 * result.best_seconds}});
    before += result.default_seconds;
    after += result.best_seconds;
    fmt::print(stderr, "{:3}  {}: {:.2f}x with {}\n", results.size(), result.work,
               result.default_seconds / result.best_seconds, result.settings);
  };
  const Device device(arguments.device == "cpu" ? "opencl" : arguments.device,
                      {.opencl = {.tune = show}});
  if (!device.name().starts_with("opencl")) {
    throw Error(ErrorKind::invalid, "--device: expected an OpenCL device, got " + arguments.device);
  }
  const Model model(arguments.model, device, arguments.signature);
  model.run(gather_inputs(model, arguments, true), arguments.run_options(model));
  if (arguments.json) {
    print_json({{"device", device.description()}, {"tuned", results}});
  } else if (results.empty()) {
    fmt::print("Nothing in this model is left to tune on {}.\n", printable(device.description()));
  } else {
    fmt::print("Tuned {} products on {}, from {:.3f} ms to {:.3f} ms. The results are saved.\n",
               results.size(), printable(device.description()), 1000 * before, 1000 * after);
  }
  return 0;
}

}  // namespace foveal::cli
