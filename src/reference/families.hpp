#pragma once

#include "foveal/ops/elementwise.hpp"
#include "reference/array.hpp"

namespace foveal::reference {

template <class Options, void (*Function)(const Options&, const Call&)>
class ReferenceKernel final : public Kernel {
 public:
  explicit ReferenceKernel(Request& request)
      : options_(request.options<Options>()), inputs_(request.inputs), outputs_(request.outputs) {}
  void run(const RunContext& context) const override {
    Function(options_, Call(inputs_, outputs_, context));
  }

 private:
  Options options_;
  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
};

// Lists a function as what an operator means.
template <class Options, void (*Function)(const Options&, const Call&)>
Implementation meaning() {
  return implement<Options, ReferenceKernel<Options, Function>>("reference");
}

double activate(const Activation& activation, double x);
Exact combine(BinaryKind kind, Exact a, Exact b, DataType type);

// Written by the build, which finds each function of the layer that gives such a list.
Implementations all_families();

}  // namespace foveal::reference
