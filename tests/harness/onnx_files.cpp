#include "harness/onnx_files.hpp"

#include <protozero/pbf_writer.hpp>

namespace foveal::test {

namespace {

using Writer = protozero::pbf_writer;

// A graph's fields.
enum : protozero::pbf_tag_type {
  node_field = 1,
  constant_field = 5,
  input_field = 11,
  output_field
};

void add_port(Writer& graph, protozero::pbf_tag_type field, const std::string& name,
              const Shape& sizes) {
  Writer value(graph, field);
  value.add_string(1, name);
  Writer type(value, 2);
  Writer tensor(type, 1);
  tensor.add_int32(1, 1);
  Writer shape(tensor, 2);
  for (const int64_t size : sizes) Writer(shape, 1).add_int64(1, size);
}

std::string onnx_with(FunctionRef<void(Writer&)> write_graph) {
  std::string content;
  Writer model(content);
  {
    Writer graph(model, 7);
    write_graph(graph);
  }
  Writer(model, 8).add_int64(2, 13);
  return content;
}

}  // namespace

std::string onnx_chain(const std::vector<std::string>& operators) {
  return onnx_with([&](Writer& graph) {
    for (size_t i = 0; i < operators.size(); ++i) {
      Writer node(graph, node_field);
      node.add_string(1, i == 0 ? "x" : std::to_string(i));
      node.add_string(2, i + 1 == operators.size() ? "y" : std::to_string(i + 1));
      node.add_string(4, operators[i]);
    }
    add_port(graph, input_field, "x", {2});
    add_port(graph, output_field, "y", {2});
  });
}

std::string onnx_giving(const NamedTensors& outputs, const Shape& input) {
  return onnx_with([&](Writer& graph) {
    add_port(graph, input_field, "x", input);
    for (const auto& [name, values] : outputs) {
      add_port(graph, output_field, name, values.shape());
      Writer tensor(graph, constant_field);
      tensor.add_packed_int64(1, values.shape().begin(), values.shape().end());
      tensor.add_int32(2, 1);
      tensor.add_string(8, name);
      tensor.add_bytes(9, reinterpret_cast<const char*>(values.raw_data()), values.info().bytes());
    }
  });
}

}  // namespace foveal::test
