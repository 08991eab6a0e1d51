#pragma once

// An SVDF layer projects each frame onto features, remembers the last few, and filters those along
// time. With U units of rank R and a memory of M frames, its state is [batch, M, R × U], oldest
// first, and its time weights are [M × R, U].

#include "foveal/ops/quantized.hpp"
#include "ops/definition.hpp"

namespace foveal::ops {

// Inputs: quantized i8 x [batch, inputs]; i8 feature weights [inputs, R × U], whose scale is 1; the
// time weights and the state, in plain integers; and an i32 bias [U]. Outputs: plain integers
// [batch, U], and the next state.
struct IntegerSvdf {
  static constexpr std::string_view name = "integer_svdf";
  // These two have one multiplier each. The first's offset is the state's zero point.
  OutputStage feature_stage;
  OutputStage result_stage;

  FOVEAL_OPTIONS(feature_stage, result_stage)
};

namespace svdf_input {
enum : size_t { x, feature_weights, time_weights, state, bias };
}

// The state without its oldest frame, and with these features [batch, R × U].
Term svdf_remembered(const Term& state, const Term& features);
Term svdf_filtered(const Term& state, const Term& time_weights);

}  // namespace foveal::ops
