// The attention operators that ONNX Runtime's optimizer and its model builders write.

#include <cmath>

#include "foveal/ops/movement.hpp"
#include "import/onnx/attention.hpp"
#include "ops/attention.hpp"

namespace foveal::onnx {

namespace {

void refuse_inputs(const Call& call, std::initializer_list<std::pair<size_t, const char*>> inputs) {
  for (const auto& [index, name] : inputs) {
    if (call[index].present()) unsupported("the input {} is not supported", name);
  }
}

Attention scaled_as_in(const Call& call, bool causal) {
  Attention op{.causal = causal};
  if (call.real("scale", 0) != 0) op.scale = call.real("scale", 0);
  return op;
}

// Bools that broadcast to the scores. A list has each text's end, and then perhaps each one's
// start.
Term unpadded_keys(Call& call, const Term& mask, Size batch, Size keys) {
  if (mask.rank() > 1) {
    expect(mask.rank() < 4, "mask", "1 to 3 axes", mask.example());
    const Term shown = mask.apply(BinaryKind::greater, mask.like(0)).unsqueeze(1);
    return mask.rank() == 2 ? shown.unsqueeze(1) : shown;
  }
  const Term key = ops::positions(call, keys, mask.type());
  const auto part = [&](Size begin) {
    return mask.slice(0, begin, begin + batch).reshape({batch, 1, 1, 1});
  };
  const Term early = key.apply(BinaryKind::less, part(0));
  if (mask.size(0) == batch) return early;
  expect(mask.size(0) == batch * 2, "mask", "one or two numbers for each text", mask.example());
  return early.apply(BinaryKind::bitwise_and, key.apply(BinaryKind::greater_equal, part(batch)));
}

// `keys` and `values` begin with the cache. Padding lowers a score, and does not hide it.
Term padded_attention(Call& call, const Term& queries, const Term& keys, const Term& values,
                      const Term& mask, const Term& given_bias) {
  Term bias = given_bias.widened();
  if (mask.present()) {
    const Term fill = call.term(Tensor::scalar(call.real("mask_filter_value", -10000)));
    const Term padding = unpadded_keys(call, mask, queries.size(0), keys.size(2))
                             .apply(Select{}, {fill.like(0), fill});
    bias = bias.present() ? bias + padding : padding;
  }
  Attention op = scaled_as_in(call, call.flag("unidirectional"));
  op.queries_last = true;
  return merge_heads(queries.apply(op, {keys, values, bias}));
}

// From queries, keys and values side by side. The cache has the keys and then the values.
Terms packed_attention(Call& call, const Term& packed, const Term& mask, const Term& past,
                       const Term& bias) {
  for (const std::string_view name : {"do_rotary", "past_present_share_buffer"}) {
    if (call.flag(name)) unsupported("{} = 1 is not supported", name);
  }
  const Sizes widths = call.has("qkv_hidden_sizes") ? Sizes(call.dims("qkv_hidden_sizes"))
                                                    : Sizes(3, packed.size(-1) / 3);
  expect(widths.rank() == 3, "qkv_hidden_sizes", "three sizes", widths);
  Terms parts = packed.split(-1, widths);
  for (Term& part : parts) part = by_head(part, call.integer("num_heads"));
  for (int i = 0; past.present() && i < 2; ++i) {
    parts[i + 1] = ops::join_along(2, {past.slice(0, i, i + 1).squeeze(0), parts[i + 1]});
  }
  Terms results = {padded_attention(call, parts[0], parts[1], parts[2], mask, bias)};
  if (call.wants_output(1)) {
    results.push_back(ops::join_along(0, {parts[1].unsqueeze(0), parts[2].unsqueeze(0)}));
  }
  return results;
}

Terms projecting_attention(Call& call) {
  const Term product = call.convert_as("MatMul", {call[0], call[1]})[0];
  return packed_attention(call, call[2].present() ? product + call[2] : product, call[3], call[4],
                          call[5]);
}

Terms quantized_attention(Call& call) {
  const Term packed =
      call.convert_as("com.microsoft.MatMulIntegerToFloat",
                      {call[0], call[1], call[3], call[4], call[6], call[7], call[2]})[0];
  return packed_attention(call, packed, call[5], call[8], {});
}

Terms multi_head_attention(Call& call) {
  refuse_inputs(call, {{8, "past_sequence_length"}, {9, "cache_indirection"}});
  if (!call[1].present() || !call[2].present()) {
    unsupported("packed keys and values are not supported");
  }
  Size offset = 0;
  Terms parts;
  for (size_t i = 0; i < 3; ++i) {
    Term part = call[i];
    // Keys that come by head are a cache, and have their bias already.
    if (call[3].present() && part.rank() == 3) {
      part = part + call[3].slice(0, offset, offset + part.size(2));
      offset = offset + part.size(2);
    }
    part = by_head(part, call.integer("num_heads"));
    parts.push_back(i > 0 && call[5 + i].present() ? ops::join_along(2, {call[5 + i], part})
                                                   : part);
  }
  return {padded_attention(call, parts[0], parts[1], parts[2], call[4], call[5]), parts[1],
          parts[2]};
}

Term rotated_at(const Term& x, const Term& places, const Term& cosines, const Term& sines,
                bool interleaved) {
  return rotated(x.widened(), cosines.apply(Gather{}, {places}).widened(),
                 sines.apply(Gather{}, {places}).widened(), interleaved)
      .cast(x.type());
}

Terms positioned_rotary_embedding(Call& call) {
  if (call.flag("is_packed_batching")) unsupported("is_packed_batching = 1 is not supported");
  const int64_t given = call.integer("num_heads", 0);
  const Term x = by_head(call[0], given > 0 || call[0].rank() != 3
                                      ? given
                                      : (call[0].size(2) / (call[2].size(1) * 2)).pinned());
  // One number alone is the place of the first token.
  const Term places =
      call[1].rank() < 2 ? ops::positions(call, x.size(2)).unsqueeze(0) + call[1] : call[1];
  const int64_t size = call.integer("rotary_embedding_dim", 0);
  const auto table = [&](size_t input) {
    return size > 0 ? call[input].slice(1, 0, size / 2) : call[input];
  };
  const Term result = rotated_at(x, places, table(2), table(3), call.flag("interleaved"));
  return {call[0].rank() == 3 ? merge_heads(result) : result};
}

// Each text's tokens go into the cache after that text's own earlier ones, which `starts` count.
Term with_tokens(Call& call, const Term& past, const Term& recent, const Term& starts,
                 Size length) {
  const Size count = recent.size(2);
  const Term room = past.present() ? past : recent.slice(2, 0, 0);
  const Sizes sizes = {recent.size(0), recent.size(1), length, recent.size(3)};
  const Size lines = sizes[0] * sizes[1];
  const Term rows =
      (ops::positions(call, lines) * starts.like(length)).reshape({sizes[0], sizes[1], 1}) +
      (starts.unsqueeze(1) + ops::positions(call, count));
  return room.pad({0, 0, 0, 0, 0, length - room.size(2), 0, 0})
      .reshape({lines * length, sizes[3]})
      .apply(Scatter{}, {rows, recent})
      .reshape(sizes);
}

Terms group_query_attention(Call& call) {
  refuse_inputs(call, {{11, "head_sink"}, {12, "k_scale"}, {13, "v_scale"}});
  if (call.integer("smooth_softmax", 0) == 1) unsupported("smooth_softmax = 1 is not supported");
  const int64_t heads = call.integer("num_heads");
  const int64_t shared = call.integer("kv_num_heads");
  expect(shared > 0 && shared <= heads, "kv_num_heads", "1 to num_heads", shared);
  Terms parts =
      call[1].present()
          ? Terms{by_head(call[0], heads), by_head(call[1], shared), by_head(call[2], shared)}
          : by_head(call[0], heads + 2 * shared).split(1, {heads, shared, shared});
  const Size count = parts[0].size(2);
  const Sizes totals = call.sizes_in(6);
  expect(totals.rank() == 1, "total_sequence_length", "one number", totals);
  const Size length = call[3].present() ? std::max(totals[0], call[3].size(2)) : totals[0];

  // A first prompt starts at 0, however much of it is padding.
  const Term last = call[5].cast(DataType::i64).reshape({-1, 1});
  const Term starts = (last - last.like(count - 1)).apply(BinaryKind::maximum, last.like(0));
  const Term places = starts + ops::positions(call, count);
  for (int i = 0; call.flag("do_rotary") && i < 2; ++i) {
    parts[i] = rotated_at(parts[i], call[9].present() ? call[9] : places, call[7], call[8],
                          call.flag("rotary_interleaved"));
  }
  // One text without padding appends to its cache, which a state does in place.
  const bool appends = call[3].present() && parts[0].size(0) == 1 && !call[10].present() &&
                       length == call[3].size(2) + count &&
                       call.sizes_in(5).product() + 1 == length;
  const auto cache = [&](size_t past, const Term& recent) {
    return appends ? ops::join_along(2, {call[past], recent})
                   : with_tokens(call, call[past], recent, starts, length);
  };
  const Term keys = cache(3, parts[1]);
  const Term values = cache(4, parts[2]);

  const int64_t window = call.integer("local_window_size", -1);
  Attention op = scaled_as_in(call, true);
  op.queries_last = true;
  op.keys_before = window > 0 ? window - 1 : -1;
  Term mask;
  if (!appends) {
    mask = ops::visible_keys(op, places.unsqueeze(1).unsqueeze(3), ops::positions(call, length));
    op = {.scale = op.scale};
  }
  if (call[10].present()) {
    mask = ops::score_bias(call, call[10].pad({0, 0, 0, 0, 0, 0, 0, length - call[10].size(-1)}),
                           mask);
  }
  const float cap = call.real("softcap", 0);
  const Term result =
      cap > 0 ? ops::AttentionSteps(op, call, {parts[0], keys, values, mask}, cap).result
              : parts[0].apply(op, {keys, values, mask});
  return {merge_heads(result.cast(call[0].type())), keys, values};
}

}  // namespace

Converters runtime_attention_converters() {
  return {{"com.microsoft.Attention", projecting_attention,
           "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
           "rotary_embedding_dim scale unidirectional"},
          {"com.microsoft.GroupQueryAttention", group_query_attention,
           "do_rotary kv_num_heads local_window_size num_heads rotary_interleaved scale "
           "smooth_softmax softcap"},
          {"com.microsoft.MultiHeadAttention", multi_head_attention,
           "mask_filter_value num_heads scale unidirectional"},
          {"com.microsoft.QAttention", quantized_attention,
           "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional"},
          {"com.microsoft.RotaryEmbedding", positioned_rotary_embedding,
           "interleaved is_packed_batching num_heads rotary_embedding_dim scale"}};
}

}  // namespace foveal::onnx
