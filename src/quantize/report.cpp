#include <utility>

#include "core/errors.hpp"
#include "foveal/quantizer.hpp"

namespace foveal {

std::string to_string(const QuantizeReport& report) {
  constexpr size_t listed_layers = 5;
  std::vector<std::string> lines;
  const auto add = [&](std::string_view head, const std::string& text) {
    lines.push_back(fmt::format("{:<15}{}", head, text));
  };
  const auto percent = [](double share) { return fmt::format("{:.3g}%", 100 * share); };
  add("Layers", fmt::format("{} quantized", report.quantized_layers));
  if (!report.float_layers.empty()) add("Left in float", join(report.float_layers));
  add("Size", fmt::format("{:.3g} MB, from {:.3g}", 1e-6 * static_cast<double>(report.bytes_after),
                          1e-6 * static_cast<double>(report.bytes_before)));
  if (report.seconds_before && report.seconds_after) {
    add("Time",
        fmt::format("{:.3g} ms, from {:.3g}: {:.2f}x as fast", 1e3 * *report.seconds_after,
                    1e3 * *report.seconds_before, *report.seconds_before / *report.seconds_after));
  }
  if (report.error) {
    add("Samples", fmt::format("{} to calibrate, {} held back to measure",
                               report.calibration_samples, report.held_back_samples));
  }
  std::string_view head = "Error";
  for (const OutputError& output : report.outputs) {
    add(std::exchange(head, ""), fmt::format("{} in {}{}", percent(output.error), output.name,
                                             output.agreement ? ", whose largest entry agrees in " +
                                                                    percent(*output.agreement)
                                                              : ""));
  }
  head = "Most sensitive";
  for (size_t i = 0; i < std::min(listed_layers, report.sensitive_layers.size()); ++i) {
    const LayerSensitivity& layer = report.sensitive_layers[i];
    add(std::exchange(head, ""), fmt::format("{} from {}", percent(layer.error), layer.name));
  }
  for (const std::string& warning : report.warnings) add("Warning", warning);
  return join(lines, "\n");
}

}  // namespace foveal
