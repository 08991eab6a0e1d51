#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// The rest of a step of an LSTM with the usual activations, once its gates' sums are known.
struct LstmGates {
  const float* input;
  const float* forget;
  const float* fresh;
  const float* output;
  // Bounds on magnitudes, which may be infinite.
  float gate_limit;
  float cell_limit;
  int64_t size;
  float* cell;
  float* shown;
};

struct RecurrentKernels {
  void (*lstm_gates)(const LstmGates&);
  // To the nearest multiple of `step`, from `low` to `high` of them.
  void (*round_to_steps)(float* values, int64_t size, float step, float low, float high);
  // These two sum down the columns of dense matrices: weights × (x − zero_point), with an x for
  // each row, and a × b. The sums have slack for a vector.
  void (*weigh_rows)(const int8_t* weights, const int8_t* x, int32_t zero_point, int64_t rows,
                     int64_t columns, int32_t* sums);
  void (*sum_products)(const int16_t* a, const int16_t* b, int64_t rows, int64_t columns,
                       int32_t* sums);

  template <Isa isa>
  static const RecurrentKernels& compiled();
};

}  // namespace foveal::cpu
