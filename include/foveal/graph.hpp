#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "foveal/op.hpp"

namespace foveal {

namespace graph {
struct Ir;
}

/// A tensor in a Graph. A default one is an optional input that is left out.
struct Value {
  int id = -1;

  bool present() const { return id >= 0; }
  bool operator==(const Value&) const = default;
};

using NamedValues = std::vector<std::pair<std::string, Value>>;

/// Builds a network for Model to run. Each operator is validated as it is added, and one whose
/// inputs are all constant is computed at once, unless it dequantizes.
class FOVEAL_API Graph {
 public:
  Graph();
  Graph(Graph&&) noexcept;
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  /// A run may give other sizes along `free_axes` than `info` does.
  Value input(std::string name, const TensorInfo& info, const Dims& free_axes = {});
  /// Shares a tensor that has an owner, so leave its values alone. Any other is copied.
  Value constant(const Tensor& values);
  /// Returns the operator's first output. `name` shows in profiles and errors.
  Value add(const Op& op, const std::vector<Value>& inputs, std::string name = {});
  /// The same, returning all its outputs.
  std::vector<Value> add_all(const Op& op, const std::vector<Value>& inputs, std::string name = {});
  /// Adds all of a model file's operators, for the shapes of these inputs, and returns its outputs.
  /// A model whose shapes or branches depend on its data is refused.
  NamedValues add_model(const std::filesystem::path& path, const std::vector<Value>& inputs);
  void output(std::string name, Value value);

  /// All that add_model has read, external data included.
  const std::set<std::filesystem::path>& files() const;
  TensorInfo info(Value value) const;
  /// The values of a constant. Otherwise the result is not present().
  Tensor constant_of(Value value) const;

  /// For the library's own use.
  graph::Ir& ir() const { return *ir_; }

 private:
  std::unique_ptr<graph::Ir> ir_;
};

}  // namespace foveal
