// The importer's parser gives the values. This walks the same messages for the bytes to keep.

#include "core/mapped_file.hpp"
#include "import/onnx/fields.hpp"
#include "import/onnx/tensors.hpp"
#include "import/onnx/wire.hpp"
#include "quantize/document.hpp"

namespace foveal::quantizer {

namespace {

namespace tags = onnx::tags;

// A message's encoded fields, but for those.
std::string fields_without(std::string_view message, std::initializer_list<uint32_t> numbers) {
  std::string kept;
  std::string_view rest = message;
  onnx::for_each_field(message, [&](onnx::Field field) {
    const bool keeps = std::find(numbers.begin(), numbers.end(), field.number()) == numbers.end();
    field.skip();
    if (keeps) kept += rest.substr(0, rest.size() - field.rest().size());
    rest = field.rest();
  });
  return kept;
}

std::vector<std::string_view> repeated(std::string_view message, uint32_t number) {
  std::vector<std::string_view> all;
  onnx::for_each_field(message, [&](onnx::Field field) {
    field.number() == number ? all.push_back(field.bytes()) : field.skip();
  });
  return all;
}

std::vector<Declaration> declarations(std::string_view graph, uint32_t number) {
  std::vector<Declaration> all;
  for (const std::string_view message : repeated(graph, number)) {
    all.push_back({std::string(onnx::find_bytes(message, tags::value_info::name).value_or("")),
                   std::string(message)});
  }
  return all;
}

OnnxGraph read_graph(const onnx::GraphProto& parsed, std::string_view message,
                     const onnx::Source& source);

OnnxNode read_node(const onnx::NodeProto& parsed, std::string_view message,
                   const onnx::Source& source) {
  namespace field = tags::node;
  OnnxNode node{.op = std::string(parsed.op_type),
                .inputs = {parsed.inputs.begin(), parsed.inputs.end()},
                .outputs = {parsed.outputs.begin(), parsed.outputs.end()},
                .name = std::string(parsed.name),
                .domain = std::string(parsed.domain),
                .rest = fields_without(message, {field::input, field::output, field::name,
                                                 field::op_type, field::attribute, field::domain})};
  const std::vector<std::string_view> attributes = repeated(message, field::attribute);
  for (size_t i = 0; i < attributes.size(); ++i) {
    const onnx::AttributeProto& given = parsed.attributes[i];
    Attribute& attribute = node.attributes[std::string(given.name)];
    attribute = {
        .integers = given.integers,
        .floats = given.floats,
        .text = std::string(given.text),
        .rest = fields_without(attributes[i], {tags::attribute::name, tags::attribute::g})};
    if (const auto body = onnx::find_bytes(attributes[i], tags::attribute::g)) {
      attribute.graph = std::make_shared<OnnxGraph>(read_graph(*given.graph, *body, source));
    }
  }
  return node;
}

OnnxGraph read_graph(const onnx::GraphProto& parsed, std::string_view message,
                     const onnx::Source& source) {
  namespace field = tags::graph;
  OnnxGraph graph{
      .inputs = declarations(message, field::input),
      .outputs = declarations(message, field::output),
      .annotations = declarations(message, field::value_info),
      .rest = fields_without(message, {field::node, field::initializer, field::sparse_initializer,
                                       field::input, field::output, field::value_info})};
  const auto add_constant = [&](std::string_view name, const onnx::TensorProto& tensor) {
    if (!onnx::data_type(tensor.type)) {
      invalid("it is already quantized: \"{}\" is of {}", name, onnx::type_name(tensor.type));
    }
    graph.constants.emplace(name, onnx::load_tensor(tensor, source));
  };
  for (const onnx::TensorProto& tensor : parsed.initializers) add_constant(tensor.name, tensor);
  // Older models list their weights among the inputs.
  std::erase_if(graph.inputs,
                [&](const Declaration& input) { return graph.constants.contains(input.name); });
  const std::vector<std::string_view> nodes = repeated(message, field::node);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const onnx::NodeProto& node = parsed.nodes[i];
    if (node.op_type == "Constant" && node.domain.empty() && node.outputs.size() == 1 &&
        node.attributes.size() == 1 && node.attributes[0].tensor) {
      add_constant(node.outputs[0], node.attributes[0].tensor.value());
    } else {
      graph.nodes.push_back(read_node(node, nodes[i], source));
    }
  }
  return graph;
}

}  // namespace

Document Document::read(const std::filesystem::path& path) {
  namespace field = tags::model;
  const MappedFile file(path);
  const std::string_view message = file.content();
  const onnx::ModelProto parsed = onnx::parse_model(message);
  const std::optional<std::string_view> graph = onnx::find_bytes(message, field::graph);
  if (!parsed.graph || !graph) invalid("expected an ONNX model");
  std::vector files = {std::filesystem::absolute(path)};
  Document document{
      .graph = read_graph(*parsed.graph, *graph, {files, [&] { file.release_pages(); }}),
      .ir_version = onnx::find_integer(message, field::ir_version).value_or(0),
      .rest = fields_without(message, {field::ir_version, field::graph, field::opset_import})};
  for (const std::string_view set : repeated(message, field::opset_import)) {
    const std::string_view domain = onnx::find_bytes(set, tags::operator_set::domain).value_or("");
    document.opsets[std::string(domain == "ai.onnx" ? "" : domain)] =
        onnx::find_integer(set, tags::operator_set::version).value_or(0);
  }
  return document;
}

}  // namespace foveal::quantizer
