#include <protozero/pbf_writer.hpp>

#include "core/errors.hpp"
#include "import/onnx/fields.hpp"
#include "import/onnx/tensors.hpp"
#include "quantize/document.hpp"

namespace foveal::quantizer {

namespace {

namespace tags = onnx::tags;
using protozero::pbf_writer;

// Of AttributeProto.AttributeType.
enum : int32_t { integer_attribute = 2, text_attribute = 3 };

// Protobuf parsers refuse anything longer.
void add_message(pbf_writer& writer, uint32_t number, std::string_view message) {
  if (message.size() > INT32_MAX) unsupported("the result would exceed the 2 GiB of one ONNX file");
  writer.add_bytes(number, message.data(), message.size());
}

std::string encode_tensor(const std::string& name, const Tensor& tensor) {
  std::string message;
  pbf_writer writer(message);
  for (const int64_t size : tensor.shape()) writer.add_int64(tags::tensor::dims, size);
  writer.add_int64(tags::tensor::data_type, onnx_type_of(tensor.type()));
  writer.add_string(tags::tensor::name, name);
  const Tensor dense = tensor.contiguous();
  add_message(writer, tags::tensor::raw_data,
              {dense.elements() == 0 ? "" : reinterpret_cast<const char*>(dense.raw_data()),
               static_cast<size_t>(dense.info().bytes())});
  return message;
}

std::string encode_graph(const OnnxGraph& graph);

std::string encode_node(const OnnxNode& node) {
  std::string message = node.rest;
  pbf_writer writer(message);
  for (const std::string& input : node.inputs) writer.add_string(tags::node::input, input);
  for (const std::string& output : node.outputs) writer.add_string(tags::node::output, output);
  if (!node.name.empty()) writer.add_string(tags::node::name, node.name);
  writer.add_string(tags::node::op_type, node.op);
  if (!node.domain.empty()) writer.add_string(tags::node::domain, node.domain);
  for (const auto& [name, attribute] : node.attributes) {
    std::string own = attribute.rest;
    pbf_writer fields(own);
    fields.add_string(tags::attribute::name, name);
    if (attribute.graph != nullptr) {
      add_message(fields, tags::attribute::g, encode_graph(*attribute.graph));
    }
    add_message(writer, tags::node::attribute, own);
  }
  return message;
}

std::string encode_graph(const OnnxGraph& graph) {
  std::string message = graph.rest;
  pbf_writer writer(message);
  Names computed;
  for (const OnnxNode& node : graph.nodes) {
    add_message(writer, tags::graph::node, encode_node(node));
    computed.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const auto& [name, readers] : graph.readers()) {
    if (const Tensor values = graph.constant(name); values.present()) {
      add_message(writer, tags::graph::initializer, encode_tensor(name, values));
    }
  }
  for (const Declaration& input : graph.inputs) {
    add_message(writer, tags::graph::input, input.message);
  }
  for (const Declaration& output : graph.outputs) {
    add_message(writer, tags::graph::output, output.message);
  }
  for (const Declaration& value : graph.annotations) {
    if (computed.contains(value.name)) add_message(writer, tags::graph::value_info, value.message);
  }
  return message;
}

}  // namespace

int64_t onnx_type_of(DataType type) {
  int64_t number = 0;
  while (onnx::data_type(number).value_or(DataType::none) != type) ++number;
  return number;
}

Attribute Attribute::of(int64_t value) {
  Attribute attribute{.integers = {value}};
  pbf_writer writer(attribute.rest);
  writer.add_int64(tags::attribute::i, value);
  writer.add_int32(tags::attribute::type, integer_attribute);
  return attribute;
}

Attribute Attribute::of(const std::string& value) {
  Attribute attribute{.text = value};
  pbf_writer writer(attribute.rest);
  writer.add_string(tags::attribute::s, value);
  writer.add_int32(tags::attribute::type, text_attribute);
  return attribute;
}

Declaration Declaration::of(const std::string& name, DataType type) {
  Declaration declaration{name, {}};
  pbf_writer writer(declaration.message);
  writer.add_string(tags::value_info::name, name);
  if (type != DataType::none) {
    pbf_writer of_value(writer, tags::value_info::type);
    pbf_writer(of_value, tags::type::tensor_type)
        .add_int64(tags::tensor_type::elem_type, onnx_type_of(type));
  }
  return declaration;
}

std::string Document::serialize() const {
  std::string message;
  pbf_writer writer(message);
  writer.add_int64(tags::model::ir_version, ir_version);
  add_message(writer, tags::model::graph, encode_graph(graph));
  for (const auto& [domain, version] : opsets) {
    pbf_writer set(writer, tags::model::opset_import);
    set.add_string(tags::operator_set::domain, domain);
    set.add_int64(tags::operator_set::version, version);
  }
  message += rest;
  return message;
}

}  // namespace foveal::quantizer
