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

Implementations convolution_references();
Implementations detection_references();
Implementations elementwise_references();
Implementations fourier_references();
Implementations keypoint_references();
Implementations matmul_references();
Implementations movement_references();
Implementations normalization_references();
Implementations pad_references();
Implementations pooling_references();
Implementations prior_box_references();
Implementations quantized_references();
Implementations recurrent_references();
Implementations reduction_references();
Implementations resize_references();
Implementations roi_align_references();
Implementations roi_pool_references();
Implementations selection_references();
Implementations softmax_references();
Implementations vision_references();

}  // namespace foveal::reference
