#include "import/tflite/variables.hpp"

namespace foveal::tflite {

Variables::Variables(const ModelFile& file) {
  const bool has_resources = file.has_operator("VAR_HANDLE");
  for (int i = 0; has_resources && i < file.subgraph_count(); ++i) {
    find_initializers(file, file.subgraph(i));
  }
  bool knows_writers = true;
  for (int i = 0; i < file.subgraph_count(); ++i) {
    if (has_resources && !note_resources(file, file.subgraph(i), initializers_.contains(i))) {
      knows_writers = false;
    }
    const std::vector<Table> tensors = file.subgraph(i).tables(field::tensors);
    for (int tensor = 0; tensor < std::ssize(tensors); ++tensor) {
      if (tensors[tensor].scalar<uint8_t>(field::is_variable).value_or(0) == 0) continue;
      graph::check_node_count(count());
      tensors_[{i, tensor}] = count();
      entries_.push_back({.changes = true});
    }
  }
  for (Entry& entry : entries_) entry.changes = entry.changes || !knows_writers;
}

size_t Variables::resource_of(const Table& op) {
  std::pair<std::string_view, std::string_view> name;
  if (const std::optional<Table> options = op.table(field::options)) {
    name = {options->bytes(field::container), options->bytes(field::shared_name)};
  }
  const auto [found, is_new] = resources_.emplace(name, count());
  if (is_new) entries_.emplace_back();
  return found->second;
}

void Variables::find_initializers(const ModelFile& file, const Table& subgraph) {
  for (const Table& op : subgraph.tables(field::operators)) {
    if (file.name_of(op) != "CALL_ONCE") continue;
    const std::optional<Table> options = op.table(field::options);
    initializers_.insert(options ? options->scalar<int32_t>(0).value_or(0) : 0);
  }
}

bool Variables::note_resources(const ModelFile& file, const Table& subgraph, bool is_initializer) {
  // By tensor.
  std::map<int, size_t> handles;
  bool knows_writers = true;
  for (const Table& op : subgraph.tables(field::operators)) {
    const std::string name = file.name_of(op);
    if (name == "VAR_HANDLE") {
      for (const int tensor : op.list<int32_t>(field::outputs)) handles[tensor] = resource_of(op);
    }
    if (name != "ASSIGN_VARIABLE" || is_initializer) continue;
    const std::vector<int> inputs = op.list<int32_t>(field::inputs);
    if (!inputs.empty() && handles.contains(inputs[0])) {
      entries_[handles.at(inputs[0])].changes = true;
    } else {
      knows_writers = false;
    }
  }
  return knows_writers;
}

}  // namespace foveal::tflite
