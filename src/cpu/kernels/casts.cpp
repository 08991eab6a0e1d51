#include "cpu/kernels/casts.hpp"

#include "cpu/kernels/plain_loops.hpp"

namespace foveal::cpu {

namespace {

template <class To, class From>
HWY_INLINE To saturated(From value) {
  constexpr auto low = static_cast<From>(hwy::LimitsMin<To>());
  // A power of two, which every float holds.
  constexpr From beyond = static_cast<From>((hwy::LimitsMax<To>() >> 1) + 1) * 2;
  const From raised = value < low ? low : value;
  const auto whole = static_cast<To>(raised < beyond ? raised : 0);
  return value >= beyond ? hwy::LimitsMax<To>() : whole;
}

template <class From, class To>
void cast_row(const void* from, void* to, int64_t count, const IntegerScale& /*unused*/) {
  FOVEAL_INDEPENDENT
  for (int64_t i = 0; i < count; ++i) {
    const From value = static_cast<const From*>(from)[i];
    if constexpr (std::is_same_v<To, bool>) {
      static_cast<uint8_t*>(to)[i] = value != 0;
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      static_cast<To*>(to)[i] = saturated<To>(value);
    } else {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers.
      static_cast<To*>(to)[i] = static_cast<To>(value);
    }
  }
}

ConvertRow between(DataType from, DataType to) {
  return with_number(from, [&]<class From>(From) -> ConvertRow {
    if (to == DataType::boolean) return cast_row<From, bool>;
    return with_number(to, []<class To>(To) -> ConvertRow {
      // Between integers, the result's sign changes no bit.
      if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
        return cast_row<From, std::make_unsigned_t<To>>;
      } else {
        return cast_row<From, To>;
      }
    });
  });
}

constexpr CastKernels table = {between};

}  // namespace

template <Isa isa>
const CastKernels& CastKernels::compiled() {
  return table;
}
template const CastKernels& CastKernels::compiled<this_isa>();

}  // namespace foveal::cpu
