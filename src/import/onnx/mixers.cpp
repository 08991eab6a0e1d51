// The layers that language models have in place of plain attention and plain dense layers.

#include <cmath>

#include "foveal/ops/movement.hpp"
#include "import/onnx/composites.hpp"
#include "import/onnx/outline.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

void expect_sizes(const Term& x, const Sizes& sizes, std::string_view argument) {
  expect(x.sizes() == sizes, argument, sizes, x.example());
}

Terms causal_convolution(Call& call) {
  const Term x = call[0];
  const Term weights = call[1];
  const int64_t dilation = call.integer("dilation", 1);
  expect(x.rank() == 3, "input", "three axes", x.example());
  expect(weights.rank() == 3 && weights.size(2) > 0, "weight", "[channels, 1, taps]",
         weights.example());
  expect(dilation >= 1 && dilation <= INT32_MAX, "dilation", "1 or more", dilation);
  const Size length = x.size(2);
  const Size history = (weights.size(2) - 1) * dilation;
  if (call[3].present()) expect_sizes(call[3], {x.size(0), x.size(1), history}, "past_state");
  const Term all =
      call[3].present() ? ops::join_along(2, {call[3], x}) : x.pad({0, 0, 0, 0, history, 0});
  const Convolution op{
      .dilations = {dilation},
      .groups = x.pinned_size(1),
      .activation = {call.choice<UnaryKind>(
          "activation",
          {{"none", UnaryKind::identity}, {"silu", UnaryKind::silu}, {"swish", UnaryKind::silu}})}};
  return {length == 0 ? x : all.apply(op, {weights, call[2]}),
          all.slice(2, length, length + history)};
}

struct UpdateRule {
  bool decays;
  bool corrects;

  static UpdateRule of(const Attributes& node) {
    return node.choice<UpdateRule>("update_rule", {{"gated_delta", {true, true}},
                                                   {"gated", {true, false}},
                                                   {"delta", {false, true}},
                                                   {"linear", {false, false}}});
  }
};

namespace linear_input {
enum : size_t { queries, keys, values, state, decay, rate, count };
}

// In f32, with an axis for the state's heads: the state, and then the inputs of advance_state()
// with the tokens along their second axis.
Terms split_heads(Call& call) {
  namespace in = linear_input;
  const int64_t query_heads = call.integer("q_num_heads");
  const int64_t key_heads = call.integer("kv_num_heads");
  const int64_t value_heads = call.integer("v_num_heads", 0);
  const int64_t heads = value_heads != 0 ? value_heads : key_heads;
  if (std::min({query_heads, key_heads, heads}) < 1 || query_heads % key_heads != 0 ||
      heads % key_heads != 0 || (value_heads != 0 && query_heads != key_heads)) {
    invalid("{} query heads, {} key heads and {} value heads do not fit together", query_heads,
            key_heads, heads);
  }
  expect(call[in::queries].rank() == 3, "query", "three axes", call[in::queries].example());
  const Size batch = call[in::queries].size(0);
  const Size tokens = call[in::queries].size(1);
  const Size depth = call[in::queries].size(2) / query_heads;
  const Size width = call[in::values].size(-1) / heads;
  const auto shaped = [&](size_t input, std::string_view name, Size count, Size rows,
                          Size columns) {
    expect_sizes(call[input], {batch, tokens, count * rows * columns}, name);
    return call[input].cast(DataType::f32).reshape({batch, tokens, count, rows, columns});
  };
  const auto by_key_head = [&](size_t input, std::string_view name, Size rows) {
    const Term x = shaped(input, name, key_heads, rows, depth);
    return x.tile({1, 1, 1, heads / key_heads, 1}).reshape({batch, tokens, heads, rows, depth});
  };
  const UpdateRule rule = UpdateRule::of(call);
  if (call[in::decay].present() != rule.decays || call[in::rate].present() != rule.corrects) {
    invalid("decay and beta must be given where the update rule has them, and only there");
  }
  const Term keys = by_key_head(in::keys, "key", 1);
  const Term ones = keys.like(1).broadcast({1, tokens, 1, 1, 1});
  const Term decay = rule.decays ? shaped(in::decay, "decay", heads,
                                          call[in::decay].size(-1) == heads ? 1 : depth, 1)
                                       .apply(UnaryKind::exp)
                                 : ones;
  const Term rate = rule.corrects
                        ? shaped(in::rate, "beta", call[in::rate].size(-1) == 1 ? 1 : heads, 1, 1)
                        : ones;
  const Sizes state = {batch, heads, depth, width};
  if (call[in::state].present()) expect_sizes(call[in::state], state, "past_state");
  const double scale = call.real("scale", 0);
  return {call[in::state].present() ? call[in::state].cast(DataType::f32)
                                    : keys.like(0).broadcast(state),
          by_key_head(in::queries, "query", query_heads / key_heads) *
              (scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(depth.pinned()))),
          keys,
          shaped(in::values, "value", heads, 1, width),
          decay,
          rate};
}

// From the state and one token's queries, key, value, decay and rate: the next state, the token's
// result, and that state again for the list of all.
Terms advance_state(Call& call) {
  const UpdateRule rule = UpdateRule::of(call);
  const Term key = call[2];
  const Term decayed = rule.decays ? call[0] * call[4] : call[0];
  const Term update = rule.corrects ? (call[3] - matrix_product(key, decayed)) * call[5] : call[3];
  const Term state = decayed + key.transpose({0, 1, 3, 2}) * update;
  return {state, matrix_product(call[1], state), state};
}

// From the node's queries and state, and the results of the scan.
Terms merge_results(Call& call) {
  const Size batch = call[0].size(0);
  const Size tokens = call[0].size(1);
  const Term state = call[2];
  const DataType state_type = call[call[1].present() ? 1 : 0].type();
  const Size heads = std::max(call.integer("q_num_heads"), call.integer("v_num_heads", 0));
  Terms results = {call[3]
                       .reshape({tokens, batch, heads * state.size(3)})
                       .transpose({1, 0, 2})
                       .cast(call[0].type()),
                   state.cast(state_type)};
  if (call[4].present()) {
    results.push_back(
        call[4].reshape(state.sizes().with(0, tokens)).transpose({1, 0, 2, 3, 4}).cast(state_type));
  }
  return results;
}

Slots linear_attention(Outline& node) {
  const size_t outputs = node.wants_output(2) ? 3 : 2;
  const Slots inputs = node.step(split_heads, node.inputs(), linear_input::count);
  const auto advance = [&](const Slots& given) { return node.step(advance_state, given, outputs); };
  // A decoder's step needs no loop, and so stays in the trace of the layers around it.
  const auto is_single = [](Call& call) -> Terms {
    return {call.term(Tensor::scalar(call[0].size(1) == 1))};
  };
  const Slots results = node.branch(node.step(is_single, {node[0]})[0], [&](bool single) {
    if (!single) {
      return node.scan(inputs, std::vector<graph::ScanAxis>(inputs.size() - 1, {1}), advance,
                       std::vector<TensorInfo>(outputs - 1, {DataType::f32, {0}}));
    }
    const auto only_token = [](Call& call) {
      Terms all = call.inputs();
      for (Term& x : std::span(all).subspan(1)) x = x.squeeze(1);
      return all;
    };
    return advance(node.step(only_token, inputs, inputs.size()));
  });
  Slots all =
      node.step(merge_results, joined({node[0], node[linear_input::state]}, results), outputs);
  all.resize(3, graph::no_slot);
  return all;
}

// Each selection's place among those of its group, and the size of the largest group.
Terms rank_selections(Call& call) {
  const Size groups = call[1].size(0);
  const Term member = checked_offsets(call, flattened(call[2]), groups)
                          .unsqueeze(1)
                          .apply(BinaryKind::equal, ops::positions(call, groups))
                          .cast(DataType::i64);
  return {(member.apply(CumulativeSum{0, true}) * member).apply(Reduce{ReduceKind::sum, {1}}),
          member.reduce(ReduceKind::sum, {0}).reduce(ReduceKind::max, {1})};
}

// The inputs are the node's four, and then the results of rank_selections().
Terms multiply_groups(Call& call) {
  const Term x = call[0];
  const Term weights = call[1];
  const Term chosen = call[2];
  if (x.rank() != 2 || weights.rank() != 3 || chosen.rank() != 2 || chosen.size(0) != x.size(0)) {
    invalid("expected [M, K], three axes of weights and [M, S], got {}, {} and {}", x.example(),
            weights.example(), chosen.example());
  }
  const MatMul op{.transpose_b = call.flag("transB")};
  const Size groups = weights.size(0);
  const Size depth = x.size(1);
  const Sizes shape = chosen.sizes().with(2, weights.size(op.transpose_b ? 1 : 2));
  if (chosen.elements() == 0) return {x.like(0).broadcast(shape)};
  const Term bias = call[3].present() ? call[3].unsqueeze(1) : Term();
  // Few selections each get a copy of their weights. Many are dealt out to their groups instead.
  if (chosen.elements() * 2 <= groups) {
    const auto taken = [&](const Term& all) {
      return all.present() ? all.apply(Gather{}, {chosen}) : all;
    };
    return {matrix_product(x.reshape({x.size(0), 1, 1, depth}), taken(weights), op, taken(bias))
                .reshape(shape)};
  }
  const Size room = call.sizes_in(5)[0];
  const Term places = checked_offsets(call, chosen, groups, room) + call[4].reshape(chosen.sizes());
  const Term dealt =
      x.like(0)
          .broadcast({groups * room, depth})
          .apply(Scatter{}, {places, x.unsqueeze(1).broadcast(chosen.sizes().with(2, depth))});
  return {matrix_product(dealt.reshape({groups, room, depth}), weights, op, bias)
              .reshape({groups * room, shape[2]})
              .apply(Gather{}, {places})};
}

Slots grouped_matmul(Outline& node) {
  const Slots inputs = {node[0], node[1], node[2], node[3]};
  return node.step(multiply_groups, joined(inputs, node.step(rank_selections, inputs, 2)));
}

// x [B, H, L, n] times other [B, H / group, ...], whose heads each serve a group of x's.
Term product_by_heads(const Term& x, const Term& other, const MatMul& op) {
  if (x.rank() != 4 || other.rank() != 4 || other.size(1) == 0 || x.size(1) % other.size(1) != 0) {
    invalid("the heads of {} do not serve those of {}", other.example(), x.example());
  }
  const Size rows = x.size(1) / other.size(1) * x.size(2);
  const Term product = matrix_product(x.reshape({x.size(0), other.size(1), rows, x.size(3)}),
                                      other.cast(x.type()), op);
  return product.reshape({x.size(0), x.size(1), x.size(2), product.size(3)});
}

Slots flex_attention(Outline& node) {
  const auto scores = [](Call& call) -> Terms {
    const Term queries = call[0].widened();
    const double scale = call.has("scale")
                             ? call.real("scale", 1)
                             : 1 / std::sqrt(static_cast<double>(queries.pinned_size(-1)));
    const int64_t precision = call.integer("softmax_precision", 0);
    return {(product_by_heads(queries, call[1], {.transpose_b = true}) * scale)
                .cast(precision != 0 ? required_data_type(precision) : queries.type())};
  };
  const auto weights = [](Call& call) -> Terms { return {softmax_along(call[0], 3)}; };
  const auto result = [](Call& call) -> Terms {
    return {
        product_by_heads(call[0].cast(call[1].widened().type()), call[1], {}).cast(call[1].type())};
  };
  const auto modified = [&](std::string_view name, const Slots& x) {
    Slots outputs = node.has(name) ? node.take(node.subgraph(name), x) : x;
    expect(outputs.size() == 1, name, "one output", outputs.size());
    return outputs;
  };
  const Slots all = modified("score_mod", node.step(scores, {node[0], node[1]}));
  return node.step(result, joined(modified("prob_mod", node.step(weights, all)), {node[2]}));
}

}  // namespace

Converters mixer_converters() {
  return {{"CausalConvWithState", causal_convolution, "activation dilation"},
          outlined("GroupedMatMul", grouped_matmul, "transB"),
          outlined("LinearAttention", linear_attention,
                   "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads"),
          outlined("ai.onnx.preview.FlexAttention", flex_attention,
                   "prob_mod scale score_mod softmax_precision")};
}

}  // namespace foveal::onnx
