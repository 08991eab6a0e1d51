#include "import/onnx/importer.hpp"

#include <set>

#include "core/limits.hpp"
#include "graph/control_flow.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/outline.hpp"
#include "import/onnx/random.hpp"

namespace foveal::onnx {

namespace {

constexpr int64_t newest_opset = 29;

const AttributeProto* find_attribute(const std::vector<AttributeProto>& attributes,
                                     std::string_view name) {
  const auto found =
      std::find_if(attributes.begin(), attributes.end(),
                   [&](const AttributeProto& attribute) { return attribute.name == name; });
  return found == attributes.end() ? nullptr : &*found;
}

// The names that a graph or a function's body can see.
struct Scope {
  int64_t opset;
  // What a function was called with.
  const std::vector<AttributeProto>* arguments = nullptr;
  // Keeps the names of a function's values apart from those of its other calls.
  std::string prefix = {};
  int depth = 0;
  const Scope* outer = nullptr;
  std::map<std::string_view, int> slots = {};
  // From the slot of a NonZero's input to that of its result.
  std::map<int, int> searches = {};

  int find(std::string_view name) const {
    if (name.empty()) return graph::no_slot;
    if (const auto found = slots.find(name); found != slots.end()) return found->second;
    if (outer == nullptr) {
      invalid("\"{}\" is not an input, a constant or the output of an earlier node", name);
    }
    return outer->find(name);
  }
};

using Identity = std::array<std::string_view, 3>;

Identity identity_of(const NodeProto& node) { return {node.domain, node.op_type, node.overload}; }

bool is_among(std::string_view word, std::string_view words) {
  return fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

// The operators that take small types: those whose results have their first input's, and the rest.
constexpr std::string_view moving_operators =
    "Concat Expand Flatten Gather GatherElements GatherND Identity Reshape Slice Split Squeeze "
    "Tile Transpose Unsqueeze";
constexpr std::string_view converting_operators =
    "Cast CastLike DequantizeLinear GatherBlockQuantized QuantizeLinear Shape Size";

class Importer {
 public:
  Importer(const ModelProto& model, const Source& source) : model_(model), source_(source) {
    for (const FunctionProto& function : model.functions) {
      functions_.emplace(identity_of(function.signature), &function);
    }
  }

  graph::Blueprint run(const GraphProto& graph) {
    Scope scope{model_.opset};
    add_initializers(graph, scope);
    for (const ValueProto& input : graph.inputs) {
      expect(!input.name.empty(), "input", "a name", "none");
      // Older models list their weights among the inputs.
      if (scope.slots.contains(input.name)) continue;
      blueprint_.inputs.push_back(port_of(input, true));
      blueprint_.main.inputs.push_back(define(input.name, scope));
    }
    for (const NodeProto& node : graph.nodes) add_node(node, scope);
    for (const ValueProto& output : graph.outputs) {
      expect(!output.name.empty(), "output", "a name", "none");
      blueprint_.outputs.push_back(port_of(output, false));
      blueprint_.main.outputs.push_back(scope.find(output.name));
      if (draft_.containers.contains(blueprint_.main.outputs.back())) refuse_container_port();
    }
    for (const auto& [key, text] : model_.metadata) blueprint_.metadata.emplace(key, text);
    refuse_small_types(blueprint_.main.outputs);
    refuse_what_is_missing();
    if (graph.outputs.empty()) invalid("the model has no output");
    return std::move(blueprint_);
  }

 private:
  void refuse_container_port() {
    missing_types_.insert("sequences, maps and optionals as a model's inputs or outputs");
  }

  const SmallType* small_type_of(const Slots& slots, size_t index) const {
    const auto found = index < slots.size() ? small_types_.find(slots[index]) : small_types_.end();
    return found == small_types_.end() ? nullptr : found->second;
  }

  void note_small_type(const Slots& slots, const SmallType* type) {
    for (const int slot : slots) {
      if (slot != graph::no_slot && type != nullptr) small_types_[slot] = type;
    }
  }

  void refuse_small_types(const Slots& slots) {
    for (const int slot : slots) {
      if (small_types_.contains(slot)) missing_types_.emplace(small_types_.at(slot)->name);
    }
  }

  void refuse_what_is_missing() const {
    std::vector<std::string> reasons;
    if (!missing_operators_.empty()) {
      reasons.push_back("unsupported operators: " + join(missing_operators_));
    }
    if (!missing_attributes_.empty()) {
      reasons.push_back("unsupported attributes: " + join(missing_attributes_));
    }
    if (!missing_types_.empty()) reasons.push_back("unsupported types: " + join(missing_types_));
    if (!reasons.empty()) unsupported("{}", join(reasons, "; "));
  }

  bool has_type(int64_t onnx_type) {
    if (!data_type(onnx_type)) missing_types_.insert(type_name(onnx_type));
    return data_type(onnx_type).has_value();
  }

  Port port_of(const ValueProto& value, bool needs_type) {
    Port port{std::string(value.name)};
    if (!value.is_tensor) {
      refuse_container_port();
    } else if ((needs_type || value.type != 0) && has_type(value.type)) {
      port.type = required_data_type(value.type);
    }
    if (value.dims) port.shape = Shape(*value.dims);
    port.axis_names.assign(value.dim_names.begin(), value.dim_names.end());
    return port;
  }

  int define(std::string_view name, Scope& scope, Tensor constant = {}) {
    if (name.empty()) return graph::no_slot;
    const auto slot = static_cast<int>(blueprint_.slots.size());
    if (!scope.slots.emplace(name, slot).second) invalid("\"{}\" is defined twice", name);
    blueprint_.slots.push_back({scope.prefix + std::string(name), std::move(constant)});
    return slot;
  }

  std::vector<int> define_outputs(const NodeProto& node, Scope& scope) {
    std::vector<int> slots;
    for (const std::string_view output : node.outputs) slots.push_back(define(output, scope));
    return slots;
  }

  Tensor load(const TensorProto& tensor) {
    return find_small_type(tensor.type) != nullptr || has_type(tensor.type)
               ? load_tensor(tensor, source_)
               : Tensor();
  }

  void add_initializers(const GraphProto& graph, Scope& scope) {
    for (const TensorProto& tensor : graph.initializers) {
      const std::optional<ops::Nibbles> nibbles = nibbles_of(tensor);
      const int slot =
          define(tensor.name, scope, nibbles ? load_nibbles(tensor, source_) : load(tensor));
      if (nibbles && slot != graph::no_slot) nibbles_.emplace(slot, *nibbles);
      note_small_type({slot}, find_small_type(tensor.type));
    }
  }

  // What a reference to a function's attribute stands for, or null if the caller gave none.
  static const AttributeProto* value_of(const AttributeProto& attribute, const Scope& scope) {
    if (attribute.refers_to.empty()) return &attribute;
    return scope.arguments != nullptr ? find_attribute(*scope.arguments, attribute.refers_to)
                                      : nullptr;
  }

  std::vector<AttributeProto> attributes_of(const NodeProto& node, const Scope& scope) {
    std::vector<AttributeProto> attributes;
    for (const AttributeProto& attribute : node.attributes) {
      const AttributeProto* value = value_of(attribute, scope);
      if (value == nullptr) continue;
      if (value != &attribute) count_repeated(value->bytes);
      attributes.emplace_back(*value).name = attribute.name;
    }
    return attributes;
  }

  void add_node(const NodeProto& node, Scope& scope) {
    graph::check_node_count(++node_count_);
    const std::string_view own_name =
        node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    count_repeated(scope.prefix.size() * (1 + node.outputs.size()));
    const std::string name = scope.prefix + std::string(own_name);
    in_node_context(name, [&] {
      std::vector<int> inputs;
      for (const std::string_view input : node.inputs) inputs.push_back(scope.find(input));
      const auto function = functions_.find(identity_of(node));
      const std::string full_name =
          fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type);
      const Converter* converter = find_converter(full_name);
      if (converter != nullptr) {
        note_unknown_attributes(node, scope, converter->attributes);
        return converter->outline != nullptr
                   ? add_outline(*converter, node, name, inputs, scope)
                   : add_operator(*converter, node, name, operands_for(*converter, name, inputs),
                                  scope);
      }
      if (function != functions_.end()) {
        return add_call(*function->second, node, name, inputs, scope);
      }
      missing_operators_.insert(full_name);
      define_outputs(node, scope);
    });
  }

  void note_unknown_attributes(const NodeProto& node, const Scope& scope, std::string_view known) {
    for (const AttributeProto& attribute : node.attributes) {
      if (value_of(attribute, scope) != nullptr && !is_among(attribute.name, known) &&
          // A hint about memory, in the first opsets.
          attribute.name != "consumed_inputs") {
        missing_attributes_.insert(fmt::format("{} of {}", attribute.name, node.op_type));
      }
    }
  }

  // Integers of 4 bits are unpacked for the operators that do not do that themselves.
  Slots operands_for(const Converter& converter, const std::string& name, Slots inputs) {
    for (int& slot : inputs) {
      if (converter.takes_nibbles || !nibbles_.contains(slot)) continue;
      const int packed = std::exchange(slot, own_slots(name, 1)[0]);
      note_small_type({slot}, small_types_.at(packed));
      steps_->push_back(
          {name,
           {packed},
           {slot},
           [nibbles = nibbles_.at(packed)](graph::Tracer& tracer,
                                           const std::vector<Value>& values) {
             graph::Builder builder(tracer.ir());
             return std::vector{ops::unpack_nibbles({builder, values[0]}, nibbles).value()};
           }});
    }
    return inputs;
  }

  // Null unless the node's results have a small type.
  const SmallType* small_result_of(const NodeProto& node,
                                   const std::vector<AttributeProto>& attributes,
                                   const Slots& inputs) {
    const SmallType* type = is_among(node.op_type, moving_operators) ? small_type_of(inputs, 0)
                            : node.op_type == "CastLike"             ? small_type_of(inputs, 1)
                            : node.op_type == "QuantizeLinear"       ? small_type_of(inputs, 2)
                                                                     : nullptr;
    for (const AttributeProto& attribute : attributes) {
      if (attribute.tensor) type = find_small_type(attribute.tensor->type);
      if ((attribute.name != "output_dtype" && attribute.name != "to") ||
          attribute.integers.empty() || attribute.integers[0] == 0) {
        continue;
      }
      const bool converts = node.op_type == "Cast" || node.op_type == "QuantizeLinear";
      type = converts ? find_small_type(attribute.integers[0]) : nullptr;
      if (type == nullptr) has_type(attribute.integers[0]);
    }
    return type;
  }

  std::shared_ptr<NodeSettings> settings_of(const NodeProto& node,
                                            const std::vector<AttributeProto>& attributes,
                                            const Slots& inputs, const Scope& scope) {
    if (scope.opset == 0) invalid("the model declares no opset: it may be truncated");
    if (scope.opset > newest_opset) {
      unsupported("expected an opset of up to {}, got {}", newest_opset, scope.opset);
    }
    if (!is_among(node.op_type, moving_operators) &&
        !is_among(node.op_type, converting_operators)) {
      refuse_small_types(inputs);
    }
    auto settings =
        std::make_shared<NodeSettings>(NodeSettings{std::string(node.op_type), scope.opset});
    for (const std::string_view output : node.outputs) settings->outputs.push_back(!output.empty());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (nibbles_.contains(inputs[i])) settings->nibbles.emplace(i, nibbles_.at(inputs[i]));
      if (small_types_.contains(inputs[i])) settings->small_inputs.insert(i);
    }
    for (const AttributeProto& attribute : attributes) {
      settings->attributes[std::string(attribute.name)] = {
          attribute.floats, attribute.integers, std::string(attribute.text),
          attribute.tensor ? load(*attribute.tensor) : Tensor(), attribute.texts};
    }
    settings->small_result = small_result_of(node, attributes, inputs);
    return settings;
  }

  void add_outline(const Converter& converter, const NodeProto& node, const std::string& name,
                   const Slots& inputs, Scope& scope) {
    const std::vector<AttributeProto> attributes = attributes_of(node, scope);
    const int first_own_slot = static_cast<int>(blueprint_.slots.size());
    const auto inliner = [&](const GraphProto& graph, const Slots& given) {
      return add_subgraph(graph, given, scope);
    };
    Outline outline(draft_, name, settings_of(node, attributes, inputs, scope), attributes, inputs,
                    inliner);
    Slots results;
    try {
      results = converter.outline(outline);
    } catch (const Error&) {
      // It may be about what an unsupported operator gives.
      refuse_what_is_missing();
      throw;
    }
    // A subgraph may use the names of the node's own outputs, so those are declared afterwards.
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const std::string_view output = node.outputs[i];
      if (output.empty()) continue;
      if (i >= results.size()) unsupported("output {} is not implemented", i);
      if (!scope.slots.emplace(output, results[i]).second) {
        invalid("\"{}\" is defined twice", output);
      }
      if (results[i] >= first_own_slot) {
        blueprint_.slots[results[i]].name = scope.prefix + std::string(output);
      }
    }
  }

  void add_operator(const Converter& converter, const NodeProto& node, const std::string& name,
                    const std::vector<int>& inputs, Scope& scope) {
    const auto settings = settings_of(node, attributes_of(node, scope), inputs, scope);
    const std::vector<int> outputs = define_outputs(node, scope);
    if (node.op_type == "Identity" && !inputs.empty()) return add_move(name, inputs, outputs);
    for (const int slot : inputs) {
      expect(!draft_.containers.contains(slot), "inputs", "tensors", "a sequence or an optional");
    }
    note_small_type(outputs, settings->small_result);
    const std::optional<int> axis = counted_axis(*settings);
    // PyTorch's exporter searches a mask again for each use, and each search would end a trace.
    if (node.op_type == "NonZero" && inputs.size() == 1 && outputs.size() == 1) {
      const auto [earlier, is_first] = scope.searches.emplace(inputs[0], outputs[0]);
      if (!is_first && earlier->second != graph::no_slot) {
        return add_move(name, {earlier->second}, outputs);
      }
    }
    const std::vector<int> results = axis ? own_slots(name, 2) : outputs;
    steps_->push_back({name, inputs, results,
                       [convert = converter.convert, settings](graph::Tracer& tracer,
                                                               const std::vector<Value>& values) {
                         Call call(*settings, tracer, values);
                         return ops::values_of(convert(call));
                       }});
    supply_seeds(*settings, steps_->back(), blueprint_);
    if (axis) steps_->push_back({name, results, outputs, graph::trimming(*axis)});
  }

  Slots own_slots(const std::string& node, size_t count) { return draft_.new_slots(node, count); }

  void add_move(const std::string& name, const std::vector<int>& from, const std::vector<int>& to) {
    for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
      if (to[i] == graph::no_slot) continue;
      note_small_type({to[i]}, small_type_of(from, i));
      if (nibbles_.contains(from[i])) nibbles_[to[i]] = nibbles_.at(from[i]);
      if (draft_.containers.contains(from[i])) {
        draft_.containers[to[i]] = draft_.containers.at(from[i]);
      }
    }
    steps_->push_back(
        {name, from, to,
         [](graph::Tracer& /*tracer*/, const std::vector<Value>& values) { return values; }});
  }

  // Functions that call functions can multiply without end.
  void count_repeated(size_t bytes) {
    if ((repeated_bytes_ += bytes) > max_repeated_bytes) {
      unsupported("its functions expand to more than {} MiB", max_repeated_bytes >> 20);
    }
  }

  // A function is inlined.
  void add_call(const FunctionProto& function, const NodeProto& node, const std::string& name,
                const std::vector<int>& inputs, Scope& scope) {
    if (scope.depth >= max_nesting) unsupported("functions nest more than {} deep", max_nesting);
    count_repeated(function.bytes);
    const NodeProto& signature = function.signature;
    std::vector<AttributeProto> arguments = attributes_of(node, scope);
    arguments.insert(arguments.end(), signature.attributes.begin(), signature.attributes.end());
    Scope body{function.opset != 0 ? function.opset : scope.opset, &arguments, name + "/",
               scope.depth + 1};
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      body.slots[signature.inputs[i]] = i < inputs.size() ? inputs[i] : graph::no_slot;
    }
    for (const NodeProto& inner : function.nodes) add_node(inner, body);
    std::vector<int> results;
    for (const std::string_view output : signature.outputs) results.push_back(body.find(output));
    add_move(name, results, define_outputs(node, scope));
  }

  // Adds a graph's nodes to the current steps. `inputs` are the slots of its own.
  Slots add_subgraph(const GraphProto& graph, const Slots& inputs, const Scope& scope) {
    Scope inner{scope.opset, scope.arguments, scope.prefix, scope.depth + 1, &scope};
    if (inner.depth > max_nesting) unsupported("subgraphs nest more than {} deep", max_nesting);
    for (size_t i = 0; i < inputs.size(); ++i) inner.slots[graph.inputs[i].name] = inputs[i];
    add_initializers(graph, inner);
    for (const NodeProto& step : graph.nodes) add_node(step, inner);
    Slots outputs;
    for (const ValueProto& output : graph.outputs) {
      expect(!output.name.empty(), "output", "a name", "none");
      outputs.push_back(inner.find(output.name));
    }
    refuse_small_types(outputs);
    return outputs;
  }

  const ModelProto& model_;
  const Source& source_;
  std::map<Identity, const FunctionProto*> functions_;
  Draft draft_;
  graph::Blueprint& blueprint_ = draft_.blueprint;
  std::vector<graph::Step>*& steps_ = draft_.steps;
  size_t node_count_ = 0;
  size_t repeated_bytes_ = 0;
  std::set<std::string> missing_operators_;
  std::set<std::string> missing_attributes_;
  std::set<std::string> missing_types_;
  // By slot.
  std::map<int, ops::Nibbles> nibbles_;
  std::map<int, const SmallType*> small_types_;
};

}  // namespace

graph::Blueprint import_model(std::string_view content, const Source& source) {
  if (content.empty()) invalid("the file is empty");
  const ModelProto model = parse_model(content);
  if (!model.graph) invalid("the file holds no graph: it is truncated, or is not an ONNX model");
  return Importer(model, source).run(*model.graph);
}

}  // namespace foveal::onnx
