#pragma once

// Bytes that are equal only for equal values, for finding nodes that do the same.

#include <optional>
#include <ranges>
#include <string>

#include "foveal/op.hpp"

namespace foveal::ops {

// Converts to a member of any type.
struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, class... Members>
constexpr bool has_more_members_than(const std::tuple<Members...>* /*listed*/) {
  return requires { T{std::declval<Members>()..., AnyMember()}; };
}

class Key {
 public:
  template <class... Values>
  explicit Key(const Values&... values) {
    bytes_.reserve(usual_size);
    add(values...);
  }

  template <class... Values>
  void add(const Values&... values) {
    (append(values), ...);
  }
  const std::string& bytes() const { return bytes_; }

 private:
  static constexpr size_t usual_size = 120;

  void append(const Op& op);
  void append(const Quantization& quantization);
  void append(const TensorInfo& info);
  // By its address, so it must outlive the key.
  void append(const Tensor& tensor);
  void append(const Size2D& size) { add(size.height, size.width); }
  // Without its padding.
  void append(long double number) {
    const auto high = static_cast<double>(number);
    add(high, static_cast<double>(number - high));
  }
  template <class T>
  void append(const std::optional<T>& value) {
    add(value.has_value(), value.value_or(T()));
  }
  template <class A, class B>
  void append(const std::pair<A, B>& pair) {
    add(pair.first, pair.second);
  }

  template <class T>
  void append(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): it may be a pointer.
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T));
    } else if constexpr (std::ranges::range<T>) {
      add(std::ranges::distance(value));
      for (const auto& item : value) add(item);
    } else if constexpr (!std::is_empty_v<T>) {
      static_assert(!has_more_members_than<T>(static_cast<decltype(value.options())*>(nullptr)),
                    "FOVEAL_OPTIONS must list every member");
      std::apply([&](const auto&... options) { add(options...); }, value.options());
    }
  }

  std::string bytes_;
};

}  // namespace foveal::ops
