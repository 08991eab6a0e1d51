#pragma once

// Runs of a document's nodes, each as a model of its own. All samples go through one segment before
// the next, so that a layer can be fitted to what the layers before it really give.

#include <optional>

#include "foveal/model.hpp"
#include "quantize/document.hpp"

namespace foveal::quantizer {

// The nodes from `begin` up to `end`. Its inputs are all that they read from before, and its
// outputs all that is read later.
Document slice(const Document& whole, size_t begin, size_t end);
// The same for nodes and outputs of the caller's choice.
Document excerpt(const Document& whole, std::span<const OnnxNode> nodes, const Names& outputs);

class Segment {
 public:
  Segment(Document part, Device device) : part_(std::move(part)), device_(std::move(device)) {}

  // Adds its outputs to the values, which hold its inputs.
  void run(Values& values);

 private:
  Document part_;
  Device device_;
  // Made in the first run, which tells the inputs' types.
  std::optional<Model> model_;
};

// Says which values are still needed at each node.
class Lifetimes {
 public:
  explicit Lifetimes(const OnnxGraph& graph) : readers_(graph.readers()) {}

  bool is_needed(const std::string& name, size_t from_node) const {
    return readers_.contains(name) && readers_.at(name).back() >= from_node;
  }
  void drop_dead(Values& values, size_t from_node) const {
    std::erase_if(values, [&](const auto& entry) { return !is_needed(entry.first, from_node); });
  }

 private:
  std::map<std::string, std::vector<size_t>> readers_;
};

NamedTensors named(const Values& values);

}  // namespace foveal::quantizer
