#pragma once

#include "foveal/ops/elementwise.hpp"

namespace foveal::ops {

// Element-wise operators on floats of one type, each of which takes the result of the one before.
// The first takes the first input. The inputs broadcast.
struct ElementwiseRun {
  static constexpr std::string_view name = "elementwise_run";
  static constexpr size_t max_inputs = 3;
  static constexpr int own_number = -1;

  struct Step {
    // A Unary or a Binary.
    Op op;
    // A Binary's other operand is this input, or else the number.
    int input = own_number;
    float number = 0;
    bool is_other_first = false;

    FOVEAL_OPTIONS(op, input, number, is_other_first)
  };

  std::vector<Step> steps;

  FOVEAL_OPTIONS(steps)
};

}  // namespace foveal::ops
