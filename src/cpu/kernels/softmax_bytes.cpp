#include "cpu/kernels/softmax_bytes.hpp"

#include "cpu/kernels/halves.hpp"

namespace foveal::cpu {

namespace {

// The powers are summed in halves of 15 bits, so many of which fit 32.
constexpr int64_t max_terms = 1 << 15;

// 0 past `count`.
template <class Count>
HWY_INLINE Ints values_at(const ByteRow& row, int64_t i, Count count) {
  const Ints stored =
      hn::PromoteTo(ints, get_lanes(hn::Rebind<uint8_t, decltype(ints)>(), row.x + i, count));
  return hn::BitCast(ints, first(hn::BitCast(floats, stored ^ constant(row.flip)), count, zeros()));
}

HWY_INLINE Floats exponential_of(const ByteRow& row, Ints distance) {
  if constexpr (lanes == 16) {
    const auto factor = [](const float* list, Ints nibble) FOVEAL_INLINE {
      return hn::TableLookupLanes(load(list), hn::IndicesFromVec(floats, nibble));
    };
    return factor(row.high_factors, hn::ShiftRight<4>(distance)) *
           factor(row.low_factors, distance & constant(15));
  }
  return hn::GatherIndex(floats, row.exponentials, distance);
}

RowSum sum_row(const ByteRow& given) {
  const ByteRow row = given;
  Ints peak = constant(0);
  for_each_vector(row.length, [&](int64_t i, auto count) FOVEAL_INLINE {
    peak = hn::Max(peak, values_at(row, i, count));
  });
  peak = hn::MaxOfLanes(ints, peak);
  uint64_t sum = 0;
  for (int64_t start = 0; start < row.length; start += max_terms) {
    Ints low = constant(0);
    Ints high = constant(0);
    for_each_vector(
        lesser(row.length - start, max_terms), [&](int64_t i, auto count) FOVEAL_INLINE {
          const Floats term = exponential_of(row, peak - values_at(row, start + i, count));
          const Ints power = hn::ConvertTo(ints, first(term, count, zeros()) * splat(0x1p30f));
          low += power & constant(0x7fff);
          high += hn::ShiftRight<15>(power);
        });
    sum += hn::GetLane(hn::SumOfLanes(ints, low)) +
           (static_cast<uint64_t>(hn::GetLane(hn::SumOfLanes(ints, high))) << 15);
  }
  return {hn::GetLane(peak), 2 * sum};
}

void write_row(const ByteRow& given, int32_t peak, float factor, float offset, float* out) {
  const ByteRow row = given;
  for_each_vector(row.length, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Ints distance = constant(peak) - values_at(row, i, count);
    const Floats term = row.exponents != nullptr ? hn::GatherIndex(floats, row.exponents, distance)
                                                 : exponential_of(row, distance);
    store(term * splat(factor) + splat(offset), out + i);
  });
}

constexpr ByteSoftmaxKernels table = {sum_row, write_row};

}  // namespace

template <Isa isa>
const ByteSoftmaxKernels& ByteSoftmaxKernels::compiled() {
  return table;
}
template const ByteSoftmaxKernels& ByteSoftmaxKernels::compiled<this_isa>();

}  // namespace foveal::cpu
