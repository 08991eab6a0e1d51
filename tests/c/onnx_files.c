#include "onnx_files.h"

#include <string.h>

// From onnx.proto.
enum { model_graph = 7, model_opset = 8, model_metadata = 14, opset_version = 2 };
enum { entry_key = 1, entry_value = 2 };
enum { graph_node = 1, graph_input = 11, graph_output = 12 };
enum { node_input = 1, node_output = 2, node_op = 4 };
enum { value_name = 1, value_type = 2, type_tensor = 1, tensor_element = 1, tensor_shape = 2 };
enum { shape_axis = 1, axis_size = 1, axis_name = 2, element_f32 = 1 };

static void add_varint(onnx_message* message, size_t value) {
  for (; value >= 0x80; value >>= 7) message->bytes[message->size++] = (value & 0x7f) | 0x80;
  message->bytes[message->size++] = value;
}

static onnx_message number(size_t field, size_t value) {
  onnx_message message = {0};
  add_varint(&message, field << 3);
  add_varint(&message, value);
  return message;
}

static onnx_message both(onnx_message first, onnx_message second) {
  memcpy(first.bytes + first.size, second.bytes, second.size);
  first.size += second.size;
  return first;
}

static onnx_message nested(size_t field, onnx_message content) {
  onnx_message header = {0};
  add_varint(&header, field << 3 | 2);
  add_varint(&header, content.size);
  return both(header, content);
}

static onnx_message text(size_t field, const char* value) {
  onnx_message content = {.size = strlen(value)};
  memcpy(content.bytes, value, content.size);
  return nested(field, content);
}

static onnx_message node(const char* op, onnx_message inputs, const char* output) {
  return nested(graph_node, both(inputs, both(text(node_output, output), text(node_op, op))));
}

static onnx_message port(size_t field, const char* name, onnx_message shape) {
  const onnx_message tensor = nested(type_tensor, both(number(tensor_element, element_f32), shape));
  return nested(field, both(text(value_name, name), nested(value_type, tensor)));
}

static onnx_message metadata(const char* key, const char* value) {
  return nested(model_metadata, both(text(entry_key, key), text(entry_value, value)));
}

static onnx_message model(onnx_message graph) {
  return both(nested(model_graph, graph), nested(model_opset, number(opset_version, 13)));
}

onnx_message onnx_accumulator(void) {
  const onnx_message shape = nested(tensor_shape, both(nested(shape_axis, text(axis_name, "batch")),
                                                       nested(shape_axis, number(axis_size, 2))));
  const onnx_message x = text(node_input, "x");
  onnx_message graph = node("Add", both(x, text(node_input, "total")), "sum");
  graph = both(graph, node("Neg", x, "negated"));
  graph = both(graph, both(port(graph_input, "x", shape), port(graph_input, "total", shape)));
  graph = both(graph, both(port(graph_output, "sum", shape), port(graph_output, "negated", shape)));
  return both(model(graph), both(metadata("author", "nobody"), metadata("unit", "µm")));
}

onnx_message onnx_unary(const char* op) {
  const onnx_message any = {0};
  const onnx_message ports = both(port(graph_input, "x", any), port(graph_output, "y", any));
  return model(both(node(op, text(node_input, "x"), "y"), ports));
}
