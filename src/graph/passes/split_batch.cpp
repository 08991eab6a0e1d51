#include "foveal/foveal.hpp"
#include "graph/passes/passes.hpp"
#include "ops/checks.hpp"
#include "ops/movement.hpp"

namespace foveal::graph {

namespace {

// A batch of maps above the first size leaves the last-level cache. From one image's map of the
// second size on, that costs more than fetching the weights once per image does.
constexpr int64_t min_batch_bytes = 8 << 20;
constexpr int64_t min_image_bytes = 512 << 10;

template <OpOptions... T>
bool is_any_of(const Op& op) {
  return ((op.as<T>() != nullptr) || ...);
}

template <OpOptions T>
bool has_inner_axis(const Op& op, int rank) {
  return op.as<T>() != nullptr && resolve_axis(op.as<T>()->axis, rank) != 0;
}

template <OpOptions T>
std::optional<Op> with_one_image(const Op& op) {
  T single = *op.as<T>();
  single.shape[0] = 1;
  return single;
}

// Whether input `index` is either a batch like the output, or the same for every image.
bool follows_batch(const Ir& ir, const Node& node, size_t index) {
  const ValueData& input = ir.values[node.inputs[index]];
  const TensorInfo& output = ir.values[node.outputs[0]].info;
  const bool is_parameter =
      index > 0 && (is_any_of<Deconvolution, BatchNorm, LayerNorm>(node.op) ||
                    (is_any_of<Convolution>(node.op) && index != ops::convolution_input::residual));
  if (is_parameter) return input.constant.present();
  if (is_any_of<MatMul>(node.op) && index == 1) {
    return input.constant.present() && input.info.rank() == 2;
  }
  if (input.constant.present()) {
    return input.info.rank() < output.rank() || input.info.shape[0] == 1;
  }
  return input.info.rank() > 1 && input.info.shape[0] == output.shape[0] &&
         (node.inputs.size() == 1 || input.info.rank() == output.rank());
}

// The node's operator for a single image, if it treats each image by itself.
std::optional<Op> for_one_image(const Ir& ir, const Node& node, int64_t images) {
  const Op& op = node.op;
  const TensorInfo& output = ir.values[node.outputs[0]].info;
  if (output.rank() < 2 || output.shape[0] != images || output.is_quantized()) return std::nullopt;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != no_value && !follows_batch(ir, node, i)) return std::nullopt;
  }
  const Shape& x = ir.values[node.inputs[0]].info.shape;
  const int rank = x.size();
  if (is_any_of<Reshape>(op)) return with_one_image<Reshape>(op);
  if (const auto* resize = op.as<Resize>()) {
    const bool keeps = resize->region.empty() && (resize->scales.empty() || resize->scales[0] == 1);
    return keeps ? with_one_image<Resize>(op) : std::nullopt;
  }
  const bool separate =
      is_any_of<Convolution, Deconvolution, Pooling, Unary, Binary, Select>(op) ||
      has_inner_axis<Concat>(op, rank) || has_inner_axis<Softmax>(op, rank) ||
      has_inner_axis<BatchNorm>(op, rank) || has_inner_axis<LayerNorm>(op, rank) ||
      (is_any_of<MatMul>(op) && !op.as<MatMul>()->transpose_a) ||
      (is_any_of<Reduce>(op) && !ops::axis_mask(op.as<Reduce>()->axes, rank)[0]) ||
      (is_any_of<Transpose>(op) && ops::transpose_order(*op.as<Transpose>(), rank)[0] == 0) ||
      (is_any_of<Slice>(op) && ops::slice_ranges(*op.as<Slice>(), x)[0].step == 1) ||
      (is_any_of<Pad>(op) && op.as<Pad>()->padding[0] == Padding::value_type());
  return separate ? std::optional(op) : std::nullopt;
}

// The nodes up to the last large map, as far as they go image by image.
std::vector<Node> head_nodes(const Ir& ir, int64_t images) {
  std::vector<Node> nodes;
  size_t worthwhile = 0;
  int64_t largest = 0;
  for (const Node& node : ir.nodes) {
    const std::optional<Op> single = for_one_image(ir, node, images);
    if (!single) break;
    nodes.emplace_back(node).op = *single;
    const int64_t bytes =
        std::max(ir.values[node.inputs[0]].info.bytes(), ir.values[node.outputs[0]].info.bytes());
    if (bytes / images >= min_image_bytes) worthwhile = nodes.size();
    largest = std::max(largest, bytes);
  }
  nodes.erase(nodes.begin() + static_cast<int64_t>(largest >= min_batch_bytes ? worthwhile : 0),
              nodes.end());
  return nodes;
}

// Makes a value of the head an input of the rest. A map crosses with its channels last.
void hand_over(int value, Ir& head, Ir& rest) {
  const std::string name = rest.values[value].name;
  const bool is_map = rest.values[value].info.rank() == 4;
  const Dims order =
      is_map ? channels_last_order(4) : identity_order(rest.values[value].info.rank());
  const int sent =
      head.add_value({permuted(head.values[value].info, order).dense(), {}, name + " (sent)"});
  head.nodes.push_back({Transpose{order}, {value}, {sent}, name, "transpose"});
  head.outputs.push_back({{name}, sent});
  const int received = rest.add_value(
      {permuted(rest.values[value].info, order).dense(), {}, head.values[value].name});
  rest.nodes.insert(
      rest.nodes.begin(),
      {Transpose{is_map ? Dims{0, 3, 1, 2} : order}, {received}, {value}, name, "transpose"});
  rest.inputs.push_back({{name}, received});
}

}  // namespace

std::optional<BatchSplit> split_batch(Ir& ir) {
  if (ir.nodes.empty() || ir.values[ir.nodes[0].outputs[0]].info.rank() < 2) return std::nullopt;
  const int64_t images = ir.values[ir.nodes[0].outputs[0]].info.shape[0];
  if (images < 2) return std::nullopt;
  Ir head{ir.values, head_nodes(ir, images), ir.inputs};
  if (head.nodes.size() < 2) return std::nullopt;
  ir.nodes.erase(ir.nodes.begin(), ir.nodes.begin() + std::ssize(head.nodes));

  const auto keep_one_image = [&](int value) {
    TensorInfo& info = head.values[value].info;
    if (info.rank() > 1 && info.shape[0] == images) info.shape[0] = 1;
  };
  for (const Boundary& input : head.inputs) keep_one_image(input.value);
  std::vector<bool> read_later(ir.values.size());
  for (const Boundary& output : ir.outputs) read_later[output.value] = true;
  for (const Node& node : ir.nodes) {
    for (const int input : node.inputs) {
      if (input != no_value) read_later[input] = true;
    }
  }
  for (size_t i = 0, count = head.nodes.size(); i < count; ++i) {
    for (const int output : std::vector(head.nodes[i].outputs)) {
      keep_one_image(output);
      head.values[output].name += " (one image)";
      if (read_later[output]) hand_over(output, head, ir);
    }
  }
  return BatchSplit{std::move(head), images};
}

}  // namespace foveal::graph
