#pragma once

#include <cmath>

#include "core/subnormals.hpp"
#include "cpu/kernels/elementwise.hpp"

namespace foveal::cpu {

// A fused activation. A clamp is applied in registers by the kernel that makes the values, and
// anything else by a second pass while they are still in the cache.
class ActivationPass {
 public:
  ActivationPass() = default;
  ActivationPass(Isa isa, const Activation& activation) : isa_(isa), activation_(activation) {
    if (activation.kind != UnaryKind::identity) {
      kernel_ = kernels_for<ElementwiseKernels>(isa).unary(activation.kind);
    }
  }

  bool clamps() const {
    return activation_.kind == UnaryKind::relu || activation_.kind == UnaryKind::clip;
  }
  float low() const {
    return !clamps() ? -HUGE_VALF : activation_.kind == UnaryKind::relu ? 0 : activation_.alpha;
  }
  float high() const { return activation_.kind == UnaryKind::clip ? activation_.beta : HUGE_VALF; }

  // Whether anything is left to do after a kernel that has clamped to low() and high().
  bool needs_pass() const { return kernel_ != nullptr && !clamps(); }

  void apply(float* values, int64_t rows, int64_t columns, int64_t stride) const {
    if (kernel_ == nullptr) return;
    if (stride == columns) columns *= std::exchange(rows, 1);
    const KeepSubnormals as_if_not_fused;
    kernel_({rows, columns, values, stride, values, stride, activation_.alpha, activation_.beta});
  }

  // The same, in any type of floats.
  void apply(DataType type, std::byte* values, int64_t rows, int64_t columns, int64_t stride) const;

 private:
  Isa isa_ = Isa::sse4;
  Activation activation_;
  UnaryKernel kernel_ = nullptr;
};

}  // namespace foveal::cpu
