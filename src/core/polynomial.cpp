#include "core/polynomial.hpp"

#include <algorithm>

namespace foveal {

void Polynomial::add(const Monomial& monomial, uint64_t coefficient) {
  if (coefficient == 0) return;
  int64_t& total = terms_[monomial];
  total = static_cast<int64_t>(total + coefficient);
  if (total == 0) terms_.erase(monomial);
}

std::optional<int64_t> Polynomial::constant() const {
  if (degree() > 0) return std::nullopt;
  return terms_.empty() ? 0 : terms_.begin()->second;
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b.terms_) a.add(monomial, coefficient);
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, x] : a.terms_) {
    for (const auto& [right, y] : b.terms_) {
      Polynomial::Monomial both(left.size() + right.size());
      std::merge(left.begin(), left.end(), right.begin(), right.end(), both.begin());
      product.add(both, static_cast<uint64_t>(x) * y);
    }
  }
  return product;
}

std::optional<Polynomial> Polynomial::divided_by(const Polynomial& divisor) const {
  if (divisor.terms_.empty()) return std::nullopt;
  const auto& [lead, unit] = *divisor.terms_.rbegin();
  Polynomial quotient;
  for (Polynomial rest = *this; !rest.terms_.empty();) {
    const auto [monomial, coefficient] = *rest.terms_.rbegin();
    if (unit < 0 || coefficient % unit != 0 || quotient.terms_.size() >= terms_.size() ||
        !std::includes(monomial.begin(), monomial.end(), lead.begin(), lead.end())) {
      return std::nullopt;
    }
    Monomial others;
    std::set_difference(monomial.begin(), monomial.end(), lead.begin(), lead.end(),
                        std::back_inserter(others));
    const Polynomial term(coefficient / unit, others);
    quotient = quotient + term;
    rest = rest - term * divisor;
  }
  return quotient;
}

void Polynomial::encode(std::vector<int64_t>& code) const {
  code.push_back(std::ssize(terms_));
  for (const auto& [monomial, coefficient] : terms_) {
    code.push_back(coefficient);
    code.push_back(std::ssize(monomial));
    for (const int unknown : monomial) code.push_back(unknown);
  }
}

int64_t Polynomial::evaluate(const int64_t*& code, std::span<const int64_t> unknowns) {
  uint64_t total = 0;
  for (int64_t terms = *code++; terms > 0; --terms) {
    uint64_t term = *code++;
    for (int64_t factors = *code++; factors > 0; --factors) term *= unknowns[*code++];
    total += term;
  }
  return static_cast<int64_t>(total);
}

}  // namespace foveal
