#include "commands.hpp"
#include "foveal/io.hpp"
#include "inputs.hpp"
#include "output.hpp"

namespace foveal::cli {

namespace {

Json describe(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    list.push_back({{"name", port.name},
                    {"type", to_string(port.type)},
                    {"shape", port.shape ? to_json(*port.shape) : Json()}});
  }
  return list;
}

// Graphviz reads backslashes, quotes and entities in a label.
std::string escaped(const std::string& text) {
  std::string safe;
  for (const char letter : printable(text)) {
    safe += letter == '"'    ? "\\\""
            : letter == '\\' ? "\\\\"
            : letter == '&'  ? "&amp;"
                             : std::string(1, letter);
  }
  return safe;
}

std::string graphviz(const Model& model, const Json& layers) {
  std::string dot = "digraph model {\n  node [shape=box, fontname=\"sans-serif\"];\n";
  std::map<std::string, size_t> producers;
  size_t next = 0;
  for (const Port& input : model.inputs()) {
    dot += fmt::format("  n{} [shape=ellipse, label=\"{}\\n{}\"];\n", next, escaped(input.name),
                       to_string(input));
    producers[input.name] = next++;
  }
  for (const Json& layer : layers) {
    dot += fmt::format("  n{} [style={}, label=\"{}\\n{} ({})\\n{}\"];\n", next,
                       layer["kernel"] == "view" ? "dashed" : "solid", escaped(layer["name"]),
                       escaped(layer["op"]), escaped(layer["kernel"]), escaped(layer["output"]));
    for (const Json& input : layer["reads"]) {
      if (const auto producer = producers.find(input); producer != producers.end()) {
        dot += fmt::format("  n{} -> n{};\n", producer->second, next);
      }
    }
    for (const Json& output : layer["writes"]) producers[output] = next;
    ++next;
  }
  return dot + "}\n";
}

void print_report(const Model& model, const Json& report) {
  std::vector<std::vector<std::string>> rows;
  for (const Port& port : model.inputs()) rows.push_back({"input", port.name, to_string(port)});
  for (const Port& port : model.outputs()) rows.push_back({"output", port.name, to_string(port)});
  print_table("lll", rows);
  if (!report.contains("layers")) return;

  rows = {{}, {"operator", "kernel", "output", "layer"}};
  for (const Json& layer : report["layers"]) {
    rows.push_back({layer["op"], layer["kernel"], layer["output"], layer["name"]});
  }
  print_table("llll", rows);

  rows = {{}};
  for (const auto& item : report["operators"].items()) {
    rows.push_back({item.value().dump(), item.key()});
  }
  print_table("rl", rows);

  const auto megabytes = [&](const char* key) {
    return fmt::format("{:.2f} MB", report["memory"][key].get<double>() / 1e6);
  };
  print_table("lr", {{},
                     {"packed weights", megabytes("packed_weights")},
                     {"other constants", megabytes("constants")},
                     {"arena", megabytes("arena")},
                     {"alive at once", megabytes("live_peak")},
                     {"scratch", megabytes("scratch")},
                     {"work", fmt::format("{:.3f} GFLOP", report["flops"].get<double>() / 1e9)}});
}

// Kernels are picked for real shapes, so the model is run once.
Json describe_plan(const Model& model, const NamedTensors& inputs) {
  Json layers = Json::array();
  std::map<std::string, int> operators;
  int64_t flops = 0;
  model.run(inputs, {.state = model.new_state(), .observer = [&](const Layer& layer) {
                       std::vector<std::string> writes;
                       for (const auto& output : layer.outputs) writes.push_back(output.first);
                       layers.push_back({{"name", layer.name},
                                         {"op", layer.op},
                                         {"kernel", layer.kernel},
                                         {"output", to_string(layer.outputs[0].info())},
                                         {"reads", layer.inputs},
                                         {"writes", writes},
                                         {"flops", layer.flops}});
                       ++operators[layer.op];
                       flops += layer.flops;
                     }});
  const MemoryUse use = model.memory_use();
  return {{"layers", layers},
          {"operators", operators},
          {"flops", flops},
          {"memory",
           {{"packed_weights", use.packed_weights},
            {"constants", use.constants},
            {"arena", use.arena},
            {"live_peak", use.live_peak},
            {"scratch", use.scratch}}}};
}

}  // namespace

int inspect(const Arguments& arguments) {
  const Model model = arguments.load_model();
  Json report = {{"device", model.device().description()},
                 {"inputs", describe(model.inputs())},
                 {"outputs", describe(model.outputs())}};
  try {
    report.update(describe_plan(model, gather_inputs(model, arguments, true)));
  } catch (const Error& error) {
    // The ports are what one needs in order to give better inputs than the guessed ones.
    if (!arguments.inputs.empty() || !arguments.shapes.empty() || !arguments.graphviz.empty()) {
      throw;
    }
    print_error(fmt::format("cannot show the layers without inputs or a --shape that fit: {}",
                            error.what()));
  }
  if (!arguments.graphviz.empty()) {
    io::write_file(arguments.graphviz, graphviz(model, report["layers"]));
  }
  arguments.json ? print_json(report) : print_report(model, report);
  return 0;
}

}  // namespace foveal::cli
