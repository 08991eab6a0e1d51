#pragma once

#include "graph/program.hpp"
#include "graph/recent.hpp"
#include "graph/tracing.hpp"

namespace foveal::graph {

// A traced graph, optimised once. It serves all values of its variables for which its guards hold,
// and keeps the executables of the latest. Threads may share it.
class Trace {
 public:
  // Its variables are followed by a flag for each of growths().
  struct Sized {
    std::vector<int64_t> variables;
    Executable executable;
    // The slots of literals that later steps read.
    std::vector<std::pair<int, Tensor>> literals;
  };

  Trace(Traced traced, Backend& backend, WeightCache& weights);

  const TraceLinks& links() const { return links_; }
  // The outputs that could grow in place, if a stream fed them back.
  const std::vector<Growth>& growths() const { return growths_; }
  std::shared_ptr<const Recent<const Sized>::List> sized() const { return sized_.list(); }

  // Without the flags. Returns false unless the slots hold what it was traced for.
  bool read_variables(Bindings& bindings, std::vector<int64_t>& variables) const;
  // Null if it is not among the latest.
  std::shared_ptr<const Sized> find(const std::vector<int64_t>& variables) const;
  // Null if a guard fails.
  std::shared_ptr<const Sized> resize(const std::vector<int64_t>& variables);

 private:
  struct Literal {
    int slot;
    TensorInfo info;
    std::vector<Formulas::Index> elements;
  };

  void drop_unread_inputs();
  std::optional<Executable> resize_known(std::span<const int64_t> variables,
                                         const std::vector<Growth>& growing) const;
  Executable add_program(std::span<const int64_t> variables, const std::vector<Growth>& growing);

  Backend& backend_;
  WeightCache& weights_;
  TraceLinks links_;
  std::vector<Growth> growths_;
  std::vector<Literal> literals_;
  // The guards, and the literals' elements.
  Formulas formulas_;
  Recent<const Program> programs_;
  Recent<const Sized> sized_;

  // Only a new program needs these.
  ForkSafeMutex mutex_;
  Ir ir_;
};

}  // namespace foveal::graph
