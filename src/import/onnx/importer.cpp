#include "import/onnx/importer.hpp"

#include <set>

#include "core/limits.hpp"
#include "graph/control_flow.hpp"
#include "import/onnx/call.hpp"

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
    }
    for (const auto& [key, text] : model_.metadata) blueprint_.metadata.emplace(key, text);
    refuse_nibbles(blueprint_.main.outputs);
    refuse_what_is_missing();
    if (graph.outputs.empty()) invalid("the model has no output");
    return std::move(blueprint_);
  }

 private:
  // Only some operators read initializers of 4 bits.
  void refuse_nibbles(const std::vector<int>& slots) {
    for (const int slot : slots) {
      if (nibbles_.contains(slot)) {
        missing_types_.insert(nibbles_.at(slot).is_signed ? "int4" : "uint4");
      }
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
      missing_types_.insert("sequences, maps and optionals");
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
    return has_type(tensor.type) ? load_tensor(tensor, source_) : Tensor();
  }

  void add_initializers(const GraphProto& graph, Scope& scope) {
    if (graph.has_sparse_initializers) unsupported("sparse initializers are not supported");
    for (const TensorProto& tensor : graph.initializers) {
      const std::optional<ops::Nibbles> nibbles = nibbles_of(tensor);
      const int slot =
          define(tensor.name, scope, nibbles ? load_tensor(tensor, source_) : load(tensor));
      if (nibbles && slot != graph::no_slot) nibbles_.emplace(slot, *nibbles);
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
      if (converter == nullptr || !converter->takes_nibbles) refuse_nibbles(inputs);
      if (converter != nullptr) {
        note_unknown_attributes(node, scope, converter->attributes);
        return add_operator(*converter, node, name, inputs, scope);
      }
      if (function != functions_.end()) {
        return add_call(*function->second, node, name, inputs, scope);
      }
      if (node.domain.empty() && node.op_type == "If") {
        note_unknown_attributes(node, scope, "then_branch else_branch");
        return add_branches(node, name, inputs, scope);
      }
      if (node.domain.empty() && node.op_type == "Loop") {
        note_unknown_attributes(node, scope, "body");
        return add_loop(node, name, inputs, scope);
      }
      if (node.domain.empty() && node.op_type == "Scan") {
        note_unknown_attributes(node, scope,
                                "body directions num_scan_inputs scan_input_axes "
                                "scan_input_directions scan_output_axes scan_output_directions");
        return add_scan(node, name, inputs, scope);
      }
      missing_operators_.insert(full_name);
      define_outputs(node, scope);
    });
  }

  void note_unknown_attributes(const NodeProto& node, const Scope& scope, std::string_view known) {
    const std::string list = fmt::format(" {} ", known);
    for (const AttributeProto& attribute : node.attributes) {
      if (value_of(attribute, scope) != nullptr &&
          list.find(fmt::format(" {} ", attribute.name)) == std::string::npos) {
        missing_attributes_.insert(fmt::format("{} of {}", attribute.name, node.op_type));
      }
    }
  }

  void add_operator(const Converter& converter, const NodeProto& node, const std::string& name,
                    const std::vector<int>& inputs, Scope& scope) {
    if (scope.opset == 0) invalid("the model declares no opset: it may be truncated");
    if (scope.opset > newest_opset) {
      unsupported("expected an opset of up to {}, got {}", newest_opset, scope.opset);
    }
    auto settings =
        std::make_shared<NodeSettings>(NodeSettings{std::string(node.op_type), scope.opset});
    for (const std::string_view output : node.outputs) settings->outputs.push_back(!output.empty());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (nibbles_.contains(inputs[i])) settings->nibbles.emplace(i, nibbles_.at(inputs[i]));
    }
    for (const AttributeProto& attribute : attributes_of(node, scope)) {
      settings->attributes[std::string(attribute.name)] = {
          attribute.floats, attribute.integers, std::string(attribute.text),
          attribute.tensor ? load(*attribute.tensor) : Tensor(), attribute.texts};
      if ((attribute.name == "output_dtype" ||
           (node.op_type == "Cast" && attribute.name == "to")) &&
          !attribute.integers.empty() && attribute.integers[0] != 0) {
        has_type(attribute.integers[0]);
      }
    }
    const std::vector<int> outputs = define_outputs(node, scope);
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
    if (axis) steps_->push_back({name, results, outputs, graph::trimming(*axis)});
  }

  // For values that have no name in the file.
  std::vector<int> own_slots(const std::string& node, size_t count) {
    std::vector<int> slots;
    while (slots.size() < count) {
      slots.push_back(static_cast<int>(blueprint_.slots.size()));
      blueprint_.slots.push_back({fmt::format("{}#{}", node, slots.back())});
    }
    return slots;
  }

  void add_move(const std::string& name, const std::vector<int>& from, const std::vector<int>& to) {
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

  static const GraphProto& subgraph(const std::vector<AttributeProto>& attributes,
                                    std::string_view name) {
    const AttributeProto* attribute = find_attribute(attributes, name);
    if (attribute == nullptr || !attribute->graph) invalid("the attribute {} is missing", name);
    return *attribute->graph;
  }

  // Appends a graph's nodes and outputs to `body`. `inputs` are the slots of its own.
  void add_subgraph(const GraphProto& graph, const std::vector<int>& inputs, const Scope& scope,
                    graph::Subgraph& body) {
    Scope inner{scope.opset, scope.arguments, scope.prefix, scope.depth + 1, &scope};
    if (inner.depth > max_nesting) unsupported("subgraphs nest more than {} deep", max_nesting);
    for (size_t i = 0; i < inputs.size(); ++i) inner.slots[graph.inputs[i].name] = inputs[i];
    add_initializers(graph, inner);
    std::vector<graph::Step>* outer = std::exchange(steps_, &body.steps);
    for (const NodeProto& step : graph.nodes) add_node(step, inner);
    steps_ = outer;
    for (const ValueProto& output : graph.outputs) {
      expect(!output.name.empty(), "output", "a name", "none");
      body.outputs.push_back(inner.find(output.name));
      refuse_nibbles({body.outputs.back()});
    }
  }

  // The last `lists` outputs of `graph` are the lists' entries. Returns the slots of all its
  // results.
  std::vector<int> add_loop_step(const std::string& name, const std::vector<int>& inputs,
                                 graph::Subgraph body, const GraphProto& graph, size_t lists) {
    graph::Step step{.name = name,
                     .inputs = inputs,
                     .outputs = own_slots(name, body.outputs.size() - 1),
                     .kind = graph::Step::Kind::loop};
    step.bodies.push_back(std::move(body));
    for (const ValueProto& entry : std::span(graph.outputs).last(lists)) {
      Shape shape(entry.dims.value_or(std::vector<int64_t>()));
      std::replace(shape.begin(), shape.end(), any_size, int64_t{0});
      shape.insert(0, 0);
      step.empty_lists.emplace_back(data_type(entry.type).value_or(DataType::f32), shape);
    }
    return steps_->emplace_back(std::move(step)).outputs;
  }

  void add_loop(const NodeProto& node, const std::string& name, const std::vector<int>& inputs,
                Scope& scope) {
    const std::vector<AttributeProto> attributes = attributes_of(node, scope);
    const GraphProto& graph = subgraph(attributes, "body");
    if (inputs.size() < 2 || graph.inputs.size() != inputs.size() ||
        graph.outputs.size() + 1 < inputs.size()) {
      invalid("the body's inputs and outputs do not match the loop's");
    }
    graph::Subgraph body{own_slots(name, inputs.size())};
    add_subgraph(graph, body.inputs, scope, body);
    const size_t lists = graph.outputs.size() + 1 - inputs.size();
    const std::vector<int> results = add_loop_step(name, inputs, std::move(body), graph, lists);
    add_move(name, results, define_outputs(node, scope));
  }

  static std::vector<graph::ScanAxis> scan_axes(const std::vector<AttributeProto>& attributes,
                                                std::string_view side, size_t count) {
    const auto listed = [&](std::string_view what) {
      const std::string name = fmt::format("scan_{}_{}", side, what);
      const AttributeProto* given = find_attribute(attributes, name);
      if (given == nullptr) return std::vector<int64_t>(count);
      expect(given->integers.size() == count, name, fmt::format("{} values", count),
             given->integers.size());
      return given->integers;
    };
    const std::vector<int64_t> directions = listed("directions");
    std::vector<graph::ScanAxis> axes;
    for (const int64_t axis : listed("axes")) {
      expect(std::abs(axis / 2) <= max_rank, "axes", "an axis", axis);
      axes.push_back({static_cast<int>(axis), directions[axes.size()] != 0});
    }
    return axes;
  }

  // A loop whose body begins by taking an entry of each scanned input.
  void add_scan(const NodeProto& node, const std::string& name, const std::vector<int>& inputs,
                Scope& scope) {
    if (scope.opset < 9) unsupported("Scan with a batch axis, as in opset 8, is not supported");
    const std::vector<AttributeProto> attributes = attributes_of(node, scope);
    const GraphProto& graph = subgraph(attributes, "body");
    const AttributeProto* count = find_attribute(attributes, "num_scan_inputs");
    const int64_t scanned = count != nullptr && !count->integers.empty() ? count->integers[0] : 0;
    if (scanned < 1 || scanned > std::ssize(inputs) || graph.inputs.size() != inputs.size() ||
        graph.outputs.size() + scanned < inputs.size()) {
      invalid("the body's inputs and outputs do not match the scan's");
    }
    const size_t states = inputs.size() - scanned;
    const std::vector<graph::ScanAxis> from = scan_axes(attributes, "input", scanned);
    const std::vector<graph::ScanAxis> to =
        scan_axes(attributes, "output", graph.outputs.size() - states);

    std::vector<int> loop_inputs = {own_slots(name, 1)[0], graph::no_slot};
    loop_inputs.insert(loop_inputs.end(), inputs.begin(), inputs.end() - scanned);
    steps_->push_back(
        {name, {inputs.end() - scanned, inputs.end()}, {loop_inputs[0]}, graph::scan_length(from)});
    graph::Subgraph body{own_slots(name, loop_inputs.size())};
    body.outputs = {body.inputs[1]};
    std::vector<int> body_inputs(body.inputs.begin() + 2, body.inputs.end());
    for (const graph::ScanAxis& along : from) {
      const int whole = inputs[body_inputs.size()];
      body_inputs.push_back(own_slots(name, 1)[0]);
      body.steps.push_back(
          {name, {whole, body.inputs[0]}, {body_inputs.back()}, graph::scan_entry(along)});
    }
    add_subgraph(graph, body_inputs, scope, body);
    std::vector<int> results = add_loop_step(name, loop_inputs, std::move(body), graph, to.size());
    for (size_t i = 0; i < to.size(); ++i) {
      const int list = std::exchange(results[states + i], own_slots(name, 1)[0]);
      steps_->push_back({name, {list}, {results[states + i]}, graph::scan_result(to[i])});
    }
    add_move(name, results, define_outputs(node, scope));
  }

  void add_branches(const NodeProto& node, const std::string& name, const std::vector<int>& inputs,
                    Scope& scope) {
    expect(inputs.size() == 1 && inputs[0] != graph::no_slot, "number of inputs", 1, inputs.size());
    const std::vector<AttributeProto> attributes = attributes_of(node, scope);
    graph::Step step{.name = name, .inputs = inputs, .kind = graph::Step::Kind::branch};
    for (const char* which : {"then_branch", "else_branch"}) {
      graph::Subgraph& body = step.bodies.emplace_back();
      add_subgraph(subgraph(attributes, which), {}, scope, body);
      expect(body.outputs.size() == node.outputs.size(), "number of a branch's outputs",
             node.outputs.size(), body.outputs.size());
    }
    // A branch may use the names of the node's own outputs, so those are declared afterwards.
    step.outputs = define_outputs(node, scope);
    steps_->push_back(std::move(step));
  }

  const ModelProto& model_;
  const Source& source_;
  std::map<Identity, const FunctionProto*> functions_;
  graph::Blueprint blueprint_;
  // Of the subgraph that is being read.
  std::vector<graph::Step>* steps_ = &blueprint_.main.steps;
  size_t node_count_ = 0;
  size_t repeated_bytes_ = 0;
  std::set<std::string> missing_operators_;
  std::set<std::string> missing_attributes_;
  std::set<std::string> missing_types_;
  // By slot.
  std::map<int, ops::Nibbles> nibbles_;
};

}  // namespace

graph::Blueprint import_model(std::string_view content, const Source& source) {
  if (content.empty()) invalid("the file is empty");
  const ModelProto model = parse_model(content);
  if (!model.graph) invalid("the file holds no graph: it is truncated, or is not an ONNX model");
  return Importer(model, source).run(*model.graph);
}

}  // namespace foveal::onnx
