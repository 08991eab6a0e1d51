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
// So many workers, if each has an image, also lose more by passing small maps among them.
constexpr int many_workers = 8;
constexpr int64_t min_image_bytes_for_many = 32 << 10;

template <OpOptions... T>
bool is_any_of(const Op& op) {
  return ((op.as<T>() != nullptr) || ...);
}

template <OpOptions T>
bool has_inner_axis(const Op& op, int rank) {
  return op.as<T>() != nullptr && resolve_axis(op.as<T>()->axis, rank) != 0;
}

// Whether input `index` is either a batch like the output, or the same for every image.
bool follows_batch(const Ir& ir, const Node& node, size_t index) {
  const ValueData& input = ir.values[node.inputs[index]];
  const Sizes& output = ir.values[node.outputs[0]].sizes;
  const bool is_parameter =
      index > 0 && (is_any_of<Deconvolution, BatchNorm, LayerNorm>(node.op) ||
                    (is_any_of<Convolution>(node.op) && index != ops::convolution_input::residual));
  if (is_parameter) return input.constant.present();
  if (is_any_of<MatMul>(node.op) && index == 1) {
    return input.constant.present() && input.example.rank() == 2;
  }
  if (input.constant.present()) {
    return input.example.rank() < output.rank() || input.example.shape[0] == 1;
  }
  return input.example.rank() > 1 && input.sizes[0].is(output[0]) &&
         (node.inputs.size() == 1 || input.example.rank() == output.rank());
}

// The same node, whose first size option is the batch.
Node with_one_image(Node node) {
  Sizes options = node.size_options.empty() ? ops::definition_of(node.op).size_options.read(node.op)
                                            : node.size_options;
  options[0] = 1;
  node.op = ops::with_sizes(node.op, options.example());
  node.size_options = options;
  return node;
}

// The node for a single image, if it treats each image by itself.
std::optional<Node> for_one_image(const Ir& ir, const Node& node, Size images) {
  const Op& op = node.op;
  const ValueData& output = ir.values[node.outputs[0]];
  if (output.sizes.rank() < 2 || !output.sizes[0].is(images) || output.example.is_quantized()) {
    return std::nullopt;
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != no_value && !follows_batch(ir, node, i)) return std::nullopt;
  }
  const Shape& x = ir.values[node.inputs[0]].example.shape;
  const int rank = x.size();
  if (is_any_of<Reshape>(op)) return with_one_image(node);
  if (const auto* resize = op.as<Resize>()) {
    const bool keeps =
        resize->region.empty() && (resize->scales.empty() || resize->scales[0] == 1) &&
        (resize->scales.empty() || node.size_options.empty() || node.size_options[rank].known());
    return keeps ? std::optional(with_one_image(node)) : std::nullopt;
  }
  if (is_any_of<Slice, Pad>(op) && !node.size_options.empty()) return std::nullopt;
  const bool separate =
      is_any_of<Convolution, Deconvolution, Pooling, Unary, Binary, Select>(op) ||
      has_inner_axis<Concat>(op, rank) || has_inner_axis<Softmax>(op, rank) ||
      has_inner_axis<BatchNorm>(op, rank) || has_inner_axis<LayerNorm>(op, rank) ||
      (is_any_of<MatMul>(op) && !op.as<MatMul>()->transpose_a) ||
      (is_any_of<Reduce>(op) && !ops::axis_mask(op.as<Reduce>()->axes, rank)[0]) ||
      (is_any_of<Transpose>(op) && ops::transpose_order(*op.as<Transpose>(), rank)[0] == 0) ||
      (is_any_of<Slice>(op) && ops::slice_ranges(*op.as<Slice>(), x)[0].step == 1) ||
      (is_any_of<Pad>(op) && op.as<Pad>()->padding[0] == Padding::value_type());
  return separate ? std::optional(node) : std::nullopt;
}

// The nodes up to the last large map, as far as they go image by image.
std::vector<Node> head_nodes(const Ir& ir, Size images, int workers) {
  const auto image_bytes = [&](int value) {
    const ValueData& data = ir.values[value];
    return data.sizes.without(0).product() * size_of(data.example.type);
  };
  std::vector<Node> nodes;
  std::vector<Size> bytes;
  Size largest = 0;
  for (const Node& node : ir.nodes) {
    std::optional<Node> single = for_one_image(ir, node, images);
    if (!single) break;
    nodes.push_back(std::move(*single));
    const bool has_batch = !ir.values[node.inputs[0]].constant.present();
    bytes.push_back(
        greater(has_batch ? image_bytes(node.inputs[0]) : 0, image_bytes(node.outputs[0])));
    largest = greater(largest, bytes.back());
  }
  if (largest * images < min_batch_bytes) return {};
  const int64_t least =
      workers >= many_workers && images >= workers ? min_image_bytes_for_many : min_image_bytes;
  while (!nodes.empty() && bytes[nodes.size() - 1] < least) nodes.pop_back();
  return nodes;
}

int add_permuted(Ir& ir, int value, const Dims& order, const std::string& name) {
  const ValueData& data = ir.values[value];
  Sizes sizes;
  for (const int64_t axis : order) sizes.push_back(data.sizes[axis]);
  return ir.add_value({permuted(data.example, order).dense(), sizes, {}, name});
}

// Makes a value of the head an input of the rest. A map crosses with its channels last.
void hand_over(int value, Ir& head, Ir& rest) {
  const std::string name = rest.values[value].name;
  const bool is_map = rest.values[value].example.rank() == 4;
  const Dims order =
      is_map ? channels_last_order(4) : identity_order(rest.values[value].example.rank());
  const int sent = add_permuted(head, value, order, name + " (sent)");
  head.nodes.push_back({Transpose{order}, {value}, {sent}, name, "transpose"});
  head.outputs.push_back({{name}, sent});
  const int received = add_permuted(rest, value, order, head.values[value].name);
  rest.nodes.insert(
      rest.nodes.begin(),
      {Transpose{is_map ? Dims{0, 3, 1, 2} : order}, {received}, {value}, name, "transpose"});
  rest.inputs.push_back({{name}, received});
}

}  // namespace

std::optional<BatchSplit> split_batch(Ir& ir, int workers) {
  if (ir.nodes.empty() || ir.values[ir.nodes[0].outputs[0]].example.rank() < 2) return std::nullopt;
  const Size images = ir.values[ir.nodes[0].outputs[0]].sizes[0];
  if (images < 2) return std::nullopt;
  Ir head{ir.values, head_nodes(ir, images, workers), ir.inputs, {}, ir.symbols};
  if (head.nodes.size() < 2) return std::nullopt;
  ir.nodes.erase(ir.nodes.begin(), ir.nodes.begin() + std::ssize(head.nodes));

  const auto keep_one_image = [&](int value) {
    ValueData& data = head.values[value];
    if (data.sizes.rank() < 2 || !data.sizes[0].is(images)) return false;
    data.sizes[0] = data.example.shape[0] = 1;
    return true;
  };
  std::vector<bool> is_batch;
  for (const Boundary& input : head.inputs) is_batch.push_back(keep_one_image(input.value));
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
  return BatchSplit{std::move(head), images, is_batch};
}

}  // namespace foveal::graph
