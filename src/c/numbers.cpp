#include "c/numbers.hpp"

namespace foveal::c {

namespace {

using Given = std::span<const Number>;

// How a type lies in a flat list: its kind, reading it, and appending it. A type with a fixed
// count of numbers has that as its `width`.
template <class T>
struct Flat;

template <class T>
constexpr foveal_option_kind list_kind =
    Flat<T>::kind == FOVEAL_OPTION_REAL || Flat<T>::kind == FOVEAL_OPTION_REALS
        ? FOVEAL_OPTION_REALS
        : FOVEAL_OPTION_INTS;

template <class T>
requires std::is_arithmetic_v<T>
struct Flat<T> {
  static constexpr foveal_option_kind kind = std::is_same_v<T, bool> ? FOVEAL_OPTION_BOOL
                                             : std::is_integral_v<T> ? FOVEAL_OPTION_INT
                                                                     : FOVEAL_OPTION_REAL;
  static constexpr size_t width = 1;
  static T read(Given given) {
    if (given.size() != 1) invalid("expected one number, got {}", given.size());
    return narrowed<T>(given[0]);
  }
  static void append(T value, Numbers& numbers) { numbers.push_back(value); }
};

template <>
struct Flat<DataType> {
  static constexpr foveal_option_kind kind = FOVEAL_OPTION_TYPE;
  static DataType read(Given given) { return data_type_from(Flat<foveal_type>::read(given)); }
  static void append(DataType type, Numbers& numbers) { numbers.push_back(type_number(type)); }
};

template <class T, size_t Size>
struct Flat<std::array<T, Size>> {
  static constexpr foveal_option_kind kind = list_kind<T>;
  static constexpr size_t width = Size;
  static std::array<T, Size> read(Given given) {
    if (given.size() != 1 && given.size() != Size) {
      invalid("expected {} numbers, or one for all, got {}", Size, given.size());
    }
    std::array<T, Size> items{};
    for (size_t i = 0; i < Size; ++i) items[i] = narrowed<T>(given[i % given.size()]);
    return items;
  }
  static void append(const std::array<T, Size>& items, Numbers& numbers) {
    numbers.insert(numbers.end(), items.begin(), items.end());
  }
};

template <class Pair, class T>
struct FlatPair : Flat<std::array<T, 2>> {
  using Both = Flat<std::array<T, 2>>;
  static Pair read(Given given) {
    const auto [first, second] = Both::read(given);
    return {first, second};
  }
  static void append(const Pair& pair, Numbers& numbers) {
    const auto& [first, second] = pair;
    Both::append({first, second}, numbers);
  }
};

template <class T>
struct Flat<std::pair<T, T>> : FlatPair<std::pair<T, T>, T> {};
template <>
struct Flat<Size2D> : FlatPair<Size2D, int64_t> {};

template <class List, class T = typename List::value_type>
struct FlatList {
  static constexpr foveal_option_kind kind = list_kind<T>;
  static List read(Given given) {
    constexpr size_t width = Flat<T>::width;
    if (given.size() % width != 0) {
      invalid("expected {} numbers for each entry, got {} in all", width, given.size());
    }
    List list;
    for (size_t i = 0; i < given.size(); i += width) {
      list.push_back(Flat<T>::read(given.subspan(i, width)));
    }
    return list;
  }
  static void append(const List& list, Numbers& numbers) {
    for (const T& item : list) Flat<T>::append(item, numbers);
  }
};

template <class T>
struct Flat<std::vector<T>> : FlatList<std::vector<T>> {};
template <>
struct Flat<Dims> : FlatList<Dims> {};

template <class T>
struct Flat<std::optional<T>> {
  static constexpr foveal_option_kind kind = Flat<T>::kind;
  static std::optional<T> read(Given given) {
    return given.empty() ? std::nullopt : std::optional(Flat<T>::read(given));
  }
  static void append(const std::optional<T>& value, Numbers& numbers) {
    if (value) Flat<T>::append(*value, numbers);
  }
};

// Calls `use` with the option if it is numbers, and tells whether it is.
template <class Use>
bool use_numbers(OptionPointer option, const Use& use) {
  return std::visit(
      [&]<class T>(T* value) {
        constexpr bool is_other = std::is_same_v<T, WordOption> ||
                                  std::is_same_v<T, Quantization> ||
                                  std::is_same_v<T, Activation> || std::is_same_v<T, vision::Grid>;
        if constexpr (!is_other) use(*value);
        return !is_other;
      },
      option);
}

}  // namespace

foveal_option_kind kind_of(OptionPointer option) {
  foveal_option_kind kind =
      std::holds_alternative<WordOption*>(option) ? FOVEAL_OPTION_WORD : FOVEAL_OPTION_QUANTIZATION;
  use_numbers(option, [&]<class T>(const T& /*value*/) { kind = Flat<T>::kind; });
  return kind;
}

Numbers numbers_of(OptionPointer option) {
  Numbers numbers;
  const auto append = [&]<class T>(const T& value) { Flat<T>::append(value, numbers); };
  if (!use_numbers(option, append)) refuse_kind(option);
  return numbers;
}

void set_numbers(OptionPointer option, std::span<const Number> numbers) {
  const auto read = [&]<class T>(T& value) { value = Flat<T>::read(numbers); };
  if (!use_numbers(option, read)) refuse_kind(option);
}

void refuse_kind(OptionPointer option) {
  constexpr std::array kinds = {"0 or 1",   "a foveal_type", "an integer", "integers",
                                "a number", "numbers",       "a word",     "a quantization"};
  invalid("it holds {}", kinds.at(kind_of(option) - FOVEAL_OPTION_BOOL));
}

}  // namespace foveal::c
