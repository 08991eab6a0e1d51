#pragma once

// The parts of onnx.proto that inference needs. The views point into the file's content.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::onnx {

struct GraphProto;

struct TensorProto {
  std::string_view name;
  int type = 0;
  std::vector<int64_t> dims;
  std::optional<std::string_view> raw_data;
  // Where there is no raw data, one of these holds the values.
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external_data;
  // A sparse tensor has none of those, but these two: its values, and their indices.
  std::vector<TensorProto> sparse_parts;
};

struct ValueProto {
  std::string_view name;
  // Not a sequence, a map, an optional or a sparse tensor.
  bool is_tensor = true;
  // The rest is then of its entries.
  bool is_sequence = false;
  int type = 0;
  // With −1 for sizes that are named or left open.
  std::optional<std::vector<int64_t>> dims;
  std::vector<std::string_view> dim_names;
};

struct AttributeProto {
  std::string_view name;
  // In a function's body: the caller's attribute that stands here.
  std::string_view refers_to;
  std::vector<float> floats;
  std::vector<int64_t> integers;
  std::string_view text;
  std::vector<std::string> texts;
  std::optional<TensorProto> tensor;
  std::shared_ptr<GraphProto> graph;
  ValueProto type;
  // In the file.
  size_t bytes = 0;
};

struct NodeProto {
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
  std::string_view overload;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueProto> inputs;
  std::vector<ValueProto> outputs;
};

struct FunctionProto {
  // Its name, domain, overload, parameters and default attributes.
  NodeProto signature;
  std::vector<NodeProto> nodes;
  int64_t opset = 0;
  // In the file.
  size_t bytes = 0;
};

struct ModelProto {
  // Of the default domain.
  int64_t opset = 0;
  std::optional<GraphProto> graph;
  std::vector<FunctionProto> functions;
  std::map<std::string_view, std::string_view> metadata;
};

ModelProto parse_model(std::string_view content);
TensorProto parse_tensor(std::string_view content);

}  // namespace foveal::onnx
