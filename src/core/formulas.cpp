#include "core/formulas.hpp"

namespace foveal {

namespace {

void mark_atoms(Symbols& symbols, Size size, std::vector<bool>& is_needed) {
  if (size.is_number()) return;
  const std::span code = symbols.code_of(size);
  for (size_t at = 1; at < code.size(); at += 2 + code[at + 1]) {
    for (const int64_t atom : code.subspan(at + 2, code[at + 1])) is_needed[atom] = true;
  }
}

}  // namespace

Formulas::Index Formulas::Builder::add_as_it_is(Size size) {
  const Index next = sizes_.rank();
  const Index index = size.is_number()
                          ? of_numbers_.emplace(size.example(), next).first->second
                          : of_expressions_.emplace(&symbols_.code_of(size), next).first->second;
  if (index == next) sizes_.push_back(size);
  return index;
}

Formulas::Index Formulas::Builder::add(Size size) {
  return add_as_it_is(symbols_.simplified(size));
}

std::vector<Formulas::Index> Formulas::Builder::add(const Sizes& sizes) {
  std::vector<Index> indices;
  indices.reserve(sizes.size());
  for (const Size size : sizes) indices.push_back(add(size));
  return indices;
}

Formulas Formulas::Builder::finish() {
  Formulas formulas;
  for (const auto& [relation, a, b, holds] : symbols_.take_guards()) {
    formulas.guards_.push_back({relation, add_as_it_is(a), add_as_it_is(b), holds});
  }
  const std::deque<Symbols::Atom>& atoms = symbols_.atoms();
  std::vector<bool> is_needed(atoms.size());
  for (const Size size : sizes_) mark_atoms(symbols_, size, is_needed);
  for (size_t i = atoms.size(); i-- > 0;) {
    if (!is_needed[i]) continue;
    for (const Size operand : atoms[i].operands) mark_atoms(symbols_, operand, is_needed);
  }

  const auto encode = [&](const Sizes& sizes) {
    for (const Size size : sizes) {
      if (size.is_number()) {
        Polynomial(size.example()).encode(formulas.code_);
        continue;
      }
      const std::vector<int64_t>& code = symbols_.code_of(size);
      formulas.code_.insert(formulas.code_.end(), code.begin(), code.end());
    }
  };
  for (int i = 0, variables = 0; i < std::ssize(atoms); ++i) {
    const int count = atoms[i].function ? atoms[i].operands.rank() : variables++;
    if (!is_needed[i]) continue;
    formulas.atoms_.push_back({i, atoms[i].function, count});
    encode(atoms[i].operands);
  }
  encode(sizes_);
  formulas.value_count_ = sizes_.size();
  return formulas;
}

std::optional<std::vector<int64_t>> Formulas::evaluate(std::span<const int64_t> variables) const {
  std::vector<int64_t> atoms(atoms_.empty() ? 0 : atoms_.back().place + 1);
  std::vector<int64_t> values;
  values.reserve(value_count_);
  const int64_t* code = code_.data();
  const auto evaluate_next = [&](size_t count) {
    values.resize(count);
    for (int64_t& value : values) value = Polynomial::evaluate(code, atoms);
    return std::span<const int64_t>(values);
  };
  try {
    for (const auto& [place, function, count] : atoms_) {
      atoms[place] = function ? function(evaluate_next(count)) : variables[count];
    }
  } catch (const Error&) {
    // An operator has refused its inputs' sizes.
    return std::nullopt;
  }
  evaluate_next(value_count_);
  for (const auto& [relation, a, b, holds] : guards_) {
    const bool is_equality = relation == Symbols::Guard::equal;
    if ((is_equality ? values[a] == values[b] : values[a] < values[b]) != holds) {
      return std::nullopt;
    }
  }
  return values;
}

std::vector<int64_t> values_at(std::span<const Formulas::Index> indices,
                               std::span<const int64_t> values) {
  std::vector<int64_t> picked(indices.size());
  for (size_t i = 0; i < picked.size(); ++i) picked[i] = values[indices[i]];
  return picked;
}

Dims dims_at(std::span<const Formulas::Index> indices, std::span<const int64_t> values) {
  Dims dims = Dims::filled(static_cast<int>(indices.size()), 0);
  for (int axis = 0; axis < dims.size(); ++axis) dims[axis] = values[indices[axis]];
  return dims;
}

}  // namespace foveal
