#pragma once

// Operators and their options by name, for bindings to other languages and for tools.

#include <array>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "foveal/executor.hpp"
#include "foveal/ops/elementwise.hpp"
#include "foveal/vision/image.hpp"

namespace foveal {

/// An option that is one of some words: an enumeration, perhaps an optional one.
struct WordOption {
  std::span<const std::string_view> words;
  bool is_optional = false;
  /// Among the words.
  std::optional<int> index = {};
};

/// Points to one option, of any type that options have.
using OptionPointer =
    std::variant<bool*, int*, int64_t*, float*, double*, long double*, DataType*, WordOption*,
                 Quantization*, Activation*, Size2D*, vision::Grid*, Dims*, Padding*,
                 std::array<int, 2>*, std::array<float, 3>*, std::array<float, 4>*,
                 std::optional<float>*, std::optional<double>*,
                 std::optional<std::pair<float, float>>*, std::vector<int32_t>*,
                 std::vector<int64_t>*, std::vector<float>*, std::vector<double>*,
                 std::vector<Size2D>*, std::vector<std::pair<float, float>>*>;

using OptionEditor = FunctionRef<void(std::string_view name, OptionPointer option)>;

/// Every operator of foveal/ops/ and foveal/vision/ but Quantized, with its default options.
FOVEAL_API const std::vector<Op>& all_operators();

/// The names of an operator's inputs. An optional one ends in '?', and one that stands for several
/// in '*'.
FOVEAL_API std::span<const std::string_view> input_names(const Op& op);

/// A copy of one of those operators, whose options `edit` has seen in order and may have changed.
/// The options of a struct within its own count as its own.
FOVEAL_API Op edit_options(const Op& op, OptionEditor edit);

}  // namespace foveal
