#include "foveal/data_type.hpp"
#include "core/errors.hpp"

#include <array>
#include <bit>
#include <cmath>

namespace foveal {

namespace {

struct TypeFacts {
  std::string_view name;
  int64_t size;
};

constexpr std::array<TypeFacts, 15> type_facts = {{
    {"nothing", 0},
    {"f32", 4},
    {"f16", 2},
    {"bf16", 2},
    {"f64", 8},
    {"i8", 1},
    {"u8", 1},
    {"i16", 2},
    {"u16", 2},
    {"i32", 4},
    {"u32", 4},
    {"i64", 8},
    {"u64", 8},
    {"bool", 1},
    {"keypoint", sizeof(KeyPoint)},
}};

// Drops the low `count` bits, rounding half to even.
uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

constexpr uint32_t exponent_bias_gap = (127U - 15U) << 23;

uint32_t half_magnitude(float magnitude) {
  if (std::isnan(magnitude)) return 0x7e00;
  if (magnitude >= 65520.0f) return 0x7c00;
  if (magnitude < 0x1p-14f) return static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24f));
  return round_off(std::bit_cast<uint32_t>(magnitude) - exponent_bias_gap, 13);
}

const auto& facts_of(DataType type) {
  const auto index = static_cast<size_t>(type);
  expect(index < type_facts.size(), "type", "one of its named values", static_cast<int>(type));
  return type_facts[index];
}

}  // namespace

Float16::Float16(float value)
    : bits(static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) |
                                 half_magnitude(std::abs(value)))) {}

Float16::operator float() const {
  const uint32_t magnitude = bits & 0x7fffU;
  float value = static_cast<float>(magnitude) * 0x1p-24f;
  if (magnitude >= 0x400) {
    value =
        std::bit_cast<float>((magnitude << 13) + exponent_bias_gap * (magnitude >= 0x7c00 ? 2 : 1));
  }
  return (bits & 0x8000) != 0 ? -value : value;
}

BFloat16::BFloat16(float value)
    : bits(static_cast<uint16_t>(
          std::isnan(value) ? 0x7fc0 : round_off(std::bit_cast<uint32_t>(value), 16))) {}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

int64_t size_of(DataType type) { return facts_of(type).size; }

std::string_view to_string(DataType type) { return facts_of(type).name; }

}  // namespace foveal
