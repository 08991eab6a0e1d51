#include "import/onnx/proto.hpp"

#include <protozero/pbf_reader.hpp>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/blueprint.hpp"

namespace foveal::onnx {

namespace {

using protozero::pbf_wire_type;

// One field of a message. protozero only asserts on a wrong wire type, so each read checks it.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader) : reader_(reader) {}

  uint32_t number() const { return reader_.tag(); }
  void skip() { reader_.skip(); }

  std::string_view bytes() {
    require(pbf_wire_type::length_delimited);
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }
  int64_t integer() {
    require(pbf_wire_type::varint);
    return reader_.get_int64();
  }

  // Repeated numbers come packed or one by one.
  void append_to(std::vector<int64_t>& values) {
    if (!is_packed()) return values.push_back(integer());
    for (const int64_t value : reader_.get_packed_int64()) values.push_back(value);
  }
  template <std::floating_point T>
  void append_to(std::vector<T>& values) {
    if (!is_packed()) {
      require(sizeof(T) == 4 ? pbf_wire_type::fixed32 : pbf_wire_type::fixed64);
      return values.push_back(
          static_cast<T>(sizeof(T) == 4 ? reader_.get_float() : reader_.get_double()));
    }
    const std::string_view packed = bytes();
    const size_t before = values.size();
    values.resize(before + packed.size() / sizeof(T));
    packed.copy(reinterpret_cast<char*>(values.data() + before),
                (values.size() - before) * sizeof(T));
  }

 private:
  bool is_packed() const { return reader_.wire_type() == pbf_wire_type::length_delimited; }
  void require(pbf_wire_type type) const {
    if (reader_.wire_type() != type) throw protozero::unknown_pbf_wire_type_exception();
  }

  protozero::pbf_reader& reader_;
};

// `read` must consume or skip the field that it is given.
template <class Read>
void for_each_field(std::string_view message, const Read& read) {
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next()) read(Field(reader));
}

// The field `number` of a message, if it has one.
std::optional<std::string_view> find_bytes(std::string_view message, uint32_t number) {
  std::optional<std::string_view> found;
  for_each_field(message, [&](Field field) {
    field.number() == number ? void(found = field.bytes()) : field.skip();
  });
  return found;
}

std::optional<int64_t> find_integer(std::string_view message, uint32_t number) {
  std::optional<int64_t> found;
  for_each_field(message, [&](Field field) {
    field.number() == number ? void(found = field.integer()) : field.skip();
  });
  return found;
}

std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

void read_opset(std::string_view message, int64_t& opset) {
  if (canonical_domain(find_bytes(message, 1).value_or("")).empty()) {
    opset = find_integer(message, 2).value_or(0);
  }
}

ValueProto parse_value(std::string_view message) {
  ValueProto value{find_bytes(message, 1).value_or("")};
  const std::string_view type = find_bytes(message, 2).value_or("");
  const std::optional<std::string_view> tensor = find_bytes(type, 1);
  value.is_tensor = tensor || type.empty();
  if (!tensor) return value;
  value.type = static_cast<int>(find_integer(*tensor, 1).value_or(0));
  if (const std::optional<std::string_view> shape = find_bytes(*tensor, 2)) {
    value.dims.emplace();
    for_each_field(*shape, [&](Field dim) {
      value.dims->push_back(std::max<int64_t>(find_integer(dim.bytes(), 1).value_or(-1), -1));
    });
  }
  return value;
}

GraphProto parse_graph(std::string_view message, int depth);

AttributeProto parse_attribute(std::string_view message, int depth) {
  AttributeProto attribute{.bytes = message.size()};
  for_each_field(message, [&](Field field) {
    switch (field.number()) {
      case 1: attribute.name = field.bytes(); break;
      case 2:
      case 7: field.append_to(attribute.floats); break;
      case 3:
      case 8: field.append_to(attribute.integers); break;
      case 4: attribute.text = field.bytes(); break;
      case 5: attribute.tensor = parse_tensor(field.bytes()); break;
      case 6:
        attribute.graph = std::make_shared<GraphProto>(parse_graph(field.bytes(), depth + 1));
        break;
      case 9: attribute.texts.emplace_back(field.bytes()); break;
      case 21: attribute.refers_to = field.bytes(); break;
      default: field.skip();
    }
  });
  return attribute;
}

NodeProto parse_node(std::string_view message, int depth) {
  NodeProto node;
  for_each_field(message, [&](Field field) {
    switch (field.number()) {
      case 1: node.inputs.push_back(field.bytes()); break;
      case 2: node.outputs.push_back(field.bytes()); break;
      case 3: node.name = field.bytes(); break;
      case 4: node.op_type = field.bytes(); break;
      case 5: node.attributes.push_back(parse_attribute(field.bytes(), depth)); break;
      case 7: node.domain = canonical_domain(field.bytes()); break;
      case 8: node.overload = field.bytes(); break;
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
      case 1:
        graph::check_node_count(graph.nodes.size() + 1);
        graph.nodes.push_back(parse_node(field.bytes(), depth));
        break;
      case 5: graph.initializers.push_back(parse_tensor(field.bytes())); break;
      case 11: graph.inputs.push_back(parse_value(field.bytes())); break;
      case 12: graph.outputs.push_back(parse_value(field.bytes())); break;
      case 15: graph.has_sparse_initializers = true; [[fallthrough]];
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
      case 1: signature.op_type = field.bytes(); break;
      case 4: signature.inputs.push_back(field.bytes()); break;
      case 5: signature.outputs.push_back(field.bytes()); break;
      case 7: function.nodes.push_back(parse_node(field.bytes(), 0)); break;
      case 9: read_opset(field.bytes(), function.opset); break;
      case 10: signature.domain = canonical_domain(field.bytes()); break;
      case 11: signature.attributes.push_back(parse_attribute(field.bytes(), 0)); break;
      case 13: signature.overload = field.bytes(); break;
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
      case 1: field.append_to(tensor.dims); break;
      case 2: tensor.type = static_cast<int>(field.integer()); break;
      case 4: field.append_to(tensor.floats); break;
      case 5:
      case 7:
      case 11: field.append_to(tensor.integers); break;
      case 8: tensor.name = field.bytes(); break;
      case 9: tensor.raw_data = field.bytes(); break;
      case 10: field.append_to(tensor.doubles); break;
      case 13: {
        const std::string_view entry = field.bytes();
        tensor.external_data[find_bytes(entry, 1).value_or("")] = find_bytes(entry, 2).value_or("");
        break;
      }
      case 14: tensor.is_external = field.integer() == 1; break;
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
        case 7: model.graph = parse_graph(field.bytes(), 0); break;
        case 8: read_opset(field.bytes(), model.opset); break;
        case 25: model.functions.push_back(parse_function(field.bytes())); break;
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
