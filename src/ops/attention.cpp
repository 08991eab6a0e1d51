#include "ops/attention.hpp"

#include <cmath>

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/softmax.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

// More than any axis has, and safe to add to a place.
constexpr int64_t max_reach = int64_t{1} << 52;

int64_t keys_after(const Attention& op) { return op.causal ? 0 : op.keys_after; }

template <class List>
List with_last(List list, const auto& size) {
  list.end()[-1] = size;
  return list;
}

Outputs infer_attention(const Attention& op, Inputs inputs) {
  const TensorInfo& q = inputs[attention_input::q];
  const TensorInfo& k = inputs[attention_input::k];
  const TensorInfo& v = inputs[attention_input::v];
  const TensorInfo& mask = inputs[attention_input::mask];
  expect_float(q, "q");
  expect_weights_for(q, k, "k");
  expect_weights_for(q, v, "v");
  expect(q.rank() >= 2 && q.shape.back() > 0, "q", "[..., queries, depth]", q);
  expect(k.rank() >= 2 && k.shape.back() == q.shape.back(), "k", "the depth of q", k);
  expect(v.rank() == k.rank() && with_last(v.shape, k.shape.back()) == k.shape, "v",
         "a row for each row of k", v);
  Shape heads = k.shape.slice(0, k.rank() - 2);
  const Shape leading = q.shape.slice(0, q.rank() - 2);
  if (!heads.empty() && !leading.empty() && heads.back() > 0 &&
      leading.back() % heads.back() == 0) {
    heads.end()[-1] = 1;
  }
  if (!broadcasts_to(heads, leading)) {
    invalid(
        "k: expected leading axes that broadcast to {}, with heads that divide the last, got {}",
        leading, k.shape);
  }
  if (mask.present() && mask.type != DataType::boolean) expect_float(mask, "mask");
  if (const Shape scores = with_last(q.shape, k.shape.end()[-2]);
      !broadcasts_to(mask.shape, scores)) {
    invalid("mask: expected a shape that broadcasts to {}, got {}", scores, mask.shape);
  }
  expect(std::isfinite(op.scale.value_or(1)), "scale", "a finite number", op.scale.value_or(1));
  expect(op.keys_before >= -1, "keys_before", "-1 or more", op.keys_before);
  expect(op.keys_after >= -1, "keys_after", "-1 or more", op.keys_after);
  expect_enum(op.empty_rows, EmptyRows::zeros_for_nan, "empty_rows");

  // Models go on to join each query's heads.
  Dims order = identity_order(q.rank());
  if (q.rank() > 3) std::swap(order.end()[-2], order.end()[-3]);
  return {packed_in_order({q.type, with_last(q.shape, v.shape.back())}, order)};
}

int64_t attention_flops(const Attention& /*op*/, Inputs inputs, const Shape& output) {
  return checked_multiply(2 * (output.product() + inputs[attention_input::q].elements()),
                          inputs[attention_input::k].shape.end()[-2]);
}

std::vector<Sizes> attention_sizes(const Attention& /*op*/, const SizedNode& node) {
  return {with_last(node.inputs[attention_input::q], node.inputs[attention_input::v].back())};
}

// The heads that share one of b's become one taller matrix.
Term grouped_product(const Term& a, const Term& b, const MatMul& op) {
  if (b.rank() < 3 || b.size(-3) == a.size(-3)) return a.apply(op, {b});
  Sizes sizes = a.sizes();
  sizes.end()[-2] = a.size(-3) / b.size(-3) * a.size(-2);
  sizes.end()[-3] = b.size(-3);
  const Term product = a.reshape(sizes).apply(op, {b});
  return product.reshape(with_last(a.sizes(), product.size(-1)));
}

Terms decompose_attention(const Attention& op, Composer& composer, const Terms& inputs) {
  return {AttentionSteps(op, composer, inputs).result.cast(inputs[attention_input::q].type())};
}

}  // namespace

float scale_of(const Attention& op, int64_t depth) {
  return op.scale.value_or(1 / std::sqrt(static_cast<float>(depth)));
}

Window visible_keys(const Attention& op, int64_t query, int64_t queries, int64_t keys) {
  const int64_t place = query + (op.queries_last ? keys - queries : 0);
  const auto reach = [](int64_t count) {
    return count < 0 ? max_reach : std::min(count, max_reach);
  };
  return {std::clamp<int64_t>(place - reach(op.keys_before), 0, keys),
          std::clamp<int64_t>(place + reach(keys_after(op)) + 1, 0, keys)};
}

Term visible_keys(const Attention& op, const Term& query_places, const Term& key_places) {
  const auto within = [&](BinaryKind order, int64_t count, double sign) {
    const double distance = sign * static_cast<double>(std::min(count, max_reach));
    return count < 0 ? Term() : key_places.apply(order, query_places + distance);
  };
  const Term late = within(BinaryKind::greater_equal, op.keys_before, -1);
  const Term early = within(BinaryKind::less_equal, keys_after(op), 1);
  if (late.present() && early.present()) return late.apply(BinaryKind::bitwise_and, early);
  return late.present() ? late : early;
}

Term score_bias(Composer& composer, const Term& mask, const Term& visible) {
  const auto hide_unless = [&](const Term& shown, const Term& bias) {
    const Term kept = bias.present() ? bias : Term(composer, Tensor::scalar(0.0f));
    return shown.apply(Select{}, {kept, kept.like(-HUGE_VAL)});
  };
  const bool is_boolean = mask.present() && mask.type() == DataType::boolean;
  const Term bias = is_boolean ? hide_unless(mask, {}) : mask.widened();
  return visible.present() ? hide_unless(visible, bias) : bias;
}

AttentionSteps::AttentionSteps(const Attention& op, Composer& composer, const Terms& inputs,
                               float cap) {
  const Term q = inputs[attention_input::q].widened();
  const Term k = inputs[attention_input::k].widened();
  products = grouped_product(q, k, {.transpose_b = true, .alpha = scale_of(op, q.pinned_size(-1))});
  scores = capped = cap > 0 ? (products / cap).apply(UnaryKind::tanh) * cap : products;

  Term visible;
  if (op.keys_before >= 0 || keys_after(op) >= 0) {
    Term places = positions(composer, q.size(-2)).unsqueeze(1);
    if (op.queries_last) places = places + places.like(k.size(-2) - q.size(-2));
    visible = visible_keys(op, places, positions(composer, k.size(-2)));
  }
  const Term bias = score_bias(composer, inputs[attention_input::mask], visible);
  const Term is_hidden =
      bias.present() ? bias.apply(BinaryKind::equal, bias.like(-HUGE_VAL)) : bias;
  // Choosing keeps out whatever a hidden key holds.
  if (bias.present()) scores = is_hidden.apply(Select{}, {bias, capped + bias});
  weights = scores.apply(Softmax{});
  if (op.empty_rows == EmptyRows::zeros_for_nan) {
    weights = weights.apply(BinaryKind::equal, weights).apply(Select{}, {weights, weights.like(0)});
  } else if (op.empty_rows == EmptyRows::zeros && bias.present() && k.size(-2) != 0) {
    const Term is_empty = bias.rank() > 0 ? is_hidden.reduce(ReduceKind::min, {-1}) : is_hidden;
    weights = is_empty.apply(Select{}, {weights.like(0), weights});
  }
  result = grouped_product(weights, inputs[attention_input::v].widened(), {});
}

Definitions attention_ops() {
  return {{.options = described<Attention>,
           .inputs = {"q", "k", "v", "mask?"},
           .infer = typed<infer_attention>,
           .flops = typed<attention_flops>,
           .decompose = typed<decompose_attention>,
           .sizes = typed<attention_sizes>,
           .computes_in_f32 = true}};
}

}  // namespace foveal::ops
