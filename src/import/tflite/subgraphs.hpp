#pragma once

#include "import/tflite/variables.hpp"

namespace foveal::tflite {

// Turns subgraphs into a blueprint's steps. Calls go in line. Each write makes a new slot, even
// that of a variable, which thus passes through branches and loops as other values do, and from run
// to run through hidden ports.
class SubgraphImporter {
 public:
  SubgraphImporter(ModelFile& file, Variables& variables, graph::Blueprint& blueprint)
      : file_(file), variables_(variables), blueprint_(blueprint) {}

  void add_main(int subgraph);
  // Or else the subgraphs that CALL_ONCE calls. Returns the numbers of the variables that they
  // set, which are the outputs.
  std::vector<size_t> add_initializers();

 private:
  // The steps of the main graph, a branch or a loop's body.
  struct Scope {
    // A variable that a loop takes from trip to trip.
    struct Carried {
      size_t number;
      int outer_slot;
      int inner_slot;
    };

    graph::Subgraph& body;
    Scope* outer = nullptr;
    bool is_loop = false;
    // By number, the slots that hold them now. Others are as in the outer scope.
    std::map<size_t, int> variables = {};
    std::vector<Carried> carried = {};
  };

  // One call of a subgraph.
  struct Frame {
    Scope& scope;
    int subgraph;
    const std::vector<DeclaredTensor>& tensors;
    // By tensor.
    std::map<int, int> slots = {};
  };

  // A variable as the run finds it.
  struct Entrance {
    int slot;
    Tensor initial;
    // Whether all its uses declare the initial shape.
    bool is_fixed = true;
  };

  int add_slot(const Port& port, const Tensor& constant = {});
  // The same bytes, with the quantization that `port` declares.
  int as_declared(Scope& scope, int slot, const Port& port);
  static std::vector<int> tensors_in(const Frame& frame, const Table& table, int list);
  int read(Frame& frame, int tensor);
  // None may be left out.
  std::vector<int> read_all(Frame& frame, const std::vector<int>& tensors);
  void write(Frame& frame, int tensor, int slot);
  void write_all(Frame& frame, const std::vector<int>& tensors, const std::vector<int>& slots);

  // `like` describes it, in case nothing has so far.
  int read_variable(Scope& scope, size_t number, const DeclaredTensor& like);
  void write_variable(Scope& scope, size_t number, const DeclaredTensor& like, int slot);
  int slot_of_variable(Scope& scope, size_t number);
  size_t variable_behind(int handle) const;
  void add_hidden_ports(const Scope& main);

  // Returns the slots of its outputs.
  std::vector<int> add_call(Scope& scope, int subgraph, const std::vector<int>& arguments);
  void add_operator(Frame& frame, const Table& op);
  void add_conversion(Frame& frame, const Converter& converter, Settings settings,
                      const std::vector<int>& inputs, const std::vector<int>& outputs);
  void add_structure(Frame& frame, const Table& op, std::string_view name, const Settings& settings,
                     const std::vector<int>& inputs, const std::vector<int>& outputs);
  std::vector<int> add_branch(Scope& scope, std::array<int, 2> subgraphs,
                              const std::vector<int>& arguments);
  std::vector<int> add_loop(Scope& scope, int condition, int body, std::vector<int> arguments);

  ModelFile& file_;
  Variables& variables_;
  graph::Blueprint& blueprint_;
  bool initializes_ = false;
  int depth_ = 0;
  size_t operators_ = 0;
  // By slot.
  std::map<int, Port> declared_;
  std::map<int, size_t> handles_;
  // By subgraph and tensor, for all calls.
  std::map<std::pair<int, int>, int> constants_;
  std::map<size_t, Entrance> entrances_;
};

}  // namespace foveal::tflite
