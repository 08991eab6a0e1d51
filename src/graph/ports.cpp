#include "graph/ports.hpp"

#include "core/errors.hpp"
#include "core/strides.hpp"
#include "graph/blueprint.hpp"

namespace foveal::graph {

namespace {

std::string quoted_names(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back('"' + port.name + '"');
  return names.empty() ? "none" : join(names);
}

size_t find_port(const std::vector<Port>& ports, std::string_view name, std::string_view kind,
                 std::string_view verb) {
  const auto found = std::find_if(ports.begin(), ports.end(),
                                  [&](const Port& port) { return port.is_named(name); });
  if (found == ports.end()) {
    invalid("the model has no {} \"{}\"; it {} {}", kind, name, verb, quoted_names(ports));
  }
  return found - ports.begin();
}

}  // namespace

size_t find_input(const std::vector<Port>& inputs, std::string_view name) {
  return find_port(inputs, name, "input", "takes");
}

size_t find_output(const std::vector<Port>& outputs, std::string_view name) {
  return find_port(outputs, name, "output", "gives");
}

std::vector<const Tensor*> match_inputs(const std::vector<Port>& ports, const NamedTensors& given) {
  std::vector<const Tensor*> matched(ports.size());
  for (const auto& [name, tensor] : given) {
    const size_t port = find_input(ports, name);
    if (matched[port] != nullptr) invalid("the input \"{}\" is given twice", ports[port].name);
    matched[port] = &tensor;
  }
  return matched;
}

std::vector<ChosenOutput> choose_outputs(const std::vector<Port>& ports,
                                         const RunOptions& options) {
  std::vector<ChosenOutput> chosen;
  const auto entry_for = [&](size_t port) {
    return std::find_if(chosen.begin(), chosen.end(),
                        [&](const ChosenOutput& output) { return output.port == port; });
  };
  for (const std::string& name : options.outputs) {
    const size_t port = find_output(ports, name);
    if (entry_for(port) != chosen.end()) invalid("outputs: \"{}\" is named twice", name);
    chosen.push_back({port});
  }
  if (options.outputs.empty() && options.out.size() > 0) {
    while (chosen.size() < ports.size()) chosen.push_back({chosen.size()});
  }
  for (const auto& [name, tensor] : options.out) {
    const auto entry = entry_for(find_output(ports, name));
    if (entry == chosen.end()) invalid("out: \"{}\" is not among the chosen outputs", name);
    if (entry->destination.present()) invalid("out: \"{}\" is given twice", name);
    if (!tensor.present() || !tensor.is_writable() || may_overlap_itself(tensor.info())) {
      invalid("out \"{}\": expected a writable tensor whose elements lie apart", name);
    }
    entry->destination = tensor;
  }
  return chosen;
}

void check_destination(const Port& port, const Tensor& destination, const TensorInfo& result) {
  const TensorInfo& given = destination.info();
  if (given.type != result.type || given.shape != result.shape ||
      !has_quantization_or_none(given, result.quantization)) {
    invalid("out \"{}\": expected {}, got {}", port.name, result, given);
  }
}

}  // namespace foveal::graph
