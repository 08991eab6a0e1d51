#include "quantize/placement.hpp"

#include <ranges>

#include "quantize/segment.hpp"

namespace foveal::quantizer {

namespace {

Unit unit_of(const WeightedLayer& layer) {
  Unit unit{Unit::Kind::layer, {layer.first_node}, {layer.input}, {layer.output}, &layer};
  if (layer.node_count == 2) unit.nodes.push_back(layer.first_node + 1);
  return unit;
}

class UnitFinder {
 public:
  UnitFinder(const OnnxGraph& graph, const Survey& survey)
      : graph_(graph), survey_(survey), readers_(graph.readers()) {}

  std::vector<Unit> find(std::span<const WeightedLayer> layers) const {
    std::vector<Unit> units;
    std::set<size_t> taken;
    auto layer = layers.begin();
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (taken.contains(i)) continue;
      std::optional<Unit> unit =
          layer != layers.end() && layer->first_node == i ? unit_of(*layer++) : unit_at(i);
      if (!unit) continue;
      if (unit->kind == Unit::Kind::layer || unit->kind == Unit::Kind::sum) add_clamp(*unit);
      taken.insert(unit->nodes.begin(), unit->nodes.end());
      units.push_back(std::move(*unit));
    }
    return units;
  }

 private:
  bool is_map(const std::string& name) const {
    const auto found = survey_.infos.find(name);
    return found != survey_.infos.end() && found->second.type == DataType::f32 &&
           found->second.rank() > 1;
  }
  const Shape& shape(const std::string& name) const { return survey_.infos.at(name).shape; }
  std::optional<float> scalar(const std::string& name) const {
    const Tensor values = graph_.constant(name);
    if (values.type() != DataType::f32 || values.elements() != 1) return {};
    return values.to_vector<float>()[0];
  }
  std::span<const size_t> readers(const std::string& name) const {
    return readers_.contains(name) ? readers_.at(name) : std::span<const size_t>();
  }

  void add_clamp(Unit& unit) const {
    const std::span<const size_t> all = readers(unit.outputs[0]);
    if (all.size() != 1 || all[0] == graph_.nodes.size()) return;
    const OnnxNode& next = graph_.nodes[all[0]];
    if (!next.is({"Relu", "Clip"})) return;
    const auto bound = [&](size_t input, float absent) {
      return next.input(input).empty() ? absent : scalar(next.inputs[input]);
    };
    const std::optional<float> low = bound(1, next.is({"Relu"}) ? 0 : -HUGE_VALF);
    const std::optional<float> high = bound(2, HUGE_VALF);
    if (!low || !high || *low > 0 || *high <= 0) return;
    unit.nodes.push_back(all[0]);
    unit.outputs = next.outputs;
    unit.low = *low;
    unit.high = *high;
  }

  // The longest run of nodes from `first` on that is a function of each element of one tensor.
  std::optional<Unit> curve_at(size_t first) const {
    const OnnxNode& start = graph_.nodes[first];
    const std::string root = start.input(is_map(start.input(0)) ? 0 : 1);
    Names known = {root};
    std::set<size_t> waiting = {first};
    Unit unit{Unit::Kind::curve, {}, {root}, {}};
    std::optional<Unit> longest;
    // A spelled-out activation's nodes follow each other.
    for (size_t i = first; i < graph_.nodes.size() && is_map(root); ++i) {
      const OnnxNode& node = graph_.nodes[i];
      const auto is_known = [&](const std::string& name) {
        return name.empty() || known.contains(name) || scalar(name);
      };
      if (!node.is({"Add",         "Celu",      "Clip",      "Div",      "Elu", "Erf",   "Gelu",
                    "HardSigmoid", "HardSwish", "LeakyRelu", "Mish",     "Mul", "Pow",   "Relu",
                    "Selu",        "Sigmoid",   "Softplus",  "Softsign", "Sub", "Swish", "Tanh"}) ||
          !std::all_of(node.inputs.begin(), node.inputs.end(), is_known) ||
          !is_map(node.outputs[0]) || shape(node.outputs[0]) != shape(root)) {
        break;
      }
      waiting.erase(i);
      unit.nodes.push_back(i);
      unit.outputs = node.outputs;
      if (waiting.empty()) longest = unit;
      known.insert(node.outputs[0]);
      waiting.insert(readers(node.outputs[0]).begin(), readers(node.outputs[0]).end());
    }
    return longest;
  }

  std::optional<Unit> unit_at(size_t index) const {
    using enum Unit::Kind;
    const OnnxNode& node = graph_.nodes[index];
    if (node.outputs.empty() || !std::all_of(node.outputs.begin(), node.outputs.end(),
                                             [&](const auto& name) { return is_map(name); })) {
      return {};
    }
    if (std::optional<Unit> found = curve_at(index)) {
      if (found->nodes.size() == 1 && node.is({"Relu", "LeakyRelu"})) found->kind = homogeneous;
      return found;
    }
    Unit unit{selection, {index}, {node.input(0)}, node.outputs};
    if (node.is({"Add", "Mul", "Concat"})) unit.inputs = node.inputs;
    if (!std::all_of(unit.inputs.begin(), unit.inputs.end(),
                     [&](const auto& name) { return is_map(name); })) {
      return {};
    }
    if (node.is({"Concat", "DepthToSpace", "Flatten", "Gather", "Identity", "MaxPool", "Reshape",
                 "Slice", "SpaceToDepth", "Split", "Squeeze", "Transpose", "Unsqueeze"})) {
      return unit;
    }
    const Shape& result = shape(node.outputs[0]);
    if (node.is({"Mul"}) && shape(unit.inputs[0]) != result) {
      std::swap(unit.inputs[0], unit.inputs[1]);
    }
    const auto has_its_channels = [&](const std::string& name) {
      return shape(name).size() == result.size() && shape(name)[1] == result[1];
    };
    if (!has_its_channels(unit.inputs[0])) return {};
    if (node.is({"Pad"})) {
      return node.input(2).empty() || scalar(node.inputs[2]) == 0 ? std::optional(unit)
                                                                  : std::nullopt;
    }
    if (node.is({"Resize"}) && node.text("mode", "nearest") == "nearest") return unit;
    if (node.is({"AveragePool", "GlobalAveragePool", "ReduceMean", "Resize"})) {
      unit.kind = homogeneous;
    } else if (node.is({"Add"}) && has_its_channels(unit.inputs[1])) {
      unit.kind = sum;
    } else if (node.is({"Mul"})) {
      unit.kind = gate;
    } else {
      return {};
    }
    return unit;
  }

  const OnnxGraph& graph_;
  const Survey& survey_;
  std::map<std::string, std::vector<size_t>> readers_;
};

bool can_give_bytes(const Unit& unit, const Names& byte_results, const Survey& survey) {
  const auto is_bytes = [&](const std::string& name) { return byte_results.contains(name); };
  if (unit.kind == Unit::Kind::gate) return is_bytes(unit.inputs[0]);
  if (unit.layer == nullptr) return std::ranges::any_of(unit.inputs, is_bytes);
  // Quantizing a depthwise layer's floats would take as long as its bytes save.
  if (unit.layer->is_depthwise() && !is_bytes(unit.inputs[0])) return false;
  // Rounding a vector saves no time, and its error is not averaged away later.
  const Shape& shape = survey.infos.at(unit.layer->output).shape;
  return unit.layer->kind != WeightedLayer::Kind::matmul &&
         shape.slice(2, shape.size()).product() > 1;
}

}  // namespace

Survey::Survey(const Document& document, const Values& sample, const Device& device)
    : values(sample) {
  const auto readers = document.graph.readers();
  Names tensors;
  for (const OnnxNode& node : document.graph.nodes) {
    if (node.is({"Optional", "SequenceConstruct", "SequenceEmpty", "SequenceErase",
                 "SequenceInsert", "SequenceMap", "SplitToSequence"})) {
      continue;
    }
    std::copy_if(node.outputs.begin(), node.outputs.end(), std::inserter(tensors, tensors.end()),
                 [&](const std::string& name) { return readers.contains(name); });
  }
  Segment(excerpt(document, document.graph.nodes, tensors), device).run(values);
  for (const auto& [name, tensor] : values) infos.emplace(name, tensor.info());
  std::erase_if(values, [](const auto& entry) { return is_float(entry.second.type()); });
}

Placement::Placement(const WeightedLayer& layer) : units{unit_of(layer)} {}

Placement::Placement(const OnnxGraph& graph, std::span<const WeightedLayer> layers,
                     const Survey& survey, const Names& in_float)
    : units(UnitFinder(graph, survey).find(layers)) {
  std::erase_if(units, [&](const Unit& unit) {
    return in_float.contains(unit.layer != nullptr ? unit.layer->output : unit.outputs[0]);
  });
  const auto readers = graph.readers();
  // A unit that drops out leaves its neighbours with floats, so this goes on until none does.
  for (size_t before = 0; before != units.size();) {
    before = units.size();
    std::set<size_t> reading_bytes;
    for (const Unit& unit : units) reading_bytes.insert(unit.nodes.begin(), unit.nodes.end());
    const auto is_wanted = [&](const std::string& name) {
      return readers.contains(name) && std::ranges::all_of(readers.at(name), [&](size_t node) {
               return reading_bytes.contains(node) ||
                      (node < graph.nodes.size() && graph.nodes[node].is({"Shape"}));
             });
    };
    byte_results.clear();

    std::vector<Unit> kept;
    for (Unit& unit : units) {
      const bool gives_bytes = can_give_bytes(unit, byte_results, survey) &&
                               std::ranges::all_of(unit.outputs, is_wanted);
      if (gives_bytes) byte_results.insert(unit.outputs.begin(), unit.outputs.end());
      // A depthwise layer has no integer kernel that gives floats.
      if (gives_bytes || (unit.layer != nullptr && !unit.layer->is_depthwise())) {
        kept.push_back(std::move(unit));
      }
    }
    units = std::move(kept);
  }
}

std::map<std::string, int> Placement::tensors(const Survey& survey) const {
  std::map<std::string, int> axes;
  for (const Unit& unit : units) {
    if (unit.layer == nullptr) continue;
    const int axis = unit.layer->channel_axis(survey.infos.at(unit.inputs[0]).rank());
    if (int& known = axes.emplace(unit.inputs[0], axis).first->second; known != axis) known = -1;
  }
  for (const Unit& unit : units) {
    for (const std::string& name : unit.inputs) axes.emplace(name, 1);
    for (const std::string& name : unit.outputs) {
      if (byte_results.contains(name)) axes.emplace(name, 1);
    }
  }
  return axes;
}

}  // namespace foveal::quantizer
