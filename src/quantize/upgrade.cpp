#include "quantize/upgrade.hpp"

#include "core/errors.hpp"

namespace foveal::quantizer {

namespace {

// Before it, operators broadcast by attributes.
constexpr int64_t oldest_opset = 7;
constexpr int64_t per_channel_opset = 13;
constexpr int64_t ir_version_of_that = 7;

class Upgrader {
 public:
  Upgrader(OnnxGraph& graph, Namer& namer, int64_t opset)
      : graph_(graph), namer_(namer), writer_(graph, namer), opset_(opset) {}

  void run() {
    for (OnnxNode& node : std::exchange(graph_.nodes, {})) {
      for (const auto& [name, attribute] : node.attributes) {
        if (attribute.graph != nullptr) Upgrader(*attribute.graph, namer_, opset_).run();
      }
      upgrade(node);
      graph_.nodes.push_back(std::move(node));
    }
  }

 private:
  enum class Form { list, scalar };

  void upgrade(OnnxNode& node) {
    if (node.is({"Squeeze", "Unsqueeze", "ReduceSum"})) to_input(node, "axes", 1);
    if (node.is({"Split"})) to_input(node, "split", 1);
    if (node.is({"TopK"})) to_input(node, "k", 1);
    if (node.is({"Dropout"})) to_input(node, "ratio", 1, Form::scalar);
    if (node.is({"Slice"})) {
      to_input(node, "starts", 1);
      to_input(node, "ends", 2);
      to_input(node, "axes", 3);
    }
    if (node.is({"Clip"})) {
      to_input(node, "min", 1, Form::scalar);
      to_input(node, "max", 2, Form::scalar);
    }
    if (node.is({"Pad"})) {
      to_input(node, "pads", 1);
      to_input(node, "value", 2, Form::scalar);
    }
    if (node.is({"Scatter"})) node.op = "ScatterElements";
    if (node.is({"BatchNormalization"})) node.attributes.erase("spatial");
    if (node.is({"Upsample", "Resize"})) upgrade_resize(node);
    if (node.is({"Softmax", "LogSoftmax", "Hardmax"})) upgrade_softmax(node);
    if (node.is({"Scan"}) && opset_ < 9) {
      unsupported("Scan of opset 8 cannot be restated in opset 13");
    }
  }

  void to_input(OnnxNode& node, const std::string& name, size_t index, Form form = Form::list) {
    const auto found = node.attributes.extract(name);
    if (found.empty()) return;
    const Attribute& given = found.mapped();
    const Tensor list = given.floats.empty()
                            ? Tensor::from(given.integers, {std::ssize(given.integers)})
                            : Tensor::from(given.floats, {std::ssize(given.floats)});
    node.inputs.resize(std::max(node.inputs.size(), index + 1));
    node.inputs[index] = writer_.constant(node.outputs[0] + "_" + name,
                                          form == Form::scalar ? list.reshaped({}) : list);
  }

  void upgrade_resize(OnnxNode& node) {
    if (opset_ < 11) {
      to_input(node, "scales", 1);
      node.op = "Resize";
      node.inputs.insert(node.inputs.begin() + 1, "");
      node.attributes["coordinate_transformation_mode"] = Attribute::of("asymmetric");
      node.attributes["nearest_mode"] = Attribute::of("floor");
    }
    // An empty tensor stood for one that is left out.
    for (std::string& input : node.inputs) {
      const Tensor values = graph_.constant(input);
      if (values.present() && values.elements() == 0) input.clear();
    }
  }

  // It used to run over all the axes from its own on.
  void upgrade_softmax(OnnxNode& node) {
    const int64_t axis = node.integer("axis", 1);
    if (axis == -1) return;
    const std::string result = node.outputs[0];
    const std::string shape = writer_.node(result + "_shape", "Shape", {node.inputs[0]});
    node.inputs = {
        writer_.node(result + "_rows", "Flatten", node.inputs, {{"axis", Attribute::of(axis)}})};
    node.outputs = {namer_(result + "_flat")};
    node.attributes["axis"] = Attribute::of(-1);
    graph_.nodes.push_back(node);
    node = {"Reshape", {node.outputs[0], shape}, {result}};
  }

  OnnxGraph& graph_;
  Namer& namer_;
  GraphWriter writer_;
  int64_t opset_;
};

}  // namespace

void upgrade_opset(Document& document) {
  int64_t& opset = document.opsets[""];
  document.ir_version = std::max(document.ir_version, ir_version_of_that);
  if (opset >= per_channel_opset) return;
  if (opset < oldest_opset) {
    unsupported("expected an opset from {} on, got {}", oldest_opset, opset);
  }
  Namer namer(document.graph);
  Upgrader(document.graph, namer, std::exchange(opset, per_channel_opset)).run();
}

}  // namespace foveal::quantizer
