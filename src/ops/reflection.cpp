#include "foveal/reflection.hpp"

#include "core/fork.hpp"
#include "ops/definition.hpp"

namespace foveal {

std::string_view ops::take_name(std::string_view& names) {
  const std::string_view first = names.substr(0, names.find(','));
  names.remove_prefix(std::min(first.size() + std::string_view(", ").size(), names.size()));
  return first;
}

const std::vector<Op>& all_operators() {
  return computed_once([] {
    std::vector<Op> all;
    for (const ops::Definition& definition : ops::all_definitions()) {
      if (definition.options.make != nullptr) all.push_back(definition.options.make());
    }
    return all;
  });
}

std::span<const std::string_view> input_names(const Op& op) {
  return ops::definition_of(op).inputs;
}

Op edit_options(const Op& op, OptionEditor edit) {
  const auto edited = ops::definition_of(op).options.edit;
  if (edited == nullptr) unsupported("the options of {} cannot be edited by name", op.name());
  return edited(op, edit);
}

}  // namespace foveal
