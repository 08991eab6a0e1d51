#include "cpu/kernels/recurrent.hpp"

#include "cpu/kernels/math.hpp"

namespace foveal::cpu {

namespace {

void lstm_gates(const LstmGates& given) {
  const LstmGates gates = given;
  for_each_vector(gates.size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto sums = [&](const float* gate) FOVEAL_INLINE {
      return clamp(load(gate + i, count), splat(-gates.gate_limit), splat(gates.gate_limit));
    };
    const Floats added = sigmoid(sums(gates.input)) * tanh(sums(gates.fresh));
    const Floats cell =
        clamp(hn::MulAdd(sigmoid(sums(gates.forget)), load(gates.cell + i, count), added),
              splat(-gates.cell_limit), splat(gates.cell_limit));
    store(cell, gates.cell + i, count);
    store(sigmoid(sums(gates.output)) * tanh(cell), gates.shown + i, count);
  });
}

void round_to_steps(float* values, int64_t size, float step, float low, float high) {
  for_each_vector(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats steps = hn::Round(load(values + i, count) / splat(step));
    store(clamp(steps, splat(low), splat(high)) * splat(step), values + i, count);
  });
}

template <class T>
HWY_INLINE Ints promoted(const T* from, int64_t count) {
  const hn::Rebind<T, decltype(ints)> narrow;
  if (count == lanes) return hn::PromoteTo(ints, hn::LoadU(narrow, from));
  T tail[lanes] = {};
  std::memcpy(tail, from, count * sizeof(T));
  return hn::PromoteTo(ints, hn::LoadU(narrow, tail));
}

// Sums `term(row, column, count)` over the rows.
template <class Term>
HWY_INLINE void sum_down(int64_t rows, int64_t columns, int32_t* sums, const Term& term) {
  for_each_group<2>(columns, [&](auto vectors, int64_t column, auto count) FOVEAL_INLINE {
    Ints totals[2] = {hn::Zero(ints), hn::Zero(ints)};
    for (int64_t row = 0; row < rows; ++row) {
      FOVEAL_UNROLL
      for (int v = 0; v < vectors.value; ++v) totals[v] += term(row, column + v * lanes, count);
    }
    FOVEAL_UNROLL
    for (int v = 0; v < vectors.value; ++v) hn::StoreU(totals[v], ints, sums + column + v * lanes);
  });
}

void weigh_rows(const int8_t* weights, const int8_t* x, int32_t zero_point, int64_t rows,
                int64_t columns, int32_t* sums) {
  sum_down(rows, columns, sums, [&](int64_t row, int64_t column, int64_t count) FOVEAL_INLINE {
    return promoted(weights + row * columns + column, count) * hn::Set(ints, x[row] - zero_point);
  });
}

void sum_products(const int16_t* a, const int16_t* b, int64_t rows, int64_t columns,
                  int32_t* sums) {
  sum_down(rows, columns, sums, [&](int64_t row, int64_t column, int64_t count) FOVEAL_INLINE {
    const int64_t at = row * columns + column;
    return promoted(a + at, count) * promoted(b + at, count);
  });
}

constexpr RecurrentKernels recurrent_table = {lstm_gates, round_to_steps, weigh_rows, sum_products};

}  // namespace

template <Isa isa>
const RecurrentKernels& RecurrentKernels::compiled() {
  return recurrent_table;
}
template const RecurrentKernels& RecurrentKernels::compiled<this_isa>();

}  // namespace foveal::cpu
