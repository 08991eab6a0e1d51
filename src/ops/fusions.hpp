#pragma once

// What passes make of a transformer's element-wise steps.

#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/normalization.hpp"

namespace foveal::ops {

// The norm of a + b over the last axis, and that sum. Inputs: a and b, of one shape, and the norm's
// scale and bias.
struct AddNorm {
  static constexpr std::string_view name = "add_norm";
  enum : size_t { scale = 2, bias };
  LayerNorm norm = {};

  FOVEAL_OPTIONS(norm)
};

// activation(gate) × x, as in SwiGLU. Inputs: gate and x, of one shape.
struct Gated {
  static constexpr std::string_view name = "gated";
  Activation activation = {};

  FOVEAL_OPTIONS(activation)
};

// Rotary embedding: with x = [u, v] along its last axis, x × cosines + [−v, u] × sines. Inputs: x,
// and those two tables, of one shape. They broadcast to x, or to one half and then serve both.
struct Rotary {
  static constexpr std::string_view name = "rotary";
};

}  // namespace foveal::ops
