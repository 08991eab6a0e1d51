#pragma once

// Some options are sizes, such as a reshape's shape, and in a graph they may depend on free axes. A
// node then has them as one flat list beside its operator. Reals are there as their bits.

#include <bit>
#include <ranges>

#include "core/size.hpp"

namespace foveal::ops {

struct SizeOptions {
  Sizes (*read)(const Op&) = nullptr;
  // Each list keeps its length.
  Op (*write)(const Op&, std::span<const int64_t>) = nullptr;
};

constexpr int64_t bits_of(int64_t number) { return number; }
constexpr int64_t bits_of(double number) { return std::bit_cast<int64_t>(number); }
inline double real_of(int64_t bits) { return std::bit_cast<double>(bits); }

template <class T, class Visit>
void for_each_number(T& value, const Visit& visit) {
  if constexpr (std::ranges::range<T>) {
    for (auto& item : value) for_each_number(item, visit);
  } else if constexpr (requires { value.second; }) {
    visit(value.first);
    visit(value.second);
  } else {
    visit(value);
  }
}

// Lists the members that are sizes.
template <class Options, auto... Members>
SizeOptions size_options() {
  const auto read = [](const Op& op) {
    Sizes sizes;
    const auto take = [&](auto number) { sizes.emplace_back(bits_of(number)); };
    (for_each_number(op.as<Options>()->*Members, take), ...);
    return sizes;
  };
  const auto write = [](const Op& op, std::span<const int64_t> sizes) -> Op {
    Options options = *op.as<Options>();
    auto next = sizes.begin();
    const auto put = [&]<class T>(T& number) {
      number = std::is_integral_v<T> ? static_cast<T>(*next) : static_cast<T>(real_of(*next));
      ++next;
    };
    (for_each_number(options.*Members, put), ...);
    return options;
  };
  return {read, write};
}

// The bits of a / b, computed in f32.
inline Size ratio_in_f32(Size a, Size b) {
  if (a.is(b) && b != 0) return bits_of(1.0);
  return Size::computed("ratio", {a, b}, [](std::span<const int64_t> pair) {
    return bits_of(static_cast<float>(pair[0]) / static_cast<float>(pair[1]));
  });
}

}  // namespace foveal::ops
