#include "quantize/document.hpp"

#include "core/errors.hpp"

namespace foveal::quantizer {

bool OnnxNode::is(std::initializer_list<std::string_view> ops) const {
  return domain.empty() && std::find(ops.begin(), ops.end(), op) != ops.end();
}

std::vector<int64_t> OnnxNode::integers(const std::string& attribute) const {
  return attributes.contains(attribute) ? attributes.at(attribute).integers
                                        : std::vector<int64_t>();
}

int64_t OnnxNode::integer(const std::string& attribute, int64_t fallback) const {
  const std::vector<int64_t> all = integers(attribute);
  return all.empty() ? fallback : all[0];
}

float OnnxNode::real(const std::string& attribute, float fallback) const {
  const auto found = attributes.find(attribute);
  return found == attributes.end() || found->second.floats.empty() ? fallback
                                                                   : found->second.floats[0];
}

std::string OnnxNode::text(const std::string& attribute, const std::string& fallback) const {
  return attributes.contains(attribute) ? attributes.at(attribute).text : fallback;
}

Names OnnxNode::reads() const {
  Names names(inputs.begin(), inputs.end());
  for (const auto& [key, attribute] : attributes) {
    if (attribute.graph == nullptr) continue;
    const OnnxGraph& body = *attribute.graph;
    Names outer;
    for (const auto& [value, readers] : body.readers()) outer.insert(value);
    for (const auto& [value, tensor] : body.constants) outer.erase(value);
    for (const Declaration& input : body.inputs) outer.erase(input.name);
    for (const OnnxNode& node : body.nodes) {
      for (const std::string& output : node.outputs) outer.erase(output);
    }
    names.merge(outer);
  }
  names.erase("");
  return names;
}

Tensor OnnxGraph::constant(const std::string& name) const {
  return constants.contains(name) ? constants.at(name) : Tensor();
}

std::map<std::string, std::vector<size_t>> OnnxGraph::readers() const {
  std::map<std::string, std::vector<size_t>> all;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].reads()) all[name].push_back(i);
  }
  for (const Declaration& output : outputs) all[output.name].push_back(nodes.size());
  return all;
}

std::string Namer::operator()(const std::string& wanted) {
  std::string name = wanted;
  for (int count = 2; !taken_.insert(name).second; ++count) {
    name = fmt::format("{}_{}", wanted, count);
  }
  return name;
}

void Namer::take_all(const OnnxGraph& graph) {
  for (const auto& [name, tensor] : graph.constants) taken_.insert(name);
  for (const Declaration& input : graph.inputs) taken_.insert(input.name);
  for (const OnnxNode& node : graph.nodes) {
    taken_.insert(node.name);
    taken_.insert(node.outputs.begin(), node.outputs.end());
    for (const auto& [key, attribute] : node.attributes) {
      if (attribute.graph != nullptr) take_all(*attribute.graph);
    }
  }
}

std::string GraphWriter::constant(const std::string& name, const Tensor& values) {
  return graph_.constants.emplace(namer_(name), values).first->first;
}

std::string GraphWriter::node(const std::string& output, const std::string& op,
                              std::vector<std::string> inputs,
                              std::map<std::string, Attribute> attributes) {
  std::string name = namer_(output);
  graph_.nodes.push_back({op, std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

}  // namespace foveal::quantizer
