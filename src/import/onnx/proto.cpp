#include "import/onnx/proto.hpp"

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/blueprint.hpp"
#include "import/onnx/fields.hpp"
#include "import/onnx/wire.hpp"

namespace foveal::onnx {

namespace {

std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

void read_opset(std::string_view message, int64_t& opset) {
  if (canonical_domain(find_bytes(message, tags::operator_set::domain).value_or("")).empty()) {
    opset = find_integer(message, tags::operator_set::version).value_or(0);
  }
}

void read_entry(std::string_view message, std::map<std::string_view, std::string_view>& entries) {
  entries[find_bytes(message, tags::entry::key).value_or("")] =
      find_bytes(message, tags::entry::value).value_or("");
}

ValueProto parse_type(std::string_view type) {
  ValueProto value;
  std::optional<std::string_view> tensor = find_bytes(type, tags::type::tensor_type);
  value.is_tensor = tensor || type.empty();
  if (const std::optional<std::string_view> list = find_bytes(type, tags::type::sequence_type)) {
    value.is_sequence = true;
    tensor = find_bytes(find_bytes(*list, tags::sequence_type::elem_type).value_or(""),
                        tags::type::tensor_type);
  }
  if (!tensor) return value;
  value.type = static_cast<int>(find_integer(*tensor, tags::tensor_type::elem_type).value_or(0));
  if (const std::optional<std::string_view> shape = find_bytes(*tensor, tags::tensor_type::shape)) {
    value.dims.emplace();
    for_each_field(*shape, [&](Field field) {
      const std::string_view dim = field.bytes();
      value.dims->push_back(
          std::max(find_integer(dim, tags::dimension::dim_value).value_or(any_size), any_size));
      value.dim_names.push_back(find_bytes(dim, tags::dimension::dim_param).value_or(""));
    });
  }
  return value;
}

ValueProto parse_value(std::string_view message) {
  ValueProto value = parse_type(find_bytes(message, tags::value_info::type).value_or(""));
  value.name = find_bytes(message, tags::value_info::name).value_or("");
  return value;
}

TensorProto parse_sparse_tensor(std::string_view message) {
  TensorProto tensor;
  std::vector<TensorProto>& parts = tensor.sparse_parts;
  parts.resize(2);
  for_each_field(message, [&](Field field) {
    switch (field.number()) {
      case tags::sparse_tensor::values: parts[0] = parse_tensor(field.bytes()); break;
      case tags::sparse_tensor::indices: parts[1] = parse_tensor(field.bytes()); break;
      case tags::sparse_tensor::dims: field.append_to(tensor.dims); break;
      default: field.skip();
    }
  });
  tensor.name = parts[0].name;
  tensor.type = parts[0].type;
  return tensor;
}

GraphProto parse_graph(std::string_view message, int depth);

AttributeProto parse_attribute(std::string_view message, int depth) {
  AttributeProto attribute{.bytes = message.size()};
  for_each_field(message, [&](Field field) {
    switch (field.number()) {
      case tags::attribute::name: attribute.name = field.bytes(); break;
      case tags::attribute::f:
      case tags::attribute::floats: field.append_to(attribute.floats); break;
      case tags::attribute::i:
      case tags::attribute::ints: field.append_to(attribute.integers); break;
      case tags::attribute::s: attribute.text = field.bytes(); break;
      case tags::attribute::t: attribute.tensor = parse_tensor(field.bytes()); break;
      case tags::attribute::sparse_tensor:
        attribute.tensor = parse_sparse_tensor(field.bytes());
        break;
      case tags::attribute::tp: attribute.type = parse_type(field.bytes()); break;
      case tags::attribute::g:
        attribute.graph = std::make_shared<GraphProto>(parse_graph(field.bytes(), depth + 1));
        break;
      case tags::attribute::strings: attribute.texts.emplace_back(field.bytes()); break;
      case tags::attribute::ref_attr_name: attribute.refers_to = field.bytes(); break;
      default: field.skip();
    }
  });
  return attribute;
}

NodeProto parse_node(std::string_view message, int depth) {
  NodeProto node;
  for_each_field(message, [&](Field field) {
    switch (field.number()) {
      case tags::node::input: node.inputs.push_back(field.bytes()); break;
      case tags::node::output: node.outputs.push_back(field.bytes()); break;
      case tags::node::name: node.name = field.bytes(); break;
      case tags::node::op_type: node.op_type = field.bytes(); break;
      case tags::node::attribute:
        node.attributes.push_back(parse_attribute(field.bytes(), depth));
        break;
      case tags::node::domain: node.domain = canonical_domain(field.bytes()); break;
      case tags::node::overload: node.overload = field.bytes(); break;
      default: field.skip();
    }
  });
  return node;
}

GraphProto parse_graph(std::string_view message, int depth) {
  if (depth > max_nesting) unsupported("subgraphs nest more than {} deep", max_nesting);
  GraphProto graph;
  for_each_field(message, [&](Field field) {
    switch (field.number()) {
      case tags::graph::node:
        graph::check_node_count(graph.nodes.size() + 1);
        graph.nodes.push_back(parse_node(field.bytes(), depth));
        break;
      case tags::graph::initializer:
        graph.initializers.push_back(parse_tensor(field.bytes()));
        break;
      case tags::graph::input: graph.inputs.push_back(parse_value(field.bytes())); break;
      case tags::graph::output: graph.outputs.push_back(parse_value(field.bytes())); break;
      case tags::graph::sparse_initializer:
        graph.initializers.push_back(parse_sparse_tensor(field.bytes()));
        break;
      default: field.skip();
    }
  });
  return graph;
}

FunctionProto parse_function(std::string_view message) {
  FunctionProto function{.bytes = message.size()};
  NodeProto& signature = function.signature;
  for_each_field(message, [&](Field field) {
    switch (field.number()) {
      case tags::function::name: signature.op_type = field.bytes(); break;
      case tags::function::input: signature.inputs.push_back(field.bytes()); break;
      case tags::function::output: signature.outputs.push_back(field.bytes()); break;
      case tags::function::node: function.nodes.push_back(parse_node(field.bytes(), 0)); break;
      case tags::function::opset_import: read_opset(field.bytes(), function.opset); break;
      case tags::function::domain: signature.domain = canonical_domain(field.bytes()); break;
      case tags::function::attribute_proto:
        signature.attributes.push_back(parse_attribute(field.bytes(), 0));
        break;
      case tags::function::overload: signature.overload = field.bytes(); break;
      default: field.skip();
    }
  });
  return function;
}

}  // namespace

TensorProto parse_tensor(std::string_view content) {
  TensorProto tensor;
  for_each_field(content, [&](Field field) {
    switch (field.number()) {
      case tags::tensor::dims: field.append_to(tensor.dims); break;
      case tags::tensor::data_type: tensor.type = static_cast<int>(field.integer()); break;
      case tags::tensor::float_data: field.append_to(tensor.floats); break;
      case tags::tensor::int32_data:
      case tags::tensor::int64_data:
      case tags::tensor::uint64_data: field.append_to(tensor.integers); break;
      case tags::tensor::name: tensor.name = field.bytes(); break;
      case tags::tensor::raw_data: tensor.raw_data = field.bytes(); break;
      case tags::tensor::double_data: field.append_to(tensor.doubles); break;
      case tags::tensor::external_data: read_entry(field.bytes(), tensor.external_data); break;
      case tags::tensor::data_location: tensor.is_external = field.integer() == 1; break;
      default: field.skip();
    }
  });
  return tensor;
}

ModelProto parse_model(std::string_view content) {
  ModelProto model;
  try {
    for_each_field(content, [&](Field field) {
      switch (field.number()) {
        case tags::model::graph: model.graph = parse_graph(field.bytes(), 0); break;
        case tags::model::opset_import: read_opset(field.bytes(), model.opset); break;
        case tags::model::metadata_props: read_entry(field.bytes(), model.metadata); break;
        case tags::model::functions:
          model.functions.push_back(parse_function(field.bytes()));
          break;
        default: field.skip();
      }
    });
  } catch (const protozero::end_of_buffer_exception&) {
    invalid("the file is truncated, or is not an ONNX model");
  } catch (const protozero::exception&) {
    invalid("the file is not an ONNX model, or is damaged");
  }
  return model;
}

}  // namespace foveal::onnx
