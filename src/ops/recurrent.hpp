#pragma once

#include "foveal/ops/recurrent.hpp"
#include "ops/definition.hpp"

namespace foveal::ops {

namespace recurrent_input {
enum : size_t {
  x,
  weights,
  recurrent_weights,
  bias,
  state,
  lengths,
  cell,
  peepholes,
  projection,
  projection_bias,
  norm_scales
};
}

// Under the root of a gate's variance.
inline constexpr float gate_norm_epsilon = 1e-8f;

struct RecurrentSizes {
  int64_t steps;
  int64_t batch;
  int64_t inputs;
  int64_t directions;
  int64_t gates;
  int64_t hidden;
  // Of the state.
  int64_t width;
  // Where each gate's weights come, in PyTorch's order of gates.
  std::array<int64_t, 4> place;

  RecurrentSizes(const Recurrent& op, Inputs given);
};

// Throws if it is out of range.
int64_t checked_length(int64_t length, int64_t steps);

}  // namespace foveal::ops
