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
  expect(x.rank() == 3, "input", "3 or 4 axes", x.info());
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

Term masked(Call& call, Term scores, int64_t past) {
  const auto keep = [&](const Term& allowed) {
    scores = allowed.apply(Select{}, {scores, scores.like(-HUGE_VAL)});
  };
  const auto count = [&](int64_t size) {
    return call.make(Range{0, static_cast<double>(size), 1, DataType::i64});
  };
  const Term keys = count(scores.size(3));
  if (Term mask = call[3]; mask.present()) {
    const bool flags = mask.type() == DataType::boolean;
    if (mask.size(-1) < scores.size(3)) {
      Pad pad{Padding(mask.rank()), PadMode::constant, flags ? 0 : -HUGE_VAL};
      pad.padding.back().second = scores.size(3) - mask.size(-1);
      mask = mask.apply(pad);
    }
    flags ? keep(mask) : void(scores = scores + mask.cast(scores.type()));
  }
  if (call[6].present()) {
    if (call.flag("is_causal")) {
      unsupported("causal Attention with nonpad_kv_seqlen is not supported");
    }
    keep(keys.apply(BinaryKind::less, call[6].reshape({-1, 1, 1, 1})));
  }
  if (call.flag("is_causal")) {
    keep(keys.apply(BinaryKind::less_equal,
                    count(scores.size(2)).unsqueeze(1) + static_cast<double>(past)));
  }
  return scores;
}

Terms attention(Call& call) {
  const Term queries = by_head(call, call[0], "q_num_heads");
  Term keys = by_head(call, call[1], "kv_num_heads");
  Term values = by_head(call, call[2], "kv_num_heads");
  if (call[4].present()) keys = ops::join_along(2, {call[4], keys});
  if (call[5].present()) values = ops::join_along(2, {call[5], values});

  const float scale = call.real("scale", 1 / std::sqrt(static_cast<float>(queries.size(3))));
  const float cap = call.real("softcap", 0);
  const Term raw = grouped_product(queries, keys, {.transpose_b = true, .alpha = scale});
  const Term capped = cap > 0 ? (raw / cap).apply(UnaryKind::tanh) * cap : raw;
  const Term scores = masked(call, capped, call[4].present() ? call[4].size(2) : 0);
  const Term weights = scores.apply(Softmax{});
  const Term result = grouped_product(weights.cast(values.type()), values, {}).cast(queries.type());

  const Terms stages = {raw, capped, scores, weights};
  const int64_t shown = call.integer("qk_matmul_output_mode", 0);
  expect(shown >= 0 && shown < 4, "qk_matmul_output_mode", "0 to 3", shown);
  return {call[0].rank() == 3 ? merge_heads(result) : result, keys, values, stages[shown]};
}

Terms rotary_embedding(Call& call) {
  const Term x = by_head(call, call[0], "num_heads");
  const int64_t turned = call.integer("rotary_embedding_dim", 0) > 0
                             ? call.integer("rotary_embedding_dim")
                             : x.size(3);
  const auto table = [&](size_t input) {
    return (call[3].present() ? call[input].apply(Gather{}, {call[3]}) : call[input]).unsqueeze(1);
  };
  const Term cosine = table(1);
  const Term sine = table(2);
  const bool interleaved = call.flag("interleaved");
  const Term real = interleaved ? x.slice(3, 0, turned, 2) : x.slice(3, 0, turned / 2);
  const Term imaginary = interleaved ? x.slice(3, 1, turned, 2) : x.slice(3, turned / 2, turned);
  const Term pairs = (real * cosine - imaginary * sine)
                         .apply(Stack{interleaved ? 4 : 3}, {real * sine + imaginary * cosine});
  const Term result = ops::join_along(
      3, {pairs.reshape({x.size(0), x.size(1), x.size(2), turned}), x.slice(3, turned, x.size(3))});
  return {call[0].rank() == 3 ? merge_heads(result) : result};
}

}  // namespace

Converters attention_converters() {
  return {
      {"Attention", attention},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace foveal::onnx
