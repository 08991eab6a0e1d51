#include "import/tflite/subgraphs.hpp"

#include "foveal/ops/quantized.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "graph/control_flow.hpp"
#include "graph/folding.hpp"
#include "graph/seeds.hpp"

namespace foveal::tflite {

namespace {

Port without_quantization(Port port) {
  port.quantization = {};
  return port;
}

int subgraph_in(const Settings& settings, std::string_view option) {
  const auto found = settings.options.find(option);
  return found == settings.options.end() ? 0 : static_cast<int>(found->second);
}

// As LiteRT resets a variable, which heeds the zero point of i8 alone.
Tensor blank_like(const DeclaredTensor& tensor) {
  const Port& port = tensor.port;
  const int32_t zero = port.type == DataType::i8 ? port.quantization.zero_point() : 0;
  return graph::evaluate(Fill{tensor.stored_shape, static_cast<long double>(zero), port.type},
                         {})[0];
}

}  // namespace

int SubgraphImporter::add_slot(const Port& port, const Tensor& constant) {
  file_.count_made(sizeof(graph::Slot) + port.name.size());
  const auto slot = static_cast<int>(blueprint_.slots.size());
  blueprint_.slots.push_back({port.name, constant});
  declared_[slot] = port;
  return slot;
}

int SubgraphImporter::as_declared(Scope& scope, int slot, const Port& port) {
  if (declared_.at(slot).quantization == port.quantization) return slot;
  Port renamed = port;
  if (renamed.name == declared_.at(slot).name) renamed.name += " (stored)";
  const int result = add_slot(renamed);
  scope.body.steps.push_back({port.name,
                              {slot},
                              {result},
                              [op = Reinterpret{port.quantization}](
                                  graph::Tracer& tracer, const std::vector<Value>& values) {
                                return graph::Builder(tracer.ir()).add(op, values, {});
                              }});
  return result;
}

std::vector<int> SubgraphImporter::tensors_in(const Frame& frame, const Table& table, int list) {
  std::vector<int> tensors = table.list<int32_t>(list);
  for (const int tensor : tensors) {
    Table::check(tensor >= no_tensor && tensor < std::ssize(frame.tensors));
  }
  return tensors;
}

int SubgraphImporter::read(Frame& frame, int tensor) {
  if (tensor == no_tensor) return graph::no_slot;
  const DeclaredTensor& declared = frame.tensors[tensor];
  if (frame.slots.contains(tensor)) return frame.slots.at(tensor);
  if (declared.is_variable) {
    return read_variable(frame.scope, variables_.of_tensor(frame.subgraph, tensor), declared);
  }
  // Unless it is a constant, the tracer will say that nothing has computed it.
  const auto [found, is_new] = constants_.try_emplace({frame.subgraph, tensor});
  if (is_new) found->second = add_slot(declared.port, declared.constant);
  return found->second;
}

std::vector<int> SubgraphImporter::read_all(Frame& frame, const std::vector<int>& tensors) {
  std::vector<int> slots;
  for (const int tensor : tensors) {
    Table::check(tensor != no_tensor);
    slots.push_back(read(frame, tensor));
  }
  return slots;
}

void SubgraphImporter::write(Frame& frame, int tensor, int slot) {
  Table::check(tensor != no_tensor);
  const DeclaredTensor& declared = frame.tensors[tensor];
  if (declared.is_variable) {
    frame.slots.erase(tensor);
    write_variable(frame.scope, variables_.of_tensor(frame.subgraph, tensor), declared, slot);
  } else {
    frame.slots[tensor] = as_declared(frame.scope, slot, declared.port);
  }
}

void SubgraphImporter::write_all(Frame& frame, const std::vector<int>& tensors,
                                 const std::vector<int>& slots) {
  expect(slots.size() == tensors.size(), "number of a subgraph's inputs or outputs", tensors.size(),
         slots.size());
  for (size_t i = 0; i < slots.size(); ++i) write(frame, tensors[i], slots[i]);
}

int SubgraphImporter::read_variable(Scope& scope, size_t number, const DeclaredTensor& like) {
  if (like.port.type == DataType::none) return add_slot(like.port);
  const Variables::Entry& variable = variables_[number];
  if (!entrances_.contains(number)) {
    const Tensor initial = variable.initial.present() ? variable.initial
                           : like.is_variable && like.constant.present()
                               ? like.constant.with_quantization({})
                               : blank_like(like);
    // One that nothing changes is a weight, and needs no state.
    const bool is_constant = initializes_ || !variable.changes;
    const Port port{like.port.name + " (last)", initial.type(), initial.shape()};
    entrances_[number] = {add_slot(port, is_constant ? initial : Tensor()), initial};
  }
  Entrance& entrance = entrances_.at(number);
  entrance.is_fixed = entrance.is_fixed && like.port.shape == entrance.initial.shape();
  const bool is_weight = !initializes_ && !variable.changes;
  return as_declared(scope, is_weight ? entrance.slot : slot_of_variable(scope, number), like.port);
}

// Variables hold plain numbers, since each use may declare another quantization.
void SubgraphImporter::write_variable(Scope& scope, size_t number, const DeclaredTensor& like,
                                      int slot) {
  if (like.port.type == DataType::none) return;
  DeclaredTensor plain = like;
  plain.port.quantization = {};
  // A loop may make no trip, and a branch may not be taken, so the value before counts too.
  read_variable(scope, number, entrances_.contains(number) ? plain : like);
  scope.variables[number] = as_declared(scope, slot, plain.port);
}

int SubgraphImporter::slot_of_variable(Scope& scope, size_t number) {
  if (scope.variables.contains(number)) return scope.variables.at(number);
  if (scope.outer == nullptr) return entrances_.at(number).slot;
  const int outer = slot_of_variable(*scope.outer, number);
  if (!scope.is_loop) return outer;
  scope.carried.push_back({number, outer, add_slot(declared_.at(outer))});
  return scope.variables[number] = scope.carried.back().inner_slot;
}

size_t SubgraphImporter::variable_behind(int handle) const {
  if (!handles_.contains(handle)) {
    unsupported("the resource \"{}\" does not come from a VAR_HANDLE", declared_.at(handle).name);
  }
  return handles_.at(handle);
}

void SubgraphImporter::add_hidden_ports(const Scope& main) {
  for (const auto& [number, entrance] : entrances_) {
    if (!variables_[number].changes) continue;
    graph::Variable variable{number, entrance.initial, blueprint_.inputs.size()};
    Port& port = blueprint_.inputs.emplace_back(declared_.at(entrance.slot));
    if (!entrance.is_fixed) port.shape.reset();
    blueprint_.main.inputs.push_back(entrance.slot);
    if (main.variables.contains(number)) {
      variable.output = blueprint_.outputs.size();
      blueprint_.outputs.push_back(port);
      blueprint_.main.outputs.push_back(main.variables.at(number));
    }
    blueprint_.variables.push_back(variable);
  }
}

void SubgraphImporter::add_main(int subgraph) {
  Scope scope{blueprint_.main};
  Frame frame{scope, subgraph, file_.tensors_of(subgraph)};
  const Table& table = file_.subgraph(subgraph);
  const auto ports_of = [&](const std::vector<int>& tensors) {
    std::vector<Port> ports;
    for (const int tensor : tensors) {
      Table::check(tensor != no_tensor && tensors.size() <= max_nodes);
      const Port& port = ports.emplace_back(frame.tensors[tensor].port);
      file_.count_made(port.name.size());
      if (port.type == DataType::none) file_.note_missing("the type of \"" + port.name + '"');
    }
    return ports;
  };
  const std::vector<int> inputs = tensors_in(frame, table, field::graph_inputs);
  blueprint_.inputs = ports_of(inputs);
  for (const int tensor : inputs) {
    if (!frame.slots.contains(tensor)) frame.slots[tensor] = add_slot(frame.tensors[tensor].port);
    blueprint_.main.inputs.push_back(frame.slots.at(tensor));
  }
  for (const Table& op : table.tables(field::operators)) add_operator(frame, op);
  const std::vector<int> outputs = tensors_in(frame, table, field::graph_outputs);
  blueprint_.outputs = ports_of(outputs);
  blueprint_.main.outputs = read_all(frame, outputs);
  add_hidden_ports(scope);
}

std::vector<size_t> SubgraphImporter::add_initializers() {
  initializes_ = true;
  Scope scope{blueprint_.main};
  for (const int subgraph : variables_.initializers()) add_call(scope, subgraph, {});
  std::vector<size_t> numbers;
  for (const auto& [number, slot] : scope.variables) {
    numbers.push_back(number);
    blueprint_.outputs.push_back(declared_.at(slot));
    blueprint_.main.outputs.push_back(slot);
  }
  graph::check_port_count(blueprint_);
  return numbers;
}

std::vector<int> SubgraphImporter::add_call(Scope& scope, int subgraph,
                                            const std::vector<int>& arguments) {
  if (++depth_ > max_nesting) unsupported("subgraphs nest more than {} deep", max_nesting);
  Frame frame{scope, subgraph, file_.tensors_of(subgraph)};
  const Table& table = file_.subgraph(subgraph);
  write_all(frame, tensors_in(frame, table, field::graph_inputs), arguments);
  for (const Table& op : table.tables(field::operators)) add_operator(frame, op);
  --depth_;
  return read_all(frame, tensors_in(frame, table, field::graph_outputs));
}

void SubgraphImporter::add_operator(Frame& frame, const Table& op) {
  graph::check_node_count(++operators_);
  const std::string name = file_.name_of(op);
  const Converter* converter = find_converter(name);
  if (converter == nullptr) return file_.note_missing(name);
  Settings settings;
  ModelFile::read_options(op, *converter, settings);
  const std::vector<int> inputs = tensors_in(frame, op, field::inputs);
  const std::vector<int> outputs = tensors_in(frame, op, field::outputs);
  if (converter->convert != nullptr) {
    return add_conversion(frame, *converter, std::move(settings), inputs, outputs);
  }
  add_structure(frame, op, name, settings, inputs, outputs);
}

void SubgraphImporter::add_conversion(Frame& frame, const Converter& converter, Settings settings,
                                      const std::vector<int>& inputs,
                                      const std::vector<int>& outputs) {
  Table::check(!outputs.empty());
  graph::Step step;
  for (const int tensor : inputs) {
    step.inputs.push_back(read(frame, tensor));
    settings.complex_inputs.push_back(tensor != no_tensor && frame.tensors[tensor].is_complex);
  }
  if (converter.trait == Trait::random) step.inputs.push_back(graph::slot_of_seeds(blueprint_));
  std::vector<int> written = outputs;
  for (const size_t input : converter.updates) {
    written.push_back(input < inputs.size() ? inputs[input] : no_tensor);
    if (written.back() != no_tensor) continue;
    return file_.note_missing(fmt::format("{} without a state as input {}", converter.name, input));
  }
  for (const int tensor : written) {
    Table::check(tensor != no_tensor);
    Port& port = settings.outputs.emplace_back(frame.tensors[tensor].port);
    if (step.outputs.size() >= outputs.size()) port.name += " (next)";
    step.outputs.push_back(add_slot(port));
  }
  step.name = settings.outputs[0].name;
  if (converter.trait == Trait::counted) settings.outputs.push_back({"", DataType::i64});
  settings.gives_complex = frame.tensors[outputs[0]].is_complex;
  settings.number = static_cast<int64_t>(operators_);
  step.expand = [&converter, kept = std::make_shared<Settings>(std::move(settings))](
                    graph::Tracer& tracer, const std::vector<Value>& values) {
    return expand(converter, *kept, tracer, values);
  };
  const std::vector<int> results = step.outputs;
  std::vector<graph::Step>& steps = frame.scope.body.steps;
  steps.push_back(step);
  if (converter.trait == Trait::counted) {
    steps.back().outputs = {add_slot({step.name + " (with room)"}),
                            add_slot({step.name + " (rows)"})};
    steps.push_back({step.name, steps.back().outputs, results, graph::trimming(0)});
  }
  for (size_t i = 0; i < written.size(); ++i) {
    if (i < outputs.size() || frame.tensors[written[i]].is_variable) {
      write(frame, written[i], results[i]);
    }
  }
}

void SubgraphImporter::add_structure(Frame& frame, const Table& op, std::string_view name,
                                     const Settings& settings, const std::vector<int>& inputs,
                                     const std::vector<int>& outputs) {
  Scope& scope = frame.scope;
  const std::vector<int> slots = read_all(frame, inputs);
  const auto expect_counts = [&](size_t given, size_t made) {
    if (inputs.size() != given || outputs.size() != made ||
        std::count(outputs.begin(), outputs.end(), no_tensor) > 0) {
      invalid("{} takes {} inputs and gives {} outputs", name, given, made);
    }
  };
  std::vector<int> results;
  if (name == "VAR_HANDLE") {
    expect_counts(0, 1);
    results = {add_slot(without_quantization(frame.tensors[outputs[0]].port))};
    handles_[results[0]] = variables_.resource_of(op);
  } else if (name == "READ_VARIABLE") {
    expect_counts(1, 1);
    results = {read_variable(scope, variable_behind(slots[0]), frame.tensors[outputs[0]])};
  } else if (name == "ASSIGN_VARIABLE") {
    expect_counts(2, 0);
    write_variable(scope, variable_behind(slots[0]), frame.tensors[inputs[1]], slots[1]);
  } else if (name == "IF") {
    results =
        add_branch(scope, {subgraph_in(settings, "then"), subgraph_in(settings, "else")}, slots);
  } else if (name == "WHILE") {
    results =
        add_loop(scope, subgraph_in(settings, "condition"), subgraph_in(settings, "body"), slots);
  } else if (name == "STABLEHLO_COMPOSITE") {
    results = add_call(scope, subgraph_in(settings, "decomposition"), slots);
  }
  write_all(frame, outputs, results);
}

std::vector<int> SubgraphImporter::add_branch(Scope& scope, std::array<int, 2> subgraphs,
                                              const std::vector<int>& arguments) {
  if (arguments.empty()) invalid("IF has no condition");
  graph::Step step{.name = "IF " + declared_.at(arguments[0]).name,
                   .inputs = {arguments[0]},
                   .kind = graph::Step::Kind::branch,
                   .bodies = std::vector<graph::Subgraph>(2)};
  std::array<Scope, 2> sides = {{{step.bodies[0], &scope}, {step.bodies[1], &scope}}};
  std::set<size_t> written;
  for (const size_t i : {0, 1}) {
    step.bodies[i].outputs =
        add_call(sides[i], subgraphs[i], {arguments.begin() + 1, arguments.end()});
    for (const auto& [number, slot] : sides[i].variables) written.insert(number);
  }
  const size_t count = step.bodies[0].outputs.size();
  expect(step.bodies[1].outputs.size() == count, "number of a branch's outputs", count,
         step.bodies[1].outputs.size());
  for (Scope& side : sides) {
    for (const size_t number : written) side.body.outputs.push_back(slot_of_variable(side, number));
  }
  for (const int slot : step.bodies[0].outputs) {
    int& other = step.bodies[1].outputs[step.outputs.size()];
    other = as_declared(sides[1], other, declared_.at(slot));
    step.outputs.push_back(add_slot(declared_.at(slot)));
  }
  std::vector<int> results = step.outputs;
  size_t next = count;
  for (const size_t number : written) scope.variables[number] = results[next++];
  scope.body.steps.push_back(std::move(step));
  results.resize(count);
  return results;
}

// The condition goes in line twice: before the loop, and at the end of its body.
std::vector<int> SubgraphImporter::add_loop(Scope& scope, int condition, int body,
                                            std::vector<int> arguments) {
  const auto test = [&](Scope& place, const std::vector<int>& values) {
    const std::vector<int> answers = add_call(place, condition, values);
    expect(answers.size() == 1, "number of a condition's outputs", 1, answers.size());
    return answers[0];
  };
  const int first_answer = test(scope, arguments);
  graph::Step step{.name = "WHILE " + declared_.at(first_answer).name,
                   .inputs = {graph::no_slot, first_answer},
                   .kind = graph::Step::Kind::loop,
                   .bodies = std::vector<graph::Subgraph>(1)};
  Scope inner{step.bodies[0], &scope, true};
  inner.body.inputs = {add_slot({step.name + " (trip)"}), add_slot({step.name + " (condition)"})};
  // Handles are not carried.
  std::vector<int> given;
  for (const int slot : arguments) {
    given.push_back(handles_.contains(slot) ? slot : add_slot(declared_.at(slot)));
  }
  const std::vector<int> next = add_call(inner, body, given);
  expect(next.size() == given.size(), "number of a loop's outputs", given.size(), next.size());
  inner.body.outputs = {test(inner, next)};
  const auto carry = [&](int first, int in_body, int following) {
    step.inputs.push_back(first);
    inner.body.inputs.push_back(in_body);
    inner.body.outputs.push_back(as_declared(inner, following, declared_.at(in_body)));
    return step.outputs.emplace_back(add_slot(declared_.at(in_body)));
  };
  for (size_t i = 0; i < given.size(); ++i) {
    if (next[i] == given[i] && handles_.contains(given[i])) continue;
    if (handles_.contains(given[i])) {
      unsupported("a loop that exchanges resources is not supported");
    }
    arguments[i] = carry(arguments[i], given[i], next[i]);
  }
  for (const auto& [number, outer_slot, inner_slot] : inner.carried) {
    scope.variables[number] = carry(outer_slot, inner_slot, inner.variables.at(number));
  }
  scope.body.steps.push_back(std::move(step));
  return arguments;
}

Converters structure_converters() {
  return {
      {"ASSIGN_VARIABLE", nullptr},
      {"CALL_ONCE", nullptr},
      {"IF", nullptr, Copies::none, {{"then", Field::integer}, {"else", Field::integer}}},
      {"READ_VARIABLE", nullptr},
      {"STABLEHLO_COMPOSITE",
       nullptr,
       Copies::none,
       {{"name", Field::unread}, {"decomposition", Field::integer}}},
      {"VAR_HANDLE", nullptr},
      {"WHILE", nullptr, Copies::none, {{"condition", Field::integer}, {"body", Field::integer}}},
  };
}

}  // namespace foveal::tflite
