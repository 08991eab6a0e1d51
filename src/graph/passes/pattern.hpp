#pragma once

// Patterns are written like the expressions that they match, as in `x * apply(sigmoid, x)`.
// Sums and products match in either order. Numbers match constants to within their rounding.

#include <functional>

#include "foveal/ops/reduction.hpp"
#include "graph/passes/editor.hpp"

namespace foveal::graph {

class Pattern {
 public:
  // The values that the variables stand for, by number.
  using Bindings = std::array<int, 4>;
  using Matcher = std::function<bool(const Editor&, int value, Bindings&)>;

  explicit Pattern(Matcher matcher) : matcher_(std::move(matcher)) {}
  // Matches a constant with one element.
  Pattern(double number);
  // Matches any value, and the same one wherever it appears.
  static Pattern variable(int number);

  // Matches as this does, and binds the value to that variable.
  Pattern as_variable(int number) const;

  std::optional<Bindings> match(const Editor& editor, int value) const;
  // Leaves `bindings` alone unless it matches.
  bool extend(const Editor& editor, int value, Bindings& bindings) const;

  // Matches either.
  friend Pattern operator|(const Pattern& a, const Pattern& b);

 private:
  Matcher matcher_;
};

Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);
Pattern apply(const Unary& function, const Pattern& x);
// These two keep the axes.
Pattern reduce(ReduceKind kind, const Pattern& x);
Pattern mean_of_last_axis(const Pattern& x);
// Of a value that `reduce` has matched. None unless there is just one.
std::optional<int> only_reduced_axis(const Editor& editor, int value);
// a × b × c, grouped in any way.
Pattern product(const Pattern& a, const Pattern& b, const Pattern& c);

}  // namespace foveal::graph
