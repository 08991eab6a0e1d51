#pragma once

// What follows from a struct of options and its FOVEAL_OPTIONS.

#include "foveal/reflection.hpp"
#include "ops/key.hpp"
#include "ops/words.hpp"

namespace foveal::ops {

struct Description {
  std::string_view name;
  void (*add_to)(Key&, const Op&);
  // These two are null for an operator that users cannot spell by its options alone.
  Op (*make)() = nullptr;
  Op (*edit)(const Op&, OptionEditor) = nullptr;
};

// Removes the first name from a list with commas, and returns it.
std::string_view take_name(std::string_view& names);

template <class Options>
void edit_members(Options& options, OptionEditor edit);

template <class Enum>
void edit_word(std::string_view name, std::optional<Enum>& value, bool is_optional,
               OptionEditor edit) {
  WordOption word{words_of<Enum>, is_optional};
  if (value) word.index = static_cast<int>(*value);
  edit(name, &word);
  value = word.index ? std::optional(static_cast<Enum>(*word.index)) : std::nullopt;
}

template <class T>
void edit_member(std::string_view name, T& member, OptionEditor edit) {
  if constexpr (std::is_convertible_v<T*, OptionPointer>) {
    edit(name, &member);
  } else if constexpr (std::is_enum_v<T>) {
    std::optional<T> value = member;
    edit_word(name, value, false, edit);
    member = value.value_or(member);
  } else if constexpr (requires { member.has_value(); }) {
    edit_word(name, member, true, edit);
  } else {
    edit_members(member, edit);
  }
}

template <class Options>
void edit_members(Options& options, OptionEditor edit) {
  if constexpr (!std::is_empty_v<Options>) {
    std::string_view names = Options::option_names;
    std::apply([&](auto&... members) { (edit_member(take_name(names), members, edit), ...); },
               options.options());
  }
}

// For an operator that only the library makes, or that wraps another.
template <OpOptions Options>
inline constexpr Description internal = {
    Options::name, [](Key& key, const Op& op) { key.add(*op.as<Options>()); }};

template <OpOptions Options>
inline constexpr Description described = {Options::name, internal<Options>.add_to,
                                          []() -> Op { return Options{}; },
                                          [](const Op& op, OptionEditor edit) -> Op {
                                            Options options = *op.as<Options>();
                                            edit_members(options, edit);
                                            return options;
                                          }};

}  // namespace foveal::ops
