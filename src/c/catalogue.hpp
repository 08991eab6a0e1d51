#pragma once

// The operators and their options under the names that C knows, from foveal/reflection.hpp.

#include "c/boundary.hpp"
#include "foveal/reflection.hpp"

namespace foveal::c {

struct OptionFacts {
  foveal_option_kind kind;
  // With "" last if the word is optional.
  StringList words;
};

// All that is the same for every op of one name.
struct Entry {
  Op defaults;
  StringList inputs;
  StringList option_names;
  // In the same order.
  std::vector<OptionFacts> options;

  // Throws if it has no such option.
  size_t option_index(std::string_view name) const;
};

const StringList& operator_names();
// Throws if there is none.
const Entry& entry_named(std::string_view name);
// Its inputs are those of the op that it wraps, and are not listed here.
const Entry& quantized_entry();

// A copy of `op`, whose option number `index` `edit` has seen and may have changed.
Op edit_option(const Op& op, size_t index, FunctionRef<void(OptionPointer)> edit);

}  // namespace foveal::c
