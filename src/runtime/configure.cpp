#include "runtime/configure.hpp"

#include "ops/definition.hpp"
#include "runtime/composite.hpp"

namespace foveal {

const Implementation& choose_implementation(const Request& request) {
  if (const Implementation* own = request.backend.choose(request)) return *own;
  static constexpr Implementation by_parts = {"", "composite", nullptr, configure_composite};
  if (ops::definition_of(request.op).decompose != nullptr) {
    return by_parts;
  }
  const std::string detail =
      request.backend.implements(request.op.name()) && !request.inputs.empty()
          ? fmt::format(" for {} with these options", request.inputs[0])
          : "";
  unsupported("{}: the device {} has no kernel{}", request.op.name(), request.backend.name(),
              detail);
}

ConfiguredKernel configure(Request& request) {
  const Implementation& chosen = choose_implementation(request);
  ConfiguredKernel configured{request.op.name(), chosen.name, nullptr};
  if (std::any_of(request.outputs.begin(), request.outputs.end(),
                  [](const Argument& output) { return output.elements() > 0; })) {
    configured.kernel =
        in_context(request.op.name(), [&] { return request.backend.configure(chosen, request); });
  }
  return configured;
}

}  // namespace foveal
