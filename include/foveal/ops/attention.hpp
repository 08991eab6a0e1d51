#pragma once

#include <optional>

#include "foveal/operator.hpp"

namespace foveal {

/// The result for a query that sees no key. `zeros_for_nan` also gives zeros where a score is NaN
/// or +∞, as PyTorch's exported models do.
enum class EmptyRows { zeros, nan, zeros_for_nan };

/// softmax(scale × q·kᵀ + mask)·v.
///
/// Inputs: q [..., heads, queries, depth]; k [..., heads, keys, depth]; v [..., heads, keys,
/// width]; then an optional mask that broadcasts to [..., heads, queries, keys]. f32, f16 or bf16.
/// The leading axes of k and v broadcast to those of q, and neighbouring heads of q may share one
/// of theirs. A mask of floats is added to the scores. −∞ hides a key, as does false in a mask of
/// bools. The values of hidden keys must be finite.
struct Attention {
  static constexpr std::string_view name = "attention";
  /// Hides the keys after a query's own place.
  bool causal = false;
  /// The default is 1 / √depth.
  std::optional<float> scale = {};
  /// How many keys a query sees before and after its own place. −1 is all.
  int64_t keys_before = -1;
  int64_t keys_after = -1;
  /// Puts the queries at the places of the last keys, as after a cache, and not of the first.
  bool queries_last = false;
  EmptyRows empty_rows = EmptyRows::zeros;

  FOVEAL_OPTIONS(causal, scale, keys_before, keys_after, queries_last, empty_rows)
};

inline Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask = {},
                        const Attention& options = {}, const Device& device = {}) {
  return compute(options, {q, k, v, mask}, device)[0];
}

}  // namespace foveal
