// Unique, by sorting.

#include "foveal/ops/movement.hpp"
#include "foveal/ops/selection.hpp"
#include "import/onnx/composites.hpp"
#include "import/onnx/outline.hpp"

namespace foveal::onnx {

namespace {

Terms ascending(const Term& list) { return list.apply_all(TopK{0, 0, false}, {}, {list.size(0)}); }

// For each element, how many different values are below it. NaNs count as one value.
Term dense_ranks(const Term& x) {
  const Term list = flattened(x.type() == DataType::boolean ? x.cast(DataType::u8) : x);
  const Terms sorted = ascending(list);
  const Term earlier = sorted[0].slice(0, 0, -1);
  const Term ranks = earlier.apply(BinaryKind::not_equal, sorted[0].slice(0, 1, list.size(0)))
                         .apply(BinaryKind::bitwise_and, earlier.apply(BinaryKind::equal, earlier))
                         .cast(DataType::i64)
                         .pad({1, 0})
                         .apply(CumulativeSum{});
  return ranks.apply(Scatter{}, {sorted[1], ranks}).reshape(x.sizes());
}

// The same for a matrix's rows, in lexical order. Each round makes one column of two.
Term ranks_of_rows(const Term& rows) {
  Term ranks = dense_ranks(rows);
  while (ranks.size(1) > 1) {
    const Size width = (ranks.size(1) + 1) / 2 * 2;
    const Term even = ranks.pad({0, 0, 0, width - ranks.size(1)});
    ranks = dense_ranks(even.slice(1, 0, width, 2) * even.like(ranks.elements()) +
                        even.slice(1, 1, width, 2));
  }
  return flattened(ranks);
}

// The input, and the axis of its entries.
std::pair<Term, int> entries_of(const Call& call) {
  if (!call.has("axis")) return {flattened(call[0]), 0};
  return {call[0], resolve_axis(call.axis("axis"), call[0].rank())};
}

// Each group's first entry, each entry's group, and each group's size, with room for as many groups
// as entries; and the number of groups.
Terms group_entries(Call& call) {
  const auto [x, axis] = entries_of(call);
  const Size count = x.size(axis);
  const Term all = ops::positions(call, count);
  const Term zeros = all.like(0).broadcast({count});
  Dims order = identity_order(x.rank());
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Term group =
      x.elements() == 0
          ? zeros
          : ranks_of_rows(x.transpose(order).reshape({count, x.sizes().without(axis).product()}));
  Term first =
      all.like(count).broadcast({count}).apply(Scatter{0, ScatterKind::minimum}, {group, all});
  if (!call.flag("sorted", true) && count > 0) {
    const Terms by_first = ascending(first);
    first = by_first[0];
    group = zeros.apply(Scatter{}, {by_first[1], all}).apply(Gather{}, {group});
  }
  const Term sizes = zeros.apply(Scatter{0, ScatterKind::add}, {group, zeros + 1});
  return {first, group, sizes, sizes.apply(UnaryKind::sign).reduce(ReduceKind::sum, {0})};
}

// The inputs are the node's, and then the results of group_entries().
Terms take_groups(Call& call) {
  const auto [x, axis] = entries_of(call);
  const Size groups = call.sizes_in(4)[0];
  const Term first = call[1].slice(0, 0, groups);
  return {x.apply(Gather{axis}, {first}), first, call[2], call[3].slice(0, 0, groups)};
}

Slots unique(Outline& node) {
  return node.step(take_groups, joined({node[0]}, node.step(group_entries, {node[0]}, 4)), 4);
}

}  // namespace

Converters unique_converters() { return {outlined("Unique", unique, "axis sorted")}; }

}  // namespace foveal::onnx
