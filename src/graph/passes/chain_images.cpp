#include <map>
#include <set>

#include "graph/passes/passes.hpp"
#include "ops/vision/chain.hpp"

namespace foveal::graph {

namespace {

constexpr int no_chain = -1;

ops::Banding banding_of(const Ir& ir, const Node& node) {
  const auto banding = ops::definition_of(node.op).banding;
  if (banding == nullptr) return {};
  std::vector<Argument> inputs;
  for (const int input : node.inputs) inputs.push_back(ir.argument(input));
  return banding(node.op, inputs);
}

// For each node, the node that ends its chain. Going backwards, a node joins a chain if nothing
// outside it, and nothing that needs a whole image, reads the node's outputs.
std::vector<int> find_chain_ends(const Ir& ir) {
  std::vector<int> ends(ir.nodes.size());
  std::vector<std::optional<int>> readers(ir.values.size());
  const auto add_reader = [](std::optional<int>& known, int chain) {
    known = known.value_or(chain) == chain ? chain : no_chain;
  };
  for (const Boundary& output : ir.outputs) add_reader(readers[output.value], no_chain);
  for (int i = static_cast<int>(ir.nodes.size()) - 1; i >= 0; --i) {
    const Node& node = ir.nodes[i];
    const ops::Banding banding = banding_of(ir, node);
    std::optional<int> chain;
    for (const int output : node.outputs) {
      if (readers[output]) add_reader(chain, *readers[output]);
    }
    ends[i] = banding.writes_rows && chain.value_or(no_chain) != no_chain ? *chain : i;
    for (const int input : node.inputs) {
      if (input != no_value) add_reader(readers[input], banding.reads_rows ? ends[i] : no_chain);
    }
  }
  return ends;
}

Node join_links(const std::vector<Node>& links) {
  std::map<int, int> slots = {{no_value, ops::ImageChain::left_out}};
  std::vector<int> made;
  std::set<int> is_made;
  std::vector<int> inputs;
  for (const Node& link : links) {
    for (const int input : link.inputs) {
      if (!is_made.contains(input) && slots.emplace(input, inputs.size()).second) {
        inputs.push_back(input);
      }
    }
    made.insert(made.end(), link.outputs.begin(), link.outputs.end());
    is_made.insert(link.outputs.begin(), link.outputs.end());
  }
  for (size_t i = 0; i < made.size(); ++i) slots[made[i]] = static_cast<int>(inputs.size() + i);

  ops::ImageChain chain;
  std::vector<std::string_view> labels;
  for (const Node& link : links) {
    chain.links.push_back({link.op});
    for (const int input : link.inputs) chain.links.back().inputs.push_back(slots.at(input));
    labels.emplace_back(link.label);
  }
  return {chain, inputs, links.back().outputs, links.front().name, join(labels, "+")};
}

}  // namespace

void chain_images(Ir& ir) {
  const std::vector<int> ends = find_chain_ends(ir);
  std::vector<std::vector<Node>> chains(ends.size());
  for (size_t i = 0; i < ends.size(); ++i) chains[ends[i]].push_back(std::move(ir.nodes[i]));
  ir.nodes.clear();
  for (std::vector<Node>& links : chains) {
    if (!links.empty()) {
      ir.nodes.push_back(links.size() == 1 ? std::move(links[0]) : join_links(links));
    }
  }
}

}  // namespace foveal::graph
