#include "import/onnx/attention.hpp"

#include <cmath>

#include "foveal/ops/movement.hpp"
#include "foveal/ops/pad.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "ops/attention.hpp"
#include "ops/fusions.hpp"

namespace foveal::onnx {

namespace {

Term heads_of(const Call& call, const Term& x, std::string_view heads) {
  return x.rank() == 4 ? x : by_head(x, call.integer(heads));
}

namespace attention_input {
enum : size_t { queries, keys, values, mask, past_keys, past_values, key_counts };
}

// The node's mask for all the keys, with whatever `op` cannot say of their places.
Term mask_for(Call& call, Attention& op, Size queries, Size keys) {
  namespace in = attention_input;
  Term mask = call[in::mask];
  if (mask.present() && mask.type() != DataType::boolean) mask = mask.cast(DataType::f32);
  if (mask.present() && mask.size(-1) < keys) {
    Sizes amounts(2 * size_t(mask.rank()));
    amounts.back() = keys - mask.size(-1);
    mask = ops::score_bias(call, mask, {}).pad(amounts, PadMode::constant, -HUGE_VAL);
  }
  // The queries come after the cache's keys, or are the last of the keys that count.
  const Term past = call[in::past_keys];
  const bool is_counted = call[in::key_counts].present();
  op.queries_last = past.present();
  if (!is_counted && (!past.present() || keys.is(past.size(2) + queries))) return mask;

  const Term key = ops::positions(call, keys);
  const Term query = ops::positions(call, queries).unsqueeze(1);
  const Term counts = is_counted ? call[in::key_counts].reshape({-1, 1, 1, 1}) : Term();
  const Term offset = past.present() ? query.like(past.size(2)) : counts - counts.like(queries);
  mask = ops::score_bias(call, mask, ops::visible_keys(op, query + offset, key));
  op = {.scale = op.scale};
  return is_counted ? ops::score_bias(call, mask, key.apply(BinaryKind::less, counts)) : mask;
}

Terms attention(Call& call) {
  namespace in = attention_input;
  const Term queries = heads_of(call, call[in::queries], "q_num_heads");
  const auto with_past = [&](size_t input, size_t past) {
    const Term recent = heads_of(call, call[input], "kv_num_heads");
    return call[past].present() ? ops::join_along(2, {call[past], recent}) : recent;
  };
  const Term keys = with_past(in::keys, in::past_keys);
  const Term values = with_past(in::values, in::past_values);
  const auto window = [&](std::string_view name) {
    const int64_t size = call.integer(name, -1);
    expect(size >= -1, name, "-1 or more", size);
    return size;
  };
  Attention op{.causal = call.flag("is_causal"),
               .keys_before = window("left_window_size"),
               .keys_after = window("right_window_size")};
  if (call.has("scale")) op.scale = call.real("scale", 1);
  const Term mask = mask_for(call, op, queries.size(2), keys.size(2));
  const auto merged = [&](const Term& result) {
    const Term typed = result.cast(queries.type());
    return call[in::queries].rank() == 3 ? merge_heads(typed) : typed;
  };

  const float cap = call.real("softcap", 0);
  const int64_t shown = call.integer("qk_matmul_output_mode", 0);
  expect(shown >= 0 && shown < 4, "qk_matmul_output_mode", "0 to 3", shown);
  if (cap <= 0 && !call.wants_output(3) && values.type() == queries.type()) {
    return {merged(queries.apply(op, {keys, values, mask})), keys, values};
  }
  const ops::AttentionSteps steps(op, call, {queries, keys, values, mask}, cap);
  const Terms by_mode = {steps.products, steps.capped, steps.scores, steps.weights};
  return {merged(steps.result), keys, values, by_mode[shown].cast(queries.type())};
}

Terms rotary_embedding(Call& call) {
  const Term x = heads_of(call, call[0], "num_heads");
  const int64_t given = call.integer("rotary_embedding_dim", 0);
  const Size size = given > 0 ? Size(given) : x.size(3);
  const auto table = [&](size_t input) {
    const Term rows = call[3].present() ? call[input].apply(Gather{}, {call[3]}) : call[input];
    expect(rows.size(-1) * 2 == size, "the caches", "an angle for each pair", rows.example());
    return rows;
  };
  const Term result = rotated(x, table(1), table(2), call.flag("interleaved"));
  return {call[0].rank() == 3 ? merge_heads(result) : result};
}

}  // namespace

Term by_head(const Term& x, int64_t heads) {
  if (x.rank() == 4) return x;
  expect(x.rank() == 3, "input", "3 or 4 axes", x.example());
  return x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).transpose({0, 2, 1, 3});
}

Term merge_heads(const Term& x) {
  return x.transpose({0, 2, 1, 3}).reshape({x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Term rotated(const Term& x, const Term& cosines, const Term& sines, bool interleaved) {
  const Size size = cosines.size(-1) * 2;
  const Term cosine = cosines.unsqueeze(1);
  const Term sine = sines.unsqueeze(1);
  Term pairs;
  if (interleaved) {
    const Term real = x.slice(3, 0, size, 2);
    const Term imaginary = x.slice(3, 1, size, 2);
    pairs = (real * cosine - imaginary * sine)
                .apply(Stack{4}, {real * sine + imaginary * cosine})
                .reshape({x.size(0), x.size(1), x.size(2), size});
  } else {
    pairs = x.slice(3, 0, size).apply(ops::Rotary{}, {cosine, sine});
  }
  return size == x.size(3) ? pairs : ops::join_along(3, {pairs, x.slice(3, size, x.size(3))});
}

Converters attention_converters() {
  return {
      {"Attention", attention,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
       "right_window_size scale softcap softmax_precision"},
      {"RotaryEmbedding", in_f32<rotary_embedding>, "interleaved num_heads rotary_embedding_dim"},
  };
}

}  // namespace foveal::onnx
