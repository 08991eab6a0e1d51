#pragma once

// How each type of option looks in Python. Option<T> has its annotation, reads a value, and shows
// a default as source text. A value of the wrong type throws nb::cast_error.

#include <array>

#include "foveal/io.hpp"
#include "module.hpp"

namespace foveal::python {

template <class T>
struct Option;

template <class T>
requires std::is_arithmetic_v<T>
struct Option<T> {
  static std::string annotation() {
    return std::is_same_v<T, bool> ? "bool" : std::is_integral_v<T> ? "int" : "float";
  }
  static T read(nb::handle value) {
    if constexpr (std::is_same_v<T, bool>) return static_cast<bool>(nb::bool_(value));
    if constexpr (std::is_same_v<T, long double>) {
      const bool is_whole = PyIndex_Check(value.ptr()) != 0;
      if (int64_t whole = 0; is_whole && nb::try_cast(value, whole)) return whole;
      if (uint64_t whole = 0; is_whole && nb::try_cast(value, whole)) return whole;
    }
    return nb::cast<T>(value);
  }
  static std::string show(T value) {
    // Seven digits turn 0.1f back into 0.1.
    if constexpr (std::is_floating_point_v<T>) {
      return nb::repr(nb::float_(nb::str("{:.7g}").format(value))).c_str();
    }
    return nb::repr(nb::cast(value)).c_str();
  }
};

// A single value stands for a sequence of one.
inline nb::list items_of(nb::handle value) {
  if (value.is_none()) return {};
  const bool many = PySequence_Check(value.ptr()) != 0 && PyObject_Length(value.ptr()) >= 0;
  PyErr_Clear();
  return many ? nb::list(value) : nb::list(nb::make_tuple(value));
}

template <class Sequence, class T = typename Sequence::value_type>
struct SequenceOption {
  static std::string annotation() {
    return "Sequence[" + Option<T>::annotation() + "] | " + Option<T>::annotation();
  }
  static Sequence read(nb::handle value) {
    Sequence sequence;
    for (const nb::handle item : items_of(value)) sequence.push_back(Option<T>::read(item));
    return sequence;
  }
  template <class Items>
  static std::string show(const Items& items) {
    std::string list;
    for (const T& item : items) list += Option<T>::show(item) + ", ";
    return "(" + list + ")";
  }
};

template <class T>
struct Option<std::vector<T>> : SequenceOption<std::vector<T>> {};
template <>
struct Option<Dims> : SequenceOption<Dims> {};

// A single value stands for all.
template <class T, size_t Size>
struct Option<std::array<T, Size>> : SequenceOption<std::vector<T>> {
  static std::array<T, Size> read(nb::handle value) {
    const std::vector<T> items = Option<std::vector<T>>::read(value);
    if (items.size() != 1 && items.size() != Size) throw nb::cast_error();
    std::array<T, Size> result{};
    for (size_t i = 0; i < Size; ++i) result[i] = items[i % items.size()];
    return result;
  }
};

template <class Pair, class T>
struct PairOption {
  static std::string annotation() {
    return "tuple[" + Option<T>::annotation() + ", " + Option<T>::annotation() + "] | " +
           Option<T>::annotation();
  }
  static Pair read(nb::handle value) {
    const std::array<T, 2> both = Option<std::array<T, 2>>::read(value);
    return {both[0], both[1]};
  }
  static std::string show(const Pair& pair) {
    const auto& [first, second] = pair;
    return "(" + Option<T>::show(first) + ", " + Option<T>::show(second) + ")";
  }
};

template <class T>
struct Option<std::pair<T, T>> : PairOption<std::pair<T, T>, T> {};
template <>
struct Option<Size2D> : PairOption<Size2D, int64_t> {};

template <class T>
struct Option<std::optional<T>> {
  static std::string annotation() { return Option<T>::annotation() + " | None"; }
  static std::optional<T> read(nb::handle value) {
    return value.is_none() ? std::nullopt : std::optional(Option<T>::read(value));
  }
  static std::string show(const std::optional<T>& value) {
    return value ? Option<T>::show(*value) : "None";
  }
};

template <>
struct Option<Quantization> {
  static std::string annotation() { return "Quantization | None"; }
  static Quantization read(nb::handle value) {
    return value.is_none() ? Quantization() : nb::cast<Quantization>(value);
  }
  static std::string show(const Quantization& /*empty*/) { return "None"; }
};

template <>
struct Option<DataType> {
  static std::string annotation() { return "DTypeLike | None"; }
  static DataType read(nb::handle value);
  static std::string show(DataType type) {
    return type == DataType::none ? "None" : "'" + std::string(dtype_name(type)) + "'";
  }
};

template <>
struct Option<vision::Grid> {
  static std::string annotation() { return "ArrayLike | None"; }
  static vision::Grid read(nb::handle value);
  static std::string show(const vision::Grid& /*empty*/) { return "None"; }
};

// A name, or a name with alpha and beta.
template <>
struct Option<Activation> {
  static std::string annotation() {
    return "str | tuple[str, float] | tuple[str, float, float] | None";
  }
  static Activation read(nb::handle value);
  static std::string show(const Activation& activation) {
    return activation.kind == UnaryKind::identity
               ? "None"
               : "'" + std::string(to_string(activation.kind)) + "'";
  }
};

// The same three for any option. A value of the wrong type is refused, with the option's name.
std::string annotation_of(OptionPointer option);
void read_option(std::string_view name, nb::handle value, OptionPointer option);
std::string source_of(OptionPointer option);

// With the customary alpha and beta.
Unary usual_unary(UnaryKind kind);

}  // namespace foveal::python
