#pragma once

// Polynomials in numbered unknowns. Their arithmetic wraps, as a model's own 64-bit arithmetic
// does.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace foveal {

class Polynomial {
 public:
  // The unknowns that are multiplied, in rising order.
  using Monomial = std::vector<int>;

  Polynomial(int64_t number = 0, const Monomial& monomial = {}) { add(monomial, number); }

  // With their coefficients, none of which is 0.
  const auto& terms() const { return terms_; }
  size_t degree() const { return terms_.empty() ? 0 : terms_.rbegin()->first.size(); }
  std::optional<int64_t> constant() const;
  // None if there would be a remainder.
  std::optional<Polynomial> divided_by(const Polynomial& divisor) const;

  // As a flat list, which is the same for equal polynomials.
  void encode(std::vector<int64_t>& code) const;
  // The value of the one that `code` begins with. It moves past that.
  static int64_t evaluate(const int64_t*& code, std::span<const int64_t> unknowns);

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + b * -1; }

 private:
  // Division needs an order that multiplying keeps.
  struct ByDegree {
    bool operator()(const Monomial& a, const Monomial& b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  void add(const Monomial& monomial, uint64_t coefficient);

  std::map<Monomial, int64_t, ByDegree> terms_;
};

}  // namespace foveal
