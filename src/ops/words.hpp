#pragma once

// The names of an enumeration's values, which begin at 0 and have no gaps. Until C++ can reflect on
// them, they are read from the compiler's name for a function.

#include <array>
#include <string_view>
#include <utility>

namespace foveal::ops {

template <auto Value>
constexpr const char* signature_with() {
  return __PRETTY_FUNCTION__;
}

// That ends in "= foveal::Layout::nhwc]", or for no value's number in "= (foveal::Layout)2]".
template <auto Value>
constexpr std::string_view word_of() {
  std::string_view text = signature_with<Value>();
  text = text.substr(text.rfind("= ") + 2);
  text.remove_suffix(1);
  return text[0] == '(' ? "" : text.substr(text.rfind(':') + 1);
}

template <class Enum, int... Known>
constexpr auto words_from(std::integer_sequence<int, Known...> /*known*/) {
  constexpr int next = sizeof...(Known);
  if constexpr (word_of<static_cast<Enum>(next)>().empty()) {
    return std::array{word_of<static_cast<Enum>(Known)>()...};
  } else {
    return words_from<Enum>(std::make_integer_sequence<int, next + 1>());
  }
}

// GCC would export these from the shared library, in spite of -fvisibility=hidden.
template <class Enum>
[[gnu::visibility("hidden")]] inline constexpr auto words_of =
    words_from<Enum>(std::integer_sequence<int>());

}  // namespace foveal::ops
