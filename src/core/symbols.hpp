#pragma once

// What stands behind a graph's sizes. Each is a polynomial in atoms, and an atom is a variable or a
// function of earlier sizes. Equal polynomials are one size, so that `b * s * 384 / (b * s * 32)`
// is
// 12. Not for concurrent use: other threads evaluate Formulas.

#include <deque>
#include <set>

#include "core/polynomial.hpp"
#include "core/size.hpp"

namespace foveal {

class Symbols {
 public:
  struct Guard {
    enum Relation { equal, less };

    Relation relation;
    Size a;
    Size b;
    // In the example.
    bool holds;
  };

  struct Atom {
    // Null for a variable.
    Size::Function function;
    Sizes operands = {};
    // A polynomial in earlier atoms, once a guard has said that they are equal.
    std::optional<Polynomial> replacement = {};
  };

  Symbols() = default;
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;

  // Variables are numbered in the order in which they are made.
  Size variable(int64_t example);
  // Changes the example.
  void assign(std::span<const int64_t> variables);
  // Those since the last call. Only the first call's are taken to hold for good, and simplify
  // sizes.
  std::vector<Guard> take_guards();

  const std::deque<Atom>& atoms() const { return atoms_; }
  // Without replacements, which hold only where the guards do.
  const std::vector<int64_t>& code_of(Size size) { return entries_[entry_of(size)].code; }
  // The form with the fewest atoms.
  Size simplified(Size size);

  // What follows is for Size.

  static Symbols* of(Size a, Size b) { return a.symbols_ != nullptr ? a.symbols_ : b.symbols_; }
  int64_t example_of(Size size) const;
  const Polynomial& polynomial_of(Size size);
  bool are_same(Size a, Size b);
  bool test_equal(Size a, Size b);
  bool test_less(Size a, Size b);
  Size sum(Size a, Size b);
  Size product(Size a, Size b);
  std::optional<Size> exact_quotient(Size a, Size b);
  Size computed(std::string_view name, const Sizes& operands, Size::Function function);

 private:
  struct Entry {
    Polynomial polynomial;
    std::vector<int64_t> code;
    // With the replacements, as of when there were so many.
    size_t simplest = 0;
    int64_t replacements = -1;
  };

  size_t entry_for(const Polynomial& polynomial);
  size_t entry_of(Size size);
  Size size_for(const Polynomial& polynomial);
  Size add_atom(Atom atom, int64_t example);
  bool guard(Guard::Relation relation, Size a, Size b, bool holds);
  void learn_zero(const Polynomial& zero);

  std::deque<Atom> atoms_;
  std::vector<int64_t> examples_;
  std::map<std::pair<std::string, std::vector<size_t>>, Size> computed_;
  std::deque<Entry> entries_;
  std::map<std::vector<int64_t>, size_t> by_code_;
  std::map<int64_t, size_t> by_number_;
  std::vector<Guard> guards_;
  std::set<std::array<size_t, 3>> guarded_;
  bool learns_ = true;
  int64_t replacements_ = 0;
  // Known to be 0, though no atom could be replaced for that.
  std::set<size_t> zeros_;
};

}  // namespace foveal
