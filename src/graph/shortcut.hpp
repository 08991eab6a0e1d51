#pragma once

#include "graph/stream.hpp"
#include "graph/trace.hpp"

namespace foveal::graph {

// Ties the ports of a model that is one trace of fixed sizes straight to that trace's operands.
// Going through slots would take a small streaming model longer than its layers do.
class Shortcut {
 public:
  // None unless the trace itself computes each output, on the host. The blueprint must stay.
  static std::optional<Shortcut> of(const Blueprint& blueprint, const TraceLinks& links,
                                    std::shared_ptr<const Trace::Sized> sized);

  // Whether these are all the inputs, as the kernels can read them. Throws if one does not fit.
  bool takes(std::span<const Tensor* const> given) const;
  // `turn` may be null for a model without variables.
  NamedTensors run(std::span<const Tensor* const> given, Stream::Turn* turn, Workspace& workspace,
                   const Hooks& hooks) const;

 private:
  Shortcut(const Blueprint& blueprint, std::shared_ptr<const Trace::Sized> sized)
      : blueprint_(&blueprint), sized_(std::move(sized)) {}

  const Blueprint* blueprint_;
  std::shared_ptr<const Trace::Sized> sized_;
  // Per port: its place among the trace's operands. Inputs that nothing reads come after those.
  std::vector<size_t> input_places_;
  std::vector<size_t> output_places_;
  size_t read_inputs_ = 0;
};

}  // namespace foveal::graph
