// Sequences and optionals, as plain tensors that a loop or a branch can carry.
//
// A sequence is a list of all its entries' elements, and a table with a row for each entry.

#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/composites.hpp"
#include "import/onnx/outline.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

// Of the table: an entry's number of elements, its rank, and its sizes.
namespace column {
enum : int { elements, rank, sizes, count = sizes + max_rank };
}

// Longer sequences are read through their tables alone.
constexpr size_t max_listed_entries = 256;

Term table_row(Call& call, Size elements, Size rank, const Sizes& sizes) {
  Sizes row = sizes.with(0, rank).with(0, elements);
  row.resize(column::count);
  return call.term(row).unsqueeze(0);
}

Sizes shape_in(const Sizes& row) {
  return row.slice(column::sizes, column::sizes + static_cast<int>(row[column::rank].pinned()));
}

Term table_column(const Term& table, int index) {
  return table.slice(1, index, index + 1).squeeze(1);
}

// The elements and the table of a sequence of these.
Terms as_sequence(Call& call, const Terms& entries) {
  Terms lists;
  Terms rows;
  for (const Term& entry : entries) {
    lists.push_back(flattened(entry));
    rows.push_back(table_row(call, entry.elements(), entry.rank(), entry.sizes()));
  }
  return {ops::join_along(0, lists), ops::join_along(0, rows)};
}

Slots parts_of(const Outline& node, int sequence) {
  const Container container = node.container(sequence);
  expect(container.is_sequence(), "input", "a sequence", "a tensor or none");
  return {sequence, container.table};
}

void expect_tensors(const Outline& node, const Slots& slots) {
  for (const int slot : slots) {
    expect(slot != graph::no_slot && !node.container(slot).is_sequence(), "entry", "a tensor",
           "a sequence or none");
  }
}

int sequence_of(Outline& node, const Slots& parts, std::optional<Slots> entries = {}) {
  if (entries && entries->size() > max_listed_entries) entries.reset();
  return node.contain(parts[0], {.table = parts[1], .entries = std::move(entries)});
}

int empty_sequence(Outline& node, DataType type) {
  const Slots parts = {node.constant(Tensor({type, {0}})),
                       node.constant(Tensor({DataType::i64, {0, column::count}}))};
  return sequence_of(node, parts, Slots());
}

Slots sequence_empty(Outline& node) {
  constexpr int onnx_f32 = 1;
  return {empty_sequence(node, required_data_type(node.integer("dtype", onnx_f32)))};
}

Slots sequence_construct(Outline& node) {
  expect_tensors(node, node.inputs());
  const auto construct = [](Call& call) { return as_sequence(call, call.inputs()); };
  return {sequence_of(node, node.step(construct, node.inputs(), 2), node.inputs())};
}

Terms length_of_table(Call& call) { return {call.term(Sizes{call[0].size(0)}).reshape({})}; }
Slots sequence_length(Outline& node) {
  return node.step(length_of_table, {parts_of(node, node[0])[1]});
}

// From 0 on. Only an insertion may be past the last entry.
Size checked_position(const Sizes& given, Size length, bool inserts = false) {
  const Size last = inserts ? length : length - 1;
  expect(given.size() == 1 && given[0] >= -length && given[0] <= last, "position",
         fmt::format("{} to {}", -length, last), given);
  return given[0] < 0 ? given[0] + length : given[0];
}

// From a table and a position, by default the last: the position as it was given, the number of
// elements before it, and its row. One that is out of range has no elements.
Terms locate(Call& call) {
  const Term table = call[0];
  const Term given =
      call[1].present() ? call[1].cast(DataType::i64).reshape({1}) : call.term(Sizes{-1});
  const Term position = given.apply(BinaryKind::less, given.like(0))
                            .apply(Select{}, {given + given.like(table.size(0)), given});
  const auto total_of_rows = [&](BinaryKind kind) {
    const Term chosen = ops::positions(call, table.size(0)).apply(kind, position).unsqueeze(1);
    return chosen.apply(Select{}, {table, table.like(0)}).apply(Reduce{ReduceKind::sum, {0}});
  };
  return {ops::join_along(0, {given, total_of_rows(BinaryKind::less).slice(0, 0, 1),
                              total_of_rows(BinaryKind::equal)})};
}

// What locate() has found.
struct Place {
  Size position;
  Size offset;
  Sizes row;

  // The inputs are a sequence's two parts, and then that.
  Place(const Call& call, bool inserts) {
    const Sizes found = call.sizes_in(2);
    position = checked_position(found.slice(0, 1), call[1].size(0), inserts);
    offset = found[1];
    row = found.slice(2, found.rank());
  }
};

Slots with_place(Outline& node, int sequence, int position) {
  const Slots parts = parts_of(node, sequence);
  return joined(parts, node.step(locate, {parts[1], position}));
}

int entry_at(Outline& node, int sequence, int position) {
  expect(position != graph::no_slot, "position", "one value", "none");
  const Container known = node.container(sequence);
  if (known.cut) return node.expand(known.cut, joined(known.cut_from, {position}))[0];
  if (known.entries) {
    const auto choose = [](Call& call) -> Terms {
      return {call[1 + checked_position(call.sizes_in(0), std::ssize(call.inputs()) - 1).pinned()]};
    };
    return node.step(choose, joined({position}, *known.entries))[0];
  }
  const auto take = [](Call& call) -> Terms {
    const Place place(call, false);
    return {call[0]
                .slice(0, place.offset, place.offset + place.row[column::elements])
                .reshape(shape_in(place.row))};
  };
  return node.step(take, with_place(node, sequence, position))[0];
}

Slots sequence_at(Outline& node) { return {entry_at(node, node[0], node[1])}; }

// `whole`, with `added` in place of the entries from `begin` to `end`.
Term spliced(const Term& whole, Size begin, Size end, const Terms& added) {
  Terms parts = added;
  parts.insert(parts.begin(), whole.slice(0, 0, begin));
  parts.push_back(whole.slice(0, end, whole.size(0)));
  return ops::join_along(0, parts);
}

int inserted(Outline& node, int sequence, int entry, int position = graph::no_slot) {
  expect_tensors(node, {entry});
  const auto insert = [](Call& call) -> Terms {
    const Terms added = as_sequence(call, {call[3]});
    const std::optional<Place> place =
        call[2].present() ? std::optional(Place(call, true)) : std::nullopt;
    // The first entry decides the type.
    if (call[1].size(0) == 0) return {added[0], added[1]};
    if (!place) {
      return {ops::join_along(0, {call[0], added[0]}), ops::join_along(0, {call[1], added[1]})};
    }
    return {spliced(call[0], place->offset, place->offset, {added[0]}),
            spliced(call[1], place->position, place->position, {added[1]})};
  };
  const bool appends = position == graph::no_slot;
  const Slots inputs = appends ? joined(parts_of(node, sequence), {graph::no_slot})
                               : with_place(node, sequence, position);
  std::optional<Slots> entries = appends ? node.container(sequence).entries : std::nullopt;
  if (entries) entries->push_back(entry);
  return sequence_of(node, node.step(insert, joined(inputs, {entry}), 2), entries);
}

Slots sequence_insert(Outline& node) { return {inserted(node, node[0], node[1], node[2])}; }

Slots sequence_erase(Outline& node) {
  const auto erase = [](Call& call) -> Terms {
    const Place place(call, false);
    return {spliced(call[0], place.offset, place.offset + place.row[column::elements], {}),
            spliced(call[1], place.position, place.position + 1, {})};
  };
  return {sequence_of(node, node.step(erase, with_place(node, node[0], node[1]), 2))};
}

// A tensor [outer, total, inner] is cut along its second axis into parts of these lengths. This is
// where each of its rows [outer, total] lies once the parts follow each other.
Term rows_in_parts(Call& call, const Term& lengths, Size outer, Size total) {
  const Term ends = lengths.apply(CumulativeSum{});
  const Term part =
      lengths.like(0)
          .broadcast({total + 1})
          .apply(Scatter{0, ScatterKind::add}, {ends, lengths.like(1).broadcast(lengths.sizes())})
          .apply(CumulativeSum{})
          .slice(0, 0, total);
  const Term start = (ends - lengths).apply(Gather{}, {part});
  return start * start.like(outer - 1) + ops::positions(call, total) +
         ops::positions(call, outer).unsqueeze(1) * lengths.apply(Gather{}, {part});
}

// The inputs of SplitToSequence.
struct Cuts {
  Term x;
  int axis;
  Size total;
  bool is_listed;
  bool drops_axis;
  // Of each part but the last, unless they are listed.
  Size length = 1;

  explicit Cuts(const Call& call)
      : x(call[0]),
        axis(resolve_axis(call.axis("axis", 0), x.rank())),
        total(x.size(axis)),
        is_listed(call[1].present() && call[1].rank() > 0),
        drops_axis(!call[1].present() && !call.flag("keepdims", true)) {
    if (call[1].present() && !is_listed) length = call.sizes_in(1)[0];
    expect(length > 0, "split", "a length above 0", length);
    expect(!is_listed || call[1].rank() == 1, "split", "a length or a list", "more axes");
  }

  Size count() const { return (total + length - 1) / length; }
};

Terms sum_and_least(Call& call) {
  const Term lengths =
      call[0].present() ? flattened(call[0].cast(DataType::i64)) : call.term(Sizes{1});
  return {lengths.reduce(ReduceKind::sum, {0}), lengths.reduce(ReduceKind::min, {0})};
}

// The last two inputs are from sum_and_least().
Terms cut_up(Call& call) {
  const Cuts cuts(call);
  Term lengths;
  if (cuts.is_listed) {
    const Size sum = call.sizes_in(2)[0];
    const Size least = call.sizes_in(3)[0];
    expect(least >= 0, "split", "no negative length", least);
    expect(sum == cuts.total, "split", fmt::format("a total of {}", cuts.total), sum);
    lengths = call[1].cast(DataType::i64);
  } else {
    const Term parts = ops::positions(call, cuts.count());
    lengths = (parts.like(cuts.total) - parts * parts.like(cuts.length))
                  .apply(BinaryKind::minimum, parts.like(cuts.length));
  }
  Sizes shape = cuts.x.sizes();
  const Size outer = shape.slice(0, cuts.axis).product();
  const Size inner = shape.slice(cuts.axis + 1, shape.rank()).product();
  Term elements = cuts.x;
  if (outer != 1 && shape.product() != 0) {
    const Term rows = cuts.x.reshape({outer * cuts.total, inner});
    elements =
        rows.apply(Scatter{}, {flattened(rows_in_parts(call, lengths, outer, cuts.total)), rows});
  }
  // Each row is a fixed part, and one that grows with its length.
  Sizes growth(shape.size());
  growth[cuts.axis] = cuts.drops_axis ? 0 : 1;
  shape[cuts.axis] = 0;
  if (cuts.drops_axis) shape = shape.without(cuts.axis);
  return {flattened(elements),
          table_row(call, 0, shape.rank(), shape) +
              lengths.unsqueeze(1) * table_row(call, outer * inner, 0, growth)};
}

// The last input is a position.
Terms cut_one(Call& call) {
  const Cuts cuts(call);
  if (cuts.is_listed) {
    const Sizes lengths = call.sizes_in(1);
    const int64_t position = checked_position(call.sizes_in(2), lengths.rank()).pinned();
    Size begin = 0;
    for (int64_t i = 0; i < position; ++i) begin = begin + lengths[i];
    return {cuts.x.slice(cuts.axis, begin, begin + lengths[position])};
  }
  const Size begin = checked_position(call.sizes_in(2), cuts.count()) * cuts.length;
  const Term part = cuts.x.slice(cuts.axis, begin, begin + cuts.length);
  return {cuts.drops_axis ? part.squeeze(cuts.axis) : part};
}

Slots split_to_sequence(Outline& node) {
  expect_tensors(node, {node[0]});
  const Slots inputs = {node[0], node[1]};
  const Slots parts = node.step(cut_up, joined(inputs, node.step(sum_and_least, {node[1]}, 2)), 2);
  return {node.contain(parts[0],
                       {.table = parts[1], .cut_from = inputs, .cut = node.expansion_of(cut_one)})};
}

Terms summary_of_table(Call& call) {
  expect(call[0].size(0) > 0, "input", "a sequence with an entry", "an empty one");
  const auto of_rows = [&](ReduceKind kind) { return call[0].apply(Reduce{kind, {0}}); };
  return {of_rows(ReduceKind::min), of_rows(ReduceKind::max), of_rows(ReduceKind::sum)};
}

// The inputs are a sequence's parts, and then those of summary_of_table().
Terms join_entries(Call& call) {
  Sizes shape = shape_in(call.sizes_in(2));
  Sizes largest = shape_in(call.sizes_in(3));
  const bool stacks = call.flag("new_axis");
  const int axis = resolve_axis(call.axis("axis"), shape.rank() + (stacks ? 1 : 0));
  if (!stacks && shape.rank() == largest.rank()) {
    shape[axis] = largest[axis] = call.sizes_in(4)[column::sizes + axis];
  }
  if (shape != largest) invalid("cannot join entries of the shapes {} to {}", shape, largest);
  const Size outer = shape.slice(0, axis).product();
  const Size inner = shape.slice(stacks ? axis : axis + 1, shape.rank()).product();
  if (stacks) {
    const Size count = call[1].size(0);
    return {call[0]
                .reshape({count, outer, inner})
                .transpose({1, 0, 2})
                .reshape(shape.with(axis, count))};
  }
  if (outer == 1 || shape.product() == 0) return {call[0].reshape(shape)};
  const Term places =
      rows_in_parts(call, table_column(call[1], column::sizes + axis), outer, shape[axis]);
  return {call[0].reshape({outer * shape[axis], inner}).apply(Gather{}, {places}).reshape(shape)};
}

Slots concat_from_sequence(Outline& node) {
  const Slots parts = parts_of(node, node[0]);
  const Slots entries = node.container(node[0]).entries.value_or(Slots());
  if (entries.empty()) {
    return node.step(join_entries, joined(parts, node.step(summary_of_table, {parts[1]}, 3)));
  }
  const auto join_listed = [](Call& call) -> Terms {
    Terms all = call.inputs();
    for (Term& entry : all) {
      if (call.flag("new_axis")) entry = entry.unsqueeze(call.axis("axis"));
    }
    return {ops::join_along(call.axis("axis"), all)};
  };
  return node.step(join_listed, entries);
}

Slots sequence_map(Outline& node) {
  const GraphProto& body = node.subgraph("body");
  Slots tables = {parts_of(node, node[0])[1]};
  for (const int input : node.inputs()) {
    if (node.container(input).is_sequence()) tables.push_back(node.container(input).table);
  }
  Slots inputs = {
      node.expand(graph::scan_length(std::vector<graph::ScanAxis>(tables.size())), tables)[0],
      graph::no_slot};
  for (const ValueProto& output : body.outputs) {
    inputs.push_back(empty_sequence(node, data_type(output.type).value_or(DataType::f32)));
  }
  return node.loop(inputs, [&](const Slots& given) {
    Slots entries = node.inputs();
    for (int& entry : entries) {
      if (node.container(entry).is_sequence()) entry = entry_at(node, entry, given[0]);
    }
    Slots next = {given[1]};
    for (const int result : node.take(body, entries)) {
      next.push_back(inserted(node, given[next.size() + 1], result));
    }
    return next;
  });
}

Terms first_input(Call& call) { return {call[0]}; }

Slots make_optional(Outline& node) {
  const bool is_given = node[0] != graph::no_slot;
  int value = node[0];
  if (!is_given) {
    const ValueProto& declared = node.proto("type").type;
    const DataType type = required_data_type(declared.type);
    value = declared.is_sequence ? empty_sequence(node, type) : node.constant(Tensor({type, {0}}));
  }
  return {node.contain(node.step(first_input, {value})[0],
                       {node.container(value).table, node.constant(Tensor::scalar(is_given))})};
}

Slots optional_has_element(Outline& node) {
  return {node[0] == graph::no_slot ? node.constant(Tensor::scalar(false)) : node.flag_of(node[0])};
}

Slots optional_get_element(Outline& node) {
  const auto get = [](Call& call) -> Terms {
    if (call.scalar(1) == 0) invalid("the optional has no value");
    return {call[0]};
  };
  const Container given = node.container(node[0]);
  const int value = node.step(get, {node[0], node.flag_of(node[0])})[0];
  return {given.is_sequence() ? node.contain(value, {given.table}) : value};
}

}  // namespace

Converters container_converters() {
  return {outlined("ConcatFromSequence", concat_from_sequence, "axis new_axis"),
          outlined("Optional", make_optional, "type"),
          outlined("OptionalGetElement", optional_get_element),
          outlined("OptionalHasElement", optional_has_element),
          outlined("SequenceAt", sequence_at),
          outlined("SequenceConstruct", sequence_construct),
          outlined("SequenceEmpty", sequence_empty, "dtype"),
          outlined("SequenceErase", sequence_erase),
          outlined("SequenceInsert", sequence_insert),
          outlined("SequenceLength", sequence_length),
          outlined("SequenceMap", sequence_map, "body"),
          outlined("SplitToSequence", split_to_sequence, "axis keepdims")};
}

}  // namespace foveal::onnx
