#include <cmath>

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/pad.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "foveal/ops/softmax.hpp"
#include "import/onnx/call.hpp"

namespace foveal::onnx {

namespace {

// [batch, heads, sequence, size], from that or from [batch, sequence, heads × size].
Term by_head(const Call& call, const Term& x, std::string_view heads) {
  if (x.rank() == 4) return x;
  expect(x.rank() == 3, "input", "3 or 4 axes", x.example());
  return x.reshape({x.size(0), x.size(1), call.integer(heads), -1}).transpose({0, 2, 1, 3});
}

Term merge_heads(const Term& x) {
  return x.transpose({0, 2, 1, 3}).reshape({x.size(0), x.size(2), x.size(1) * x.size(3)});
}

// Several query heads may share one head of keys and values.
Term grouped_product(const Term& a, const Term& b, const MatMul& op) {
  const Term product =
      a.reshape({a.size(0), b.size(1), -1, a.size(2), a.size(3)}).apply(op, {b.unsqueeze(2)});
  return product.reshape({a.size(0), a.size(1), a.size(2), product.size(-1)});
}

namespace attention_input {
enum : size_t { queries, keys, values, mask, past_keys, past_values, key_counts };
}

// Whether each query may see each key, by their places alone. Not present() if all may.
Term visible_keys(Call& call, Size queries, Size keys) {
  using attention_input::key_counts;
  using attention_input::past_keys;
  const auto window = [&](std::string_view name) {
    const int64_t size = call.integer(name, -1);
    expect(size >= -1, name, "-1 or more", size);
    return std::min<int64_t>(size, INT32_MAX);
  };
  const int64_t before = window("left_window_size");
  const int64_t after = call.flag("is_causal") ? 0 : window("right_window_size");
  const Term key = ops::positions(call, keys);
  Term query = ops::positions(call, queries).unsqueeze(1);
  Term visible;
  const auto require = [&](const Term& holds) {
    visible = visible.present() ? visible.apply(BinaryKind::bitwise_and, holds) : holds;
  };
  // The queries come after the cache's keys, or are the last of the keys that count.
  if (call[past_keys].present()) query = query + query.like(call[past_keys].size(2));
  if (call[key_counts].present()) {
    const Term counts = call[key_counts].reshape({-1, 1, 1, 1});
    if (!call[past_keys].present()) query = query + (counts - counts.like(queries));
    require(key.apply(BinaryKind::less, counts));
  }
  if (before >= 0) {
    require(key.apply(BinaryKind::greater_equal, query + static_cast<double>(-before)));
  }
  if (after >= 0) require(key.apply(BinaryKind::less_equal, query + static_cast<double>(after)));
  return visible;
}

// What the mask and the places add to the scores: −∞ for a hidden key. Not present() for nothing.
Term score_bias(Call& call, const Term& scores) {
  const auto hide_unless = [&](const Term& visible, const Term& bias) {
    return visible.apply(Select{},
                         {bias.present() ? bias : scores.like(0), scores.like(-HUGE_VAL)});
  };
  Term bias = call[attention_input::mask];
  if (bias.present()) {
    bias = bias.type() == DataType::boolean ? hide_unless(bias, {}) : bias.cast(scores.type());
    if (bias.size(-1) < scores.size(3)) {
      Sizes amounts(2 * size_t(bias.rank()));
      amounts.back() = scores.size(3) - bias.size(-1);
      bias = bias.pad(amounts, PadMode::constant, -HUGE_VAL);
    }
  }
  const Term visible = visible_keys(call, scores.size(2), scores.size(3));
  return visible.present() ? hide_unless(visible, bias) : bias;
}

Terms attention(Call& call) {
  namespace in = attention_input;
  const Term queries = by_head(call, call[in::queries], "q_num_heads");
  const auto with_past = [&](size_t input, size_t past) {
    const Term recent = by_head(call, call[input], "kv_num_heads");
    return call[past].present() ? ops::join_along(2, {call[past], recent}) : recent;
  };
  const Term keys = with_past(in::keys, in::past_keys);
  const Term values = with_past(in::values, in::past_values);

  const float scale = call.real("scale", 1 / std::sqrt(static_cast<float>(queries.pinned_size(3))));
  const float cap = call.real("softcap", 0);
  const Term raw =
      grouped_product(queries.widened(), keys.widened(), {.transpose_b = true, .alpha = scale});
  const Term capped = cap > 0 ? (raw / cap).apply(UnaryKind::tanh) * cap : raw;
  const Term bias = score_bias(call, capped);
  const Term is_hidden =
      bias.present() ? bias.apply(BinaryKind::equal, bias.like(-HUGE_VAL)) : bias;
  const Term mask = call[in::mask];
  const Term sums = mask.present() && mask.type() != DataType::boolean ? capped + bias : capped;
  // Choosing, not adding, keeps out whatever a hidden key holds.
  const Term scores = bias.present() ? is_hidden.apply(Select{}, {bias, sums}) : sums;
  const Term weights = scores.apply(Softmax{});
  // A query that sees no key gives zeros.
  const auto unless_blind = [&](const Term& rows) {
    if (!bias.present()) return rows;
    return is_hidden.reduce(ReduceKind::min, {-1}).apply(Select{}, {rows.like(0), rows});
  };
  const Term wide_values = values.widened();
  const Term result =
      unless_blind(grouped_product(weights.cast(wide_values.type()), wide_values, {}))
          .cast(queries.type());

  const Terms by_mode = {raw, capped, scores, unless_blind(weights)};
  const int64_t shown = call.integer("qk_matmul_output_mode", 0);
  expect(shown >= 0 && shown < 4, "qk_matmul_output_mode", "0 to 3", shown);
  return {call[in::queries].rank() == 3 ? merge_heads(result) : result, keys, values,
          by_mode[shown].cast(queries.type())};
}

Terms rotary_embedding(Call& call) {
  const Term x = by_head(call, call[0], "num_heads");
  const Size rotary_size = call.integer("rotary_embedding_dim", 0) > 0
                               ? Size(call.integer("rotary_embedding_dim"))
                               : x.size(3);
  const auto table = [&](size_t input) {
    return (call[3].present() ? call[input].apply(Gather{}, {call[3]}) : call[input]).unsqueeze(1);
  };
  const Term cosine = table(1);
  const Term sine = table(2);
  const bool interleaved = call.flag("interleaved");
  const Term real = interleaved ? x.slice(3, 0, rotary_size, 2) : x.slice(3, 0, rotary_size / 2);
  const Term imaginary =
      interleaved ? x.slice(3, 1, rotary_size, 2) : x.slice(3, rotary_size / 2, rotary_size);
  const Term pairs = (real * cosine - imaginary * sine)
                         .apply(Stack{interleaved ? 4 : 3}, {real * sine + imaginary * cosine});
  const Term result =
      ops::join_along(3, {pairs.reshape({x.size(0), x.size(1), x.size(2), rotary_size}),
                          x.slice(3, rotary_size, x.size(3))});
  return {call[0].rank() == 3 ? merge_heads(result) : result};
}

}  // namespace

Converters attention_converters() {
  return {
      {"Attention", attention,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
       "right_window_size scale softcap softmax_precision"},
      {"RotaryEmbedding", in_f32<rotary_embedding>, "interleaved num_heads rotary_embedding_dim"},
  };
}

}  // namespace foveal::onnx
