#pragma once

// An ONNX file that can be edited and written again. What the quantizer has no use for is kept as
// the bytes that it came in.

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "foveal/tensor.hpp"

namespace foveal::quantizer {

using Names = std::set<std::string>;
using Values = std::map<std::string, Tensor>;

struct OnnxGraph;

struct Attribute {
  std::vector<int64_t> integers = {};
  std::vector<float> floats = {};
  std::string text = {};
  std::shared_ptr<OnnxGraph> graph = {};
  // Its encoded fields, but for the name and the graph.
  std::string rest = {};

  static Attribute of(int64_t value);
  static Attribute of(const std::string& value);
};

struct OnnxNode {
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes = {};
  std::string name = {};
  std::string domain = {};
  std::string rest = {};

  // Whether it is one of these standard operators.
  bool is(std::initializer_list<std::string_view> ops) const;
  // Empty if there is none.
  std::string input(size_t index) const { return index < inputs.size() ? inputs[index] : ""; }
  std::vector<int64_t> integers(const std::string& attribute) const;
  int64_t integer(const std::string& attribute, int64_t fallback) const;
  float real(const std::string& attribute, float fallback) const;
  std::string text(const std::string& attribute, const std::string& fallback) const;
  // Its inputs, and all that its subgraphs read from around them.
  Names reads() const;
};

// An input, an output, or what is known of a value between nodes.
struct Declaration {
  std::string name;
  std::string message;

  // Of any shape, and by default of any type.
  static Declaration of(const std::string& name, DataType type = DataType::none);
};

struct OnnxGraph {
  std::vector<OnnxNode> nodes;
  // The initializers, and the tensors of Constant nodes.
  Values constants;
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::vector<Declaration> annotations;
  std::string rest;

  // Not present() unless there is one by that name.
  Tensor constant(const std::string& name) const;
  // The indices of the nodes that read each value, with nodes.size() for an output.
  std::map<std::string, std::vector<size_t>> readers() const;
};

// Gives names that a graph and its subgraphs do not use yet.
class Namer {
 public:
  explicit Namer(const OnnxGraph& graph) { take_all(graph); }
  std::string operator()(const std::string& wanted);

 private:
  void take_all(const OnnxGraph& graph);

  Names taken_;
};

// Appends to a graph. Each call returns the name of what it added.
class GraphWriter {
 public:
  GraphWriter(OnnxGraph& graph, Namer& namer) : graph_(graph), namer_(namer) {}

  std::string name(const std::string& wanted) { return namer_(wanted); }
  std::string constant(const std::string& name, const Tensor& values);
  std::string node(const std::string& output, const std::string& op,
                   std::vector<std::string> inputs,
                   std::map<std::string, Attribute> attributes = {});

 private:
  OnnxGraph& graph_;
  Namer& namer_;
};

struct Document {
  OnnxGraph graph;
  int64_t ir_version = 0;
  // By domain. The standard's is empty.
  std::map<std::string, int64_t> opsets;
  std::string rest;

  static Document read(const std::filesystem::path& path);
  // Without the constants that nothing reads.
  std::string serialize() const;
};

// As onnx.proto numbers it.
int64_t onnx_type_of(DataType type);

}  // namespace foveal::quantizer
