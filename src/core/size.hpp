#pragma once

// Sizes that depend on a model's free axes.
//
// A Size is an expression that also knows its value in one example, so code that builds a graph is
// written as if the sizes were numbers. Arithmetic makes new expressions. A comparison answers for
// the example, and records a guard: what is built serves all sizes for which the answer is the
// same.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/errors.hpp"

namespace foveal {

class Sizes;
class Symbols;

class Size {
 public:
  using Function = std::function<int64_t(std::span<const int64_t> operands)>;

  Size(int64_t number = 0) : value_(number) {}
  // Any function of other sizes. Those with one name and the same operands are the same.
  static Size computed(std::string_view name, const Sizes& operands, Function function);

  bool is_number() const { return symbols_ == nullptr; }
  int64_t example() const;
  // Its value, if it can have no other.
  std::optional<int64_t> known() const;
  // The example's value, with a guard that it stays so.
  int64_t pinned() const;
  // Whether the two are always equal, given the guards so far. It adds none.
  bool is(Size other) const;

  friend Size operator+(Size a, Size b);
  friend Size operator-(Size a, Size b);
  friend Size operator*(Size a, Size b);
  // Rounds toward 0, and gives 0 for a divisor of 0.
  friend Size operator/(Size a, Size b);
  friend bool operator==(Size a, Size b);
  friend bool operator<(Size a, Size b);

 private:
  friend class Symbols;

  Size(Symbols* symbols, int64_t polynomial) : symbols_(symbols), value_(polynomial) {}

  // Null for a number.
  Symbols* symbols_ = nullptr;
  int64_t value_;
};

inline Size operator-(Size a) { return Size(0) - a; }
inline Size operator%(Size a, Size b) { return a - a / b * b; }
inline bool operator>(Size a, Size b) { return b < a; }
inline bool operator<=(Size a, Size b) { return !(b < a); }
inline bool operator>=(Size a, Size b) { return !(a < b); }
// Unlike std::min and std::max, these two add no guard.
Size lesser(Size a, Size b);
Size greater(Size a, Size b);

// A shape, or any other list of sizes.
class Sizes : public std::vector<Size> {
 public:
  using vector::vector;
  Sizes(const Dims& numbers) : vector(numbers.begin(), numbers.end()) {}

  int rank() const { return static_cast<int>(size()); }
  Sizes slice(int first, int last) const { return {begin() + first, begin() + last}; }
  Sizes with(int axis, Size inserted) const;
  Sizes without(int axis) const;
  Size product() const;

  // As those of Size.
  std::vector<int64_t> example() const;
  std::vector<int64_t> pinned() const;
  bool is_known() const;
  bool is(const Sizes& other) const;
};

// NumPy's rule, for sizes that are known to fit.
Sizes broadcast_sizes(const Sizes& a, const Sizes& b);

std::string to_string(Size size);
std::string to_string(const Sizes& sizes);

}  // namespace foveal

template <>
struct fmt::formatter<foveal::Size> : foveal::ToStringFormatter {};
template <>
struct fmt::formatter<foveal::Sizes> : foveal::ToStringFormatter {};
