#pragma once

// A placement is decided for one example. These rules carry it over to other sizes. Values whose
// strides come about in the same way share a rule, so a model's layers are worked out only once.

#include <unordered_map>

#include "core/formulas.hpp"
#include "graph/placement.hpp"

namespace foveal::graph {

// An operator with the expressions for its SizeOptions.
struct SizedOp {
  Op op;
  std::vector<Formulas::Index> options;
};

class Layouts {
 public:
  struct Rule {
    enum class Kind {
      // A constant, as it lies.
      given,
      // Without gaps, in `order`. With a parent, it begins where that does.
      packed,
      // What the operator makes of the parent.
      view,
      // At a position along an axis of the parent.
      part,
    };

    Kind kind;
    // Unless it is given, only its type and quantization count.
    TensorInfo info;
    std::vector<Formulas::Index> sizes = {};
    Dims order = {};
    int parent = -1;
    int op = -1;
    int axis = 0;
    Formulas::Index position = 0;
  };

  // For one set of sizes.
  struct Sized {
    std::vector<Op> ops;
    std::vector<TensorInfo> infos;
    // In bytes, from the beginning of the root.
    std::vector<int64_t> offsets;
    // Against the previous ones.
    std::vector<bool> is_new_op;
    std::vector<bool> is_new;
  };

  class Builder {
   public:
    Builder(Layouts& layouts, const Ir& ir, const Placement& placement,
            Formulas::Builder& formulas);

    int op_of(const Node& node);
    int layout_of(int value);
    // The same for layouts that differ only in where they begin, as the parts of a concat do.
    int form_of(int layout) const { return layout < 0 ? layout : forms_[layout]; }
    // The placement holds only where these two have the same strides and offset.
    void require_same(int layout, int other);

   private:
    int add(Rule rule);
    int add_own(int value);
    int add_part(const Part& part);

    Layouts& layouts_;
    const Ir& ir_;
    const Placement& placement_;
    Formulas::Builder& formulas_;
    std::vector<int> of_values_;
    std::vector<int> forms_;
    std::unordered_map<std::string, int> rules_;
    std::unordered_map<std::string, int> ops_;
  };

  // None if the placement does not hold for these sizes. `is_new` flags the values that differ
  // from those of `previous`, which may be null.
  std::optional<Sized> resize(std::span<const int64_t> values, const std::vector<bool>& is_new,
                              const Sized* previous) const;

 private:
  static bool apply(const Rule& rule, std::span<const int64_t> values, Sized& sized);

  std::vector<SizedOp> ops_;
  // Each comes after its parent.
  std::vector<Rule> rules_;
  std::set<std::pair<int, int>> same_;
};

}  // namespace foveal::graph
