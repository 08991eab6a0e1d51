#include "c/catalogue.hpp"

#include "c/numbers.hpp"
#include "core/fork.hpp"
#include "foveal/ops/quantized.hpp"

namespace foveal::c {

namespace {

// `member` is empty, unless the option is part of an activation or a grid.
using PartEditor = FunctionRef<void(std::string_view name, std::string_view member, OptionPointer)>;

void edit_parts(std::string_view name, OptionPointer option, PartEditor edit) {
  if (Activation* const* activation = std::get_if<Activation*>(&option)) {
    const auto edit_member = [&](std::string_view member, OptionPointer part) {
      edit(name, member == "kind" ? "" : member, part);
    };
    **activation = *edit_options(**activation, edit_member).as<Activation>();
  } else if (vision::Grid* const* grid = std::get_if<vision::Grid*>(&option)) {
    edit(name, "size", &(*grid)->size);
    edit(name, "values", &(*grid)->values);
  } else {
    edit(name, "", option);
  }
}

Op edit_all_parts(const Op& op, PartEditor edit) {
  if (const auto* wrapper = op.as<Quantized>()) {
    Quantized copy = *wrapper;
    edit("quantization", "", &copy.quantization);
    edit("type", "", &copy.type);
    return copy;
  }
  return edit_options(
      op, [&](std::string_view name, OptionPointer option) { edit_parts(name, option, edit); });
}

StringList words_for(OptionPointer option) {
  std::vector<std::string_view> words;
  if (const WordOption* const* word = std::get_if<WordOption*>(&option)) {
    words.assign((*word)->words.begin(), (*word)->words.end());
    if ((*word)->is_optional) words.emplace_back();
  }
  return StringList(words);
}

Entry entry_for(const Op& op, std::span<const std::string_view> inputs) {
  std::vector<std::string> names;
  std::vector<OptionFacts> options;
  edit_all_parts(op, [&](std::string_view name, std::string_view member, OptionPointer option) {
    names.push_back(fmt::format("{}{}{}", name, member.empty() ? "" : ".", member));
    options.push_back({kind_of(option), words_for(option)});
  });
  return {op, StringList(inputs), StringList(names), std::move(options)};
}

// Sorted by name.
const std::vector<Entry>& all_entries() {
  return computed_once([] {
    std::vector<Op> all = all_operators();
    std::ranges::sort(all, {}, &Op::name);
    std::vector<Entry> entries;
    for (const Op& op : all) entries.push_back(entry_for(op, input_names(op)));
    return entries;
  });
}

std::string_view name_of(const Entry& entry) { return entry.defaults.name(); }

}  // namespace

size_t Entry::option_index(std::string_view name) const {
  const std::vector<std::string>& names = option_names.strings();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    invalid("{} has no option \"{}\"; it has {}", defaults.name(), name,
            names.empty() ? "none" : join(names));
  }
  return found - names.begin();
}

const StringList& operator_names() {
  return computed_once([] { return list_of(all_entries(), name_of); });
}

const Entry& entry_named(std::string_view name) {
  const auto found = std::ranges::lower_bound(all_entries(), name, {}, name_of);
  if (found == all_entries().end() || name_of(*found) != name) {
    invalid("there is no operator \"{}\": foveal_list_ops() names them", name);
  }
  return *found;
}

const Entry& quantized_entry() {
  return computed_once([] { return entry_for(Quantized{Unary{}}, {}); });
}

Op edit_option(const Op& op, size_t index, FunctionRef<void(OptionPointer)> edit) {
  size_t next = 0;
  return edit_all_parts(
      op, [&](std::string_view /*name*/, std::string_view /*member*/, OptionPointer option) {
        if (next++ == index) edit(option);
      });
}

}  // namespace foveal::c
