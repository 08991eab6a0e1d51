#pragma once

// What every C function does at the boundary: it checks pointers, turns an exception into a status,
// and writes its results only once it knows whether it has succeeded.

#include <functional>
#include <span>
#include <tuple>
#include <vector>

#include "core/errors.hpp"
#include "foveal/foveal.h"

namespace foveal::c {

// Inside a handler: keeps the exception's message for this thread, and returns its kind.
foveal_status current_failure() noexcept;

[[noreturn]] void refuse_null(std::string_view argument);

template <class T>
T& required(T* pointer, std::string_view argument) {
  if (pointer == nullptr) refuse_null(argument);
  return *pointer;
}

inline std::string_view required_text(const char* text, std::string_view argument) {
  return &required(text, argument);
}

// No array is longer, in bytes. Such a count is a negative number, or was never set.
inline constexpr size_t max_array_bytes = size_t{1} << 48;

// An empty one may be null.
template <class T>
std::span<T> required_array(T* first, size_t count, std::string_view argument) {
  if (count == 0) return {};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may be handles.
  expect(count <= max_array_bytes / sizeof(T), argument, "a count that fits in memory", count);
  return {&required(first, argument), count};
}

template <class Work>
foveal_status guarded(const Work& work) noexcept {
  try {
    work();
    return FOVEAL_OK;
  } catch (...) {
    return current_failure();
  }
}

// A function's results, of which the caller may skip any.
template <class... T>
class Results {
 public:
  explicit Results(T*... targets) : targets_(targets...) {}

  // `work` returns their values, as a tuple if there are several.
  template <class Work>
  foveal_status from(const Work& work) const noexcept {
    constexpr std::index_sequence_for<T...> all;
    const foveal_status status = guarded([&] { store(std::tuple<T...>(work()), all); });
    if (status != FOVEAL_OK) store({}, all);
    return status;
  }

 private:
  template <size_t... I>
  void store(const std::tuple<T...>& values, std::index_sequence<I...> /*all*/) const {
    ((std::get<I>(targets_) != nullptr ? void(*std::get<I>(targets_) = std::get<I>(values))
                                       : void()),
     ...);
  }

  std::tuple<T*...> targets_;
};

// Gives the caller a new handle, from what `make` returns.
template <class Handle, class Make>
foveal_status create(Handle** result, const Make& make) {
  return Results(result).from([&] {
    required(result, "result");
    return new Handle(make());
  });
}

// Strings, as the array that C takes.
class StringList {
 public:
  template <class Strings>
  explicit StringList(const Strings& strings) : strings_(strings.begin(), strings.end()) {
    for (const std::string& text : strings_) pointers_.push_back(text.c_str());
  }
  // A copy would point into the original.
  StringList(StringList&&) = default;

  const char* const* data() const { return pointers_.data(); }
  size_t size() const { return pointers_.size(); }
  const std::vector<std::string>& strings() const { return strings_; }
  std::tuple<const char* const*, size_t> listed() const { return {data(), size()}; }

 private:
  std::vector<std::string> strings_;
  std::vector<const char*> pointers_;
};

// Of one member of each item.
template <class Items, class Member>
StringList list_of(const Items& items, const Member& member) {
  std::vector<std::string_view> strings;
  for (const auto& item : items) strings.emplace_back(std::invoke(member, item));
  return StringList(strings);
}

}  // namespace foveal::c
