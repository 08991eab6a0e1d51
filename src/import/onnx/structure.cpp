// Operators that own subgraphs.

#include "import/onnx/outline.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

Slots if_else(Outline& node) {
  expect(node.inputs().size() == 1 && node[0] != graph::no_slot, "number of inputs", 1,
         node.inputs().size());
  return node.branch(node[0], [&](bool holds) {
    Slots outputs = node.take(node.subgraph(holds ? "then_branch" : "else_branch"), {});
    expect(outputs.size() == node.output_count(), "number of a branch's outputs",
           node.output_count(), outputs.size());
    return outputs;
  });
}

// The lists of no entries like these.
std::vector<TensorInfo> empty_lists_of(std::span<const ValueProto> entries, int list_axes = 1) {
  std::vector<TensorInfo> lists;
  for (const ValueProto& entry : entries) {
    Shape shape(entry.dims.value_or(std::vector<int64_t>()));
    std::replace(shape.begin(), shape.end(), any_size, int64_t{0});
    for (int i = 0; i < list_axes; ++i) shape.insert(0, 0);
    lists.emplace_back(data_type(entry.type).value_or(DataType::f32), shape);
  }
  return lists;
}

Slots loop(Outline& node) {
  const GraphProto& body = node.subgraph("body");
  const size_t count = node.inputs().size();
  if (count < 2 || body.inputs.size() != count || body.outputs.size() + 1 < count) {
    invalid("the body's inputs and outputs do not match the loop's");
  }
  return node.loop(
      node.inputs(), [&](const Slots& given) { return node.take(body, given); },
      empty_lists_of(std::span(body.outputs).subspan(count - 1)));
}

std::vector<graph::ScanAxis> scan_axes(const Outline& node, std::string_view axes_name,
                                       std::string_view directions_name, size_t count) {
  const auto listed = [&](std::string_view name) {
    std::vector<int64_t> given = node.has(name) ? node.integers(name) : std::vector<int64_t>(count);
    expect(given.size() == count, name, fmt::format("{} values", count), given.size());
    return given;
  };
  const std::vector<int64_t> directions = listed(directions_name);
  std::vector<graph::ScanAxis> axes;
  for (const int64_t axis : listed(axes_name)) {
    expect(std::abs(axis / 2) <= max_rank, "axes", "an axis", axis);
    axes.push_back({static_cast<int>(axis), directions[axes.size()] != 0});
  }
  return axes;
}

// From a sequence and its length, if it has one.
Terms first_entries(Call& call) {
  if (!call[1].present()) return {call[0]};
  const Sizes length = call.sizes_in(1);
  expect(length.size() == 1 && length[0] >= 0 && length[0] <= call[0].size(0), "sequence_lens",
         fmt::format("0 to {}", call[0].size(0)), length);
  return {call[0].slice(0, 0, length[0])};
}

// A list, with zeros up to the length of a sequence.
Terms filled_up(Call& call) {
  Sizes amounts(2 * size_t(call[0].rank()));
  amounts.at(1) = call[1].size(0) - call[0].size(0);
  return {call[0].pad(amounts)};
}

// In opset 8 all has a batch axis, and the first input is the lengths of the batch's sequences.
Slots scan_batch(Outline& node, const GraphProto& body, size_t states) {
  const size_t count = body.inputs.size();
  const bool has_lengths = node[0] != graph::no_slot;
  Slots inputs(node.inputs().begin() + 1, node.inputs().end());
  if (has_lengths) inputs.push_back(node[0]);
  const std::span entries = std::span(body.outputs).subspan(states);
  const auto scan_one = [&](const Slots& given) {
    Slots own(given.begin(), given.begin() + static_cast<int64_t>(count));
    for (size_t i = states; i < count; ++i) {
      own[i] = node.step(first_entries, {own[i], has_lengths ? given.back() : graph::no_slot})[0];
    }
    Slots results = node.scan(
        own, scan_axes(node, "", "directions", count - states),
        [&](const Slots& values) { return node.take(body, values); }, empty_lists_of(entries));
    for (size_t i = states; i < results.size(); ++i) {
      results[i] = node.step(filled_up, {results[i], given[states]})[0];
    }
    return results;
  };
  std::vector<TensorInfo> empty = empty_lists_of(std::span(body.outputs).first(states));
  for (const TensorInfo& list : empty_lists_of(entries, 2)) empty.push_back(list);
  return node.scan(inputs, std::vector<graph::ScanAxis>(inputs.size()), scan_one, empty);
}

Slots scan(Outline& node) {
  const GraphProto& body = node.subgraph("body");
  const bool has_batch = node.opset() < 9;
  const int64_t count = std::ssize(node.inputs()) - (has_batch ? 1 : 0);
  const int64_t scanned = node.integer("num_scan_inputs", 0);
  if (scanned < 1 || scanned > count || std::ssize(body.inputs) != count ||
      std::ssize(body.outputs) + scanned < count) {
    invalid("the body's inputs and outputs do not match the scan's");
  }
  const size_t states = count - scanned;
  if (has_batch) return scan_batch(node, body, states);
  const std::vector<graph::ScanAxis> to =
      scan_axes(node, "scan_output_axes", "scan_output_directions", body.outputs.size() - states);
  Slots results = node.scan(
      node.inputs(), scan_axes(node, "scan_input_axes", "scan_input_directions", scanned),
      [&](const Slots& values) { return node.take(body, values); },
      empty_lists_of(std::span(body.outputs).subspan(states)));
  for (size_t i = 0; i < to.size(); ++i) {
    results[states + i] = node.expand(graph::scan_result(to[i]), {results[states + i]})[0];
  }
  return results;
}

}  // namespace

Converters structure_converters() {
  return {outlined("If", if_else, "then_branch else_branch"), outlined("Loop", loop, "body"),
          outlined("Scan", scan,
                   "body directions num_scan_inputs scan_input_axes scan_input_directions "
                   "scan_output_axes scan_output_directions")};
}

}  // namespace foveal::onnx
