#include "core/symbols.hpp"

namespace foveal {

namespace {

// Past these, a sum or a product becomes an atom, so that no file can make polynomials explode.
constexpr size_t max_terms = 32;
constexpr size_t max_degree = 12;

bool is_small(const Polynomial& polynomial) {
  return polynomial.terms().size() <= max_terms && polynomial.degree() <= max_degree;
}

template <class Operation>
int64_t wrapping(std::span<const int64_t> pair) {
  return static_cast<int64_t>(Operation()(static_cast<uint64_t>(pair[0]), pair[1]));
}

}  // namespace

size_t Symbols::entry_for(const Polynomial& polynomial) {
  std::vector<int64_t> code;
  polynomial.encode(code);
  const auto [found, is_new] = by_code_.emplace(code, entries_.size());
  if (is_new) entries_.push_back({polynomial, std::move(code)});
  return found->second;
}

size_t Symbols::entry_of(Size size) {
  if (!size.is_number()) return size.value_;
  const auto [found, is_new] = by_number_.try_emplace(size.value_);
  if (is_new) found->second = entry_for(size.value_);
  return found->second;
}

Size Symbols::simplified(Size size) {
  if (const std::optional<int64_t> number = size.known()) return *number;
  return {this, static_cast<int64_t>(entries_[size.value_].simplest)};
}

Size Symbols::size_for(const Polynomial& polynomial) {
  if (const std::optional<int64_t> number = polynomial.constant()) return *number;
  return {this, static_cast<int64_t>(entry_for(polynomial))};
}

const Polynomial& Symbols::polynomial_of(Size size) {
  Entry& entry = entries_[entry_of(size)];
  if (replacements_ == 0 || size.is_number()) {
    entry.simplest = entry_of(size);
  } else if (entry.replacements != replacements_) {
    Polynomial total;
    for (const auto& [monomial, coefficient] : entry.polynomial.terms()) {
      Polynomial term = coefficient;
      for (const int atom : monomial) {
        const std::optional<Polynomial>& replacement = atoms_[atom].replacement;
        const Polynomial shorter =
            term * (replacement ? polynomial_of(size_for(*replacement)) : Polynomial(1, {atom}));
        term = is_small(shorter) ? shorter : term * Polynomial(1, {atom});
      }
      total = total + term;
    }
    entry.simplest = entry_for(total);
    entry.replacements = replacements_;
  }
  return entries_[entry.simplest].polynomial;
}

Size Symbols::add_atom(Atom atom, int64_t example) {
  atoms_.push_back(std::move(atom));
  examples_.push_back(example);
  return size_for({1, {static_cast<int>(atoms_.size()) - 1}});
}

Size Symbols::variable(int64_t example) { return add_atom({}, example); }

Size Symbols::computed(std::string_view name, const Sizes& operands, Size::Function function) {
  std::pair<std::string, std::vector<size_t>> key;
  key.first = name;
  Atom atom{std::move(function)};
  for (const Size operand : operands) {
    atom.operands.push_back(simplified(operand));
    key.second.push_back(entry_of(atom.operands.back()));
  }
  if (const auto found = computed_.find(key); found != computed_.end()) return found->second;
  const int64_t example = atom.function(operands.example());
  return computed_[key] = add_atom(std::move(atom), example);
}

void Symbols::assign(std::span<const int64_t> variables) {
  for (size_t i = 0, next = 0; i < atoms_.size(); ++i) {
    const Atom& atom = atoms_[i];
    examples_[i] = atom.function ? atom.function(atom.operands.example()) : variables[next++];
  }
}

int64_t Symbols::example_of(Size size) const {
  const int64_t* code = entries_[size.value_].code.data();
  return Polynomial::evaluate(code, examples_);
}

Size Symbols::sum(Size a, Size b) {
  if (b.known() == 0) return a;
  const Polynomial total = polynomial_of(a) + polynomial_of(b);
  return is_small(total) ? size_for(total) : computed("+", {a, b}, wrapping<std::plus<uint64_t>>);
}

Size Symbols::product(Size a, Size b) {
  if (a.known() == 1 || b.known() == 1) return a.known() == 1 ? b : a;
  const Polynomial total = polynomial_of(a) * polynomial_of(b);
  return is_small(total) ? size_for(total)
                         : computed("*", {a, b}, wrapping<std::multiplies<uint64_t>>);
}

std::optional<Size> Symbols::exact_quotient(Size a, Size b) {
  const std::optional<Polynomial> quotient = polynomial_of(a).divided_by(polynomial_of(b));
  return quotient ? std::optional(size_for(*quotient)) : std::nullopt;
}

bool Symbols::are_same(Size a, Size b) {
  const Polynomial& left = polynomial_of(a);
  const Polynomial& right = polynomial_of(b);
  return &left == &right || (!zeros_.empty() && zeros_.contains(entry_for(left - right)));
}

bool Symbols::guard(Guard::Relation relation, Size a, Size b, bool holds) {
  a = simplified(a);
  b = simplified(b);
  const bool is_open = of(a, b) != nullptr && entry_of(a) != entry_of(b);
  if (is_open && guarded_.insert({relation, entry_of(a), entry_of(b)}).second) {
    guards_.push_back({relation, a, b, holds});
    if (learns_ && relation == Guard::equal && holds) {
      learn_zero(polynomial_of(a) - polynomial_of(b));
    }
  }
  return holds;
}

bool Symbols::test_equal(Size a, Size b) {
  return guard(Guard::equal, a, b, a.example() == b.example());
}

bool Symbols::test_less(Size a, Size b) {
  return guard(Guard::less, a, b, a.example() < b.example());
}

// Only the newest atom is replaced, so that replacing ends.
void Symbols::learn_zero(const Polynomial& zero) {
  int newest = -1;
  for (const auto& [monomial, coefficient] : zero.terms()) {
    if (!monomial.empty()) newest = std::max(newest, monomial.back());
  }
  const auto uses = std::count_if(zero.terms().begin(), zero.terms().end(), [&](const auto& term) {
    return !term.first.empty() && term.first.back() == newest;
  });
  const auto alone = zero.terms().find({newest});
  if (uses == 1 && alone != zero.terms().end() && (alone->second == 1 || alone->second == -1)) {
    atoms_[newest].replacement = Polynomial(1, {newest}) - zero * alone->second;
    ++replacements_;
  } else {
    zeros_.insert({entry_for(zero), entry_for(zero * -1)});
  }
}

std::vector<Symbols::Guard> Symbols::take_guards() {
  learns_ = false;
  guarded_.clear();
  return std::exchange(guards_, {});
}

}  // namespace foveal
