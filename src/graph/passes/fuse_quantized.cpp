// Model files spell integer arithmetic as floats between dequantizing and quantizing. This copies
// the graph, and at each quantizing cast looks back for an integer way to the same result. What it
// bypasses is then dead.

#include <cstring>
#include <map>

#include "foveal/foveal.hpp"
#include "graph/passes/passes.hpp"
#include "ops/checks.hpp"
#include "ops/elementwise.hpp"
#include "ops/quantized.hpp"

namespace foveal::graph {

namespace {

// How many nodes it looks back through.
constexpr int max_reach = 16;

class QuantizedFuser {
 public:
  QuantizedFuser(Ir& ir, Backend& backend)
      : ir_(ir), backend_(backend), readers_(ir.values.size()) {}

  void run() {
    std::vector<Node> nodes = std::exchange(ir_.nodes, {});
    for (const Node& node : nodes) {
      for (const int input : node.inputs) {
        if (input != no_value) ++readers_[input];
      }
    }
    for (const Boundary& output : ir_.outputs) ++readers_[output.value];
    std::map<int, int> replacements;
    const auto replace = [&](int& value) {
      value = replacements.contains(value) ? replacements[value] : value;
    };
    for (Node& node : nodes) {
      std::for_each(node.inputs.begin(), node.inputs.end(), replace);
      const int output = node.outputs[0];
      const auto first_new = static_cast<int>(ir_.values.size());
      const int better = simplified(node);
      if (better == no_value) {
        append(std::move(node));
        continue;
      }
      replacements[output] = better;
      if (better >= first_new) ir_.values[better].name = ir_.values[output].name;
    }
    for (Boundary& output : ir_.outputs) replace(output.value);
  }

 private:
  // A value that is a function of each element of one 8-bit tensor, or of nothing but constants.
  struct Pointwise {
    int root = no_value;
    int depth = 0;
  };

  TensorInfo info(int value) const { return ir_.values[value].example; }
  // A copy, since nodes are added meanwhile.
  std::optional<Node> producer(int value) const {
    return producers_.contains(value) ? std::optional(ir_.nodes[producers_.at(value)])
                                      : std::nullopt;
  }
  bool has_one_reader(int value) const {
    return value < std::ssize(readers_) && readers_[value] == 1;
  }

  void append(Node node) {
    producers_[node.outputs[0]] = ir_.nodes.size();
    note_if_pointwise(node);
    ir_.nodes.push_back(std::move(node));
  }

  // The node needs no output. That has the sizes of `original`.
  int add(Node node, int original) {
    std::vector<Argument> arguments;
    for (const int input : node.inputs) arguments.push_back(ir_.argument(input));
    const int result = ir_.add_value({ops::infer(node.op, arguments)[0].dense(),
                                      ir_.values[original].sizes,
                                      {},
                                      fmt::format("{}.{}", node.name, ir_.values.size())});
    node.outputs = {result};
    append(std::move(node));
    return result;
  }
  // The same with another operator.
  int add_as(const Op& op, Node node) {
    node.op = op;
    return add(node, node.outputs[0]);
  }
  int add_pointwise(const Op& op, int input, const Node& like, const std::string& label) {
    return add({op, {input}, {}, like.name, label}, input);
  }

  // Another value for a node's output, or no_value.
  int simplified(Node& node) {
    const TensorInfo result = info(node.outputs[0]);
    if (node.op.as<Reinterpret>() != nullptr) {
      return reinterpreted(node.inputs[0], result.quantization, node);
    }
    if (node.op.as<Cast>() != nullptr && result.is_quantized() &&
        !result.quantization.is_per_channel()) {
      return as_integers(node.inputs[0], result, node, 0);
    }
    // Positions follow from the order alone.
    if (const auto* reduce = node.op.as<Reduce>();
        reduce != nullptr && reduce->kind >= ReduceKind::arg_min) {
      const int source = integer_source(node.inputs[0], node);
      if (source != no_value && !info(source).quantization.is_per_channel()) {
        node.inputs[0] = source;
      }
    }
    return no_value;
  }

  int reinterpreted(int value, const Quantization& quantization, const Node& like) {
    if (const auto earlier = producer(value); earlier && earlier->op.as<Reinterpret>() != nullptr) {
      value = earlier->inputs[0];
    }
    return info(value).quantization == quantization
               ? value
               : add_pointwise(Reinterpret{quantization}, value, like, "reinterpret");
  }

  // Whether a node only picks among its first input's elements, or for a concat among all its
  // inputs'.
  static bool only_selects(const Node& node) {
    const Op& op = node.op;
    const auto* pooling = op.as<Pooling>();
    const auto* resize = op.as<Resize>();
    return ops::definition_of(op).elements == ops::Elements::moved || op.as<Pad>() != nullptr ||
           (pooling != nullptr && pooling->kind == PoolingKind::max && !pooling->indices) ||
           (resize != nullptr && resize->interpolation == Interpolation::nearest);
  }

  // The quantized tensor that a float value's elements come from, or no_value.
  int origin_of(int value, bool through_concats, int reach) const {
    const std::optional<Node> node = producer(value);
    if (!node || reach > max_reach) return no_value;
    if (node->op.as<Cast>() != nullptr) {
      return info(node->inputs[0]).is_quantized() && info(value).type == DataType::f32
                 ? node->inputs[0]
                 : no_value;
    }
    const auto* pad = node->op.as<Pad>();
    const bool mixes = node->op.as<Concat>() != nullptr || (pad != nullptr && pad->value != 0);
    if (!only_selects(*node) || (mixes && !through_concats)) return no_value;
    const int origin = origin_of(node->inputs[0], through_concats, reach + 1);
    return origin != no_value && ops::is_q8(info(origin)) ? origin : no_value;
  }

  // The integers that a float value equals, or no_value.
  int integer_source(int value, const Node& like) {
    const int origin = origin_of(value, false, 0);
    if (origin == no_value || producer(value)->op.as<Cast>() != nullptr) return origin;
    return as_integers(value, info(origin), like, 0);
  }

  // `value` in the type and quantization of `wanted`.
  int as_integers(int value, const TensorInfo& wanted, const Node& like, int reach) {
    std::vector<int>& known = made_[value];
    for (const int made : known) {
      if (info(made).type == wanted.type && info(made).quantization == wanted.quantization) {
        return made;
      }
    }
    const Cast cast{wanted.type, wanted.quantization};
    std::optional<Node> node = producer(value);
    int result = no_value;
    if (size_of(wanted.type) == 1 && root_of(value) != no_value) {
      result = tabulated(value, cast, node.value_or(like));
    } else if (size_of(wanted.type) == 1 && node && only_selects(*node) &&
               origin_of(value, true, reach) != no_value) {
      for (size_t i = 0; i < (node->op.as<Concat>() != nullptr ? node->inputs.size() : 1); ++i) {
        node->inputs[i] = as_integers(node->inputs[i], wanted, like, reach + 1);
      }
      result = add(*node, value);
    } else if (node && has_one_reader(value) && info(value).type == DataType::f32) {
      result = fused(*node, cast);
    }
    return known.emplace_back(result != no_value ? result
                                                 : add_pointwise(cast, value, like, "quantize"));
  }

  template <OpOptions... T>
  static bool set_activation(Node& node, const Activation& activation) {
    const auto set = [&]<class Options>(const Options* options) {
      if (options == nullptr || !ops::is_identity(options->activation)) return false;
      Options changed = *options;
      changed.activation = activation;
      node.op = changed;
      return true;
    };
    return (set(node.op.as<T>()) || ...);
  }

  // Makes `node` the one that computes its input `side`, if that has no other reader.
  bool absorb(Node& node, int side, FunctionRef<bool(Node&)> take_over) const {
    std::optional<Node> earlier =
        has_one_reader(node.inputs[side]) ? producer(node.inputs[side]) : std::nullopt;
    if (!earlier || !take_over(*earlier)) return false;
    earlier->label += "+" + node.label;
    earlier->outputs = node.outputs;
    node = *earlier;
    return true;
  }

  // The node on integers, with a bias and a clamp that follow it, or no_value.
  int fused(Node node, const Cast& cast) {
    if (const auto* unary = node.op.as<Unary>(); unary != nullptr && ops::clamp_of(*unary)) {
      absorb(node, 0, [activation = *unary](Node& earlier) {
        return set_activation<Convolution, Deconvolution, MatMul, Binary>(earlier, activation);
      });
    }
    for (const int side : {0, 1}) {
      const auto* sum = node.op.as<Binary>();
      if (sum == nullptr || sum->kind != BinaryKind::add) break;
      absorb(node, side,
             [&, bias = node.inputs[1 - side], activation = sum->activation](Node& earlier) {
               if (earlier.op.as<MatMul>() == nullptr || earlier.inputs[2] != no_value ||
                   !ir_.values[earlier.outputs[0]].is_like(ir_.values[node.outputs[0]])) {
                 return false;
               }
               earlier.inputs[2] = bias;
               return set_activation<MatMul>(earlier, activation);
             });
    }
    if (node.outputs.size() != 1 || node.inputs.empty()) return no_value;
    WeightCache unused;
    Request request{Quantized{node.op, cast.quantization, cast.type},
                    {},
                    {TensorInfo(cast.type, info(node.outputs[0]).shape, cast.quantization)},
                    backend_,
                    unused};
    for (int& input : node.inputs) {
      const int source = input == no_value ? no_value : integer_source(input, node);
      if (source != no_value) input = source;
      request.inputs.push_back(ir_.argument(input));
    }
    if (!request.inputs[0].is_quantized()) return no_value;
    if (const auto* softmax = node.op.as<Softmax>(); softmax != nullptr &&
                                                     ops::is_q8(request.inputs[0]) &&
                                                     request.inputs[0].type == cast.type) {
      Softmax own = *softmax;
      own.output_quantization = cast.quantization;
      return add_as(own, node);
    }
    return backend_.choose(request) != nullptr ? add_as(request.op, node) : no_value;
  }

  int root_of(int value) const {
    if (pointwise_.contains(value)) return pointwise_.at(value).root;
    const TensorInfo own = info(value);
    const bool is_byte =
        is_integer(own.type) && size_of(own.type) == 1 && !own.quantization.is_per_channel();
    return is_byte && !ir_.values[value].constant.present() ? value : no_value;
  }

  void note_if_pointwise(const Node& node) {
    const Op& op = node.op;
    const TensorInfo result = info(node.outputs[0]);
    if ((op.as<Unary>() == nullptr && op.as<Binary>() == nullptr && op.as<Cast>() == nullptr &&
         op.as<Reinterpret>() == nullptr && op.as<ops::ByteTable>() == nullptr) ||
        result.quantization.is_per_channel()) {
      return;
    }
    Pointwise found;
    for (const int input : node.inputs) {
      const int root = root_of(input);
      const bool is_scalar = info(input).elements() == 1 &&
                             (ir_.values[input].constant.present() || pointwise_.contains(input));
      if (root == no_value ? !is_scalar
                           : (found.root != no_value && found.root != root) ||
                                 !ir_.values[root].sizes.is(ir_.values[node.outputs[0]].sizes)) {
        return;
      }
      if (root != no_value) found.root = root;
      found.depth =
          std::max(found.depth, 1 + (pointwise_.contains(input) ? pointwise_.at(input).depth : 0));
    }
    if (found.depth <= max_reach) pointwise_[node.outputs[0]] = found;
  }

  // A pointwise value for each of its root's 256.
  Tensor table_of(int value) {
    if (tables_.contains(value)) return tables_.at(value);
    if (const Tensor& constant = ir_.values[value].constant; constant.present()) {
      return constant.clone().reshaped({1});
    }
    if (!pointwise_.contains(value)) return ops::all_bytes(info(value));
    const Node node = producer(value).value();
    std::vector<Tensor> inputs;
    for (const int input : node.inputs) inputs.push_back(table_of(input));
    const auto* table = node.op.as<ops::ByteTable>();
    return tables_[value] = compute(
               node.op, inputs, table != nullptr ? Device("cpu", {.threads = 1}) : reference_)[0];
  }

  int tabulated(int value, const Cast& cast, const Node& like) {
    const int root = root_of(value);
    const Tensor entries = compute(cast, {table_of(value)}, reference_)[0];
    if (cast.type == info(root).type &&
        std::memcmp(entries.raw_data(), ops::all_bytes(info(root)).raw_data(), 256) == 0) {
      return reinterpreted(root, cast.quantization, like);
    }
    // It is named after the last step that does more than convert.
    std::optional<Node> step = producer(value);
    while (step && step->op.as<Cast>() != nullptr && step->inputs[0] != root) {
      step = producer(step->inputs[0]);
    }
    const bool converts = !step || step->op.as<Cast>() != nullptr || value == root;
    return add_pointwise(ops::ByteTable{entries}, root, like,
                         converts ? "requantize" : step->label);
  }

  Ir& ir_;
  Backend& backend_;
  const Device reference_{"reference"};
  std::vector<int> readers_;
  std::map<int, size_t> producers_;
  std::map<int, Pointwise> pointwise_;
  std::map<int, Tensor> tables_;
  // Each value's integer forms so far.
  std::map<int, std::vector<int>> made_;
};

}  // namespace

void fuse_quantized(Ir& ir, Backend& backend) {
  if (std::any_of(ir.values.begin(), ir.values.end(),
                  [](const ValueData& value) { return value.example.is_quantized(); })) {
    QuantizedFuser(ir, backend).run();
  }
}

}  // namespace foveal::graph
