#include "import/tflite/importer.hpp"

#include "graph/session.hpp"
#include "import/tflite/subgraphs.hpp"

namespace foveal::tflite {

namespace {

uint32_t subgraph_of(const Table& signature) {
  return signature.scalar<uint32_t>(field::signature_subgraph).value_or(0);
}

// By default "serving_default", or else the only signature, or else that of the first subgraph.
std::optional<Table> find_signature(const std::vector<Table>& signatures, std::string_view name) {
  std::optional<Table> other;
  for (const Table& signature : signatures) {
    if (signature.bytes(field::signature_key) == (name.empty() ? "serving_default" : name)) {
      return signature;
    }
    if (name.empty() && (signatures.size() == 1 || subgraph_of(signature) == 0)) other = signature;
  }
  return other;
}

// One that is already some port's name would be ambiguous, and is left out.
void add_aliases(const std::vector<Table>& aliases, const std::vector<int>& tensors,
                 std::vector<Port>& ports) {
  if (std::max(aliases.size(), ports.size()) > max_ports) return;
  for (const Table& entry : aliases) {
    const std::string_view alias = entry.bytes(field::alias);
    const auto tensor =
        std::find(tensors.begin(), tensors.end(),
                  int64_t{entry.scalar<uint32_t>(field::aliased_tensor).value_or(0)});
    const auto is_named_so = [&](const Port& port) { return port.is_named(alias); };
    if (tensor != tensors.end() && std::none_of(ports.begin(), ports.end(), is_named_so)) {
      ports[tensor - tensors.begin()].alias = alias;
    }
  }
}

// Most entries are FlatBuffers of their own, for other tools. Text is filled up with zeros.
void add_metadata(ModelFile& file, const Table& entry, graph::Blueprint& blueprint) {
  const std::string_view data =
      file.buffer_at(entry.scalar<uint32_t>(field::metadata_buffer).value_or(0));
  file.count_made(data.size());
  const std::string_view text = data.substr(0, data.find_last_not_of('\0') + 1);
  const auto is_control = [](uint8_t letter) {
    return letter < ' ' && letter != '\t' && letter != '\n' && letter != '\r';
  };
  if (std::none_of(text.begin(), text.end(), is_control)) {
    blueprint.metadata.emplace(entry.bytes(field::metadata_name), text);
  }
}

// What CALL_ONCE calls takes no input, so it runs here, once for all streams.
void initialize(ModelFile& file, Variables& variables) {
  graph::Blueprint blueprint;
  const std::vector<size_t> numbers =
      SubgraphImporter(file, variables, blueprint).add_initializers();
  if (numbers.empty() || file.misses_anything()) return;
  const NamedTensors values = in_context("CALL_ONCE", [&] {
    return graph::Session(std::move(blueprint), Device("cpu", {.threads = 1}))
        .run({}, {}, nullptr, {{}, {}});
  });
  for (int i = 0; i < std::ssize(numbers); ++i) variables[numbers[i]].initial = values[i];
}

graph::Blueprint import_aligned(std::string_view content, std::string_view name) {
  ModelFile file(content);
  graph::Blueprint blueprint;
  const std::vector<Table> signatures = file.root().tables(field::signatures);
  for (const Table& each : signatures) {
    blueprint.signatures.emplace_back(each.bytes(field::signature_key));
  }
  const std::optional<Table> signature = find_signature(signatures, name);
  if (!signature && !name.empty()) {
    invalid("the model has no signature \"{}\"; it has {}", name,
            signatures.empty() ? "none" : join(blueprint.signatures));
  }
  const uint32_t index = signature ? subgraph_of(*signature) : 0;
  // Before any other subgraph's, so that the ports keep their names.
  file.tensors_of(index);

  Variables variables(file);
  initialize(file, variables);
  SubgraphImporter importer(file, variables, blueprint);
  importer.add_main(static_cast<int>(index));
  if (signature) {
    blueprint.signature = signature->bytes(field::signature_key);
    add_aliases(signature->tables(field::signature_inputs),
                file.subgraph(index).list<int32_t>(field::graph_inputs), blueprint.inputs);
    add_aliases(signature->tables(field::signature_outputs),
                file.subgraph(index).list<int32_t>(field::graph_outputs), blueprint.outputs);
  }
  for (const Table& entry : file.root().tables(field::metadata)) {
    add_metadata(file, entry, blueprint);
  }
  file.refuse_what_is_missing();
  if (blueprint.outputs.empty()) invalid("the model has no output");
  if (signatures.size() > 1 && variables.count() > 0) {
    blueprint.file_digest = std::hash<std::string_view>()(content);
  }
  return blueprint;
}

}  // namespace

graph::Blueprint import_model(std::string_view content, std::string_view signature) {
  if (reinterpret_cast<uintptr_t>(content.data()) % 8 == 0) {
    return import_aligned(content, signature);
  }
  // The verifier takes the start to be aligned.
  return import_aligned(std::string(content), signature);
}

}  // namespace foveal::tflite
