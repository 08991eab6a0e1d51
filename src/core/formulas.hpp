#pragma once

#include <unordered_map>

#include "core/symbols.hpp"

namespace foveal {

// Some of a graph's sizes and guards, in a form that any thread can evaluate quickly.
class Formulas {
 public:
  // The place of a size among the values that evaluate() gives.
  using Index = int;

  class Builder {
   public:
    explicit Builder(Symbols& symbols) : symbols_(symbols) {}

    // Sizes that are always equal get one index.
    Index add(Size size);
    std::vector<Index> add(const Sizes& sizes);
    // With the guards that have not been taken yet.
    Formulas finish();

   private:
    Index add_as_it_is(Size size);

    Symbols& symbols_;
    std::unordered_map<int64_t, Index> of_numbers_;
    // By the address of their code, of which the symbols keep one.
    std::unordered_map<const void*, Index> of_expressions_;
    Sizes sizes_;
  };

  // None if a guard fails.
  std::optional<std::vector<int64_t>> evaluate(std::span<const int64_t> variables) const;

 private:
  struct Atom {
    int place;
    // Null for a variable, whose number `count` then is.
    Size::Function function;
    int count;
  };

  struct Guard {
    Symbols::Guard::Relation relation;
    Index a;
    Index b;
    bool holds;
  };

  // Those that are needed.
  std::vector<Atom> atoms_;
  // The polynomials of the atoms' operands, and then those of the values.
  std::vector<int64_t> code_;
  size_t value_count_ = 0;
  std::vector<Guard> guards_;
};

// The values at some indices.
std::vector<int64_t> values_at(std::span<const Formulas::Index> indices,
                               std::span<const int64_t> values);
Dims dims_at(std::span<const Formulas::Index> indices, std::span<const int64_t> values);

}  // namespace foveal
