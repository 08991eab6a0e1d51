#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "foveal/device.hpp"
#include "foveal/graph.hpp"

namespace foveal {

namespace graph {
class Session;
class Stream;
}  // namespace graph

/// A size that is not known until a run.
inline constexpr int64_t any_size = -1;

/// An input or output, as the model declares it.
struct Port {
  std::string name;
  DataType type = DataType::none;
  /// Sizes may be any_size. None if not even the rank is declared.
  std::optional<Shape> shape;
  Quantization quantization;
  /// A second name that is accepted for it, as a TFLite signature gives, or empty.
  std::string alias;
  /// What the model calls each axis of `shape`, as in "batch". Empty for one without a name.
  std::vector<std::string> axis_names;

  std::string_view axis_name(int axis) const {
    return axis < std::ssize(axis_names) ? std::string_view(axis_names[axis]) : "";
  }
  bool is_named(std::string_view given) const {
    return given == name || (!alias.empty() && given == alias);
  }
};

/// As in "f32[?, 3, 224, 224]".
FOVEAL_API std::string to_string(const Port& port);

/// A node of the optimised graph, just after it ran.
struct Layer {
  std::string name;
  /// With what was fused into it, as in "convolution+relu".
  std::string op;
  /// The implementation that the device picked, "view" for a node that costs nothing, or "transfer"
  /// for a copy between the host and the device.
  std::string kernel;
  /// The names of the values that it read, constants aside.
  std::vector<std::string> inputs;
  /// On the host. They may view working memory, which is valid only during the observer's call.
  NamedTensors outputs;
  /// Of the plain algorithm, with a multiply-add as two. 0 for all but contractions.
  int64_t flops = 0;
  double seconds = 0;
};

/// Hears of each layer of a run, which is slower for it.
using LayerObserver = std::function<void(const Layer&)>;

/// Called between layers on the thread that runs a model. What it throws ends the run, and leaves
/// the model usable: this is how to cancel a run, or to give it a deadline.
using Checkpoint = std::function<void()>;

/// In bytes, over the plans that a model holds.
struct MemoryUse {
  /// Packed weights. Plans and threads share them.
  int64_t packed_weights = 0;
  /// The largest arena of intermediate tensors. Each concurrent run has its own.
  int64_t arena = 0;
  /// The most that is alive at once in that arena, which no plan can go below.
  int64_t live_peak = 0;
  /// The kernels' working memory, per concurrent run.
  int64_t scratch = 0;
  /// Constants that it holds as they came, such as embeddings, and weights that it may need again.
  int64_t constants = 0;
};

/// From the name of an output to that of the input which it becomes in the next run.
using Feedback = std::vector<std::pair<std::string, std::string>>;

/// What one stream of runs remembers, such as a recurrent layer's memory or a decoder's cache. It
/// comes from Model::new_state, and serves one run at a time. Copies of the handle share it. One
/// without feedback also serves the other signatures of its TFLite file, which share variables.
class FOVEAL_API State {
 public:
  /// Forgets all runs.
  void reset() const;

 private:
  friend class Model;
  explicit State(std::shared_ptr<graph::Stream> stream) : stream_(std::move(stream)) {}

  std::shared_ptr<graph::Stream> stream_;
};

struct RunOptions {
  /// The outputs to return, in this order. By default all. What only others need is not computed.
  std::vector<std::string> outputs = {};
  /// The caller's tensors, which some of those are written into, and are returned as.
  NamedTensors out = {};
  /// It supplies the inputs that it feeds back, unless they are given. A run that fails leaves it
  /// as it was. Those outputs are returned read-only, since it keeps them, and a cache that grows
  /// in place is strided.
  std::optional<State> state = {};
  LayerObserver observer = {};
  Checkpoint checkpoint = {};
  /// For a model that draws random numbers: runs with one seed draw the same. By default each run
  /// draws new ones.
  std::optional<uint64_t> seed = {};
};

/// A network, ready to run. Any number of threads may run one model at once, and copies of the
/// handle share it. It is optimised once, and a new input shape only resizes it.
class FOVEAL_API Model {
 public:
  /// Loads an ONNX or TFLite file. If it has unsupported operators, the error lists them all.
  /// `signature` chooses among a TFLite file's. By default it is "serving_default", or the only
  /// one, or else the first subgraph runs.
  explicit Model(const std::filesystem::path& path, const Device& device = {},
                 std::string_view signature = {});
  /// The same, from a file's content, which is copied as needed.
  explicit Model(std::span<const std::byte> content, const Device& device = {},
                 std::string_view signature = {});
  explicit Model(const Graph& graph, const Device& device = {});

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const Device& device() const;
  /// An ONNX model's metadata_props, or those of a TFLite file's metadata that are text.
  const std::map<std::string, std::string>& metadata() const;
  /// All that it was read from, external data included.
  const std::set<std::filesystem::path>& files() const;
  /// The names of all a TFLite file's signatures, and of the one that runs, which may be empty.
  const std::vector<std::string>& signatures() const;
  const std::string& signature() const;
  /// Whether it has variables, which last from run to run. Each run then needs a State.
  bool is_stateful() const;

  /// Returns new dense tensors in the order of outputs(). They are on the host, unless the first
  /// input is on the model's device: then they stay there, and the call does not wait for them.
  NamedTensors run(const NamedTensors& inputs, const RunOptions& options = {}) const;
  /// Short for those two options.
  NamedTensors run(const NamedTensors& inputs, const LayerObserver& observer,
                   const Checkpoint& checkpoint) const {
    return run(inputs, {.observer = observer, .checkpoint = checkpoint});
  }
  /// A template, since Clang would try to make a std::function from the options' braces.
  template <std::convertible_to<LayerObserver> Observer>
  NamedTensors run(const NamedTensors& inputs, Observer observer) const {
    return run(inputs, {.observer = std::move(observer)});
  }

  /// An input that is fed back begins as zeros, if its first run does not give it. A free axis then
  /// has the size of the batch that it is named after, or 0 if the output renames it, as a cache
  /// that grows does. Any other is an error.
  State new_state(const Feedback& feedback = {}) const;

  MemoryUse memory_use() const;

 private:
  std::shared_ptr<graph::Session> session_;
};

}  // namespace foveal
