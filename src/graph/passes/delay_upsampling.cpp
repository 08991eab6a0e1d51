// A 1×1 convolution mixes channels and a resize mixes pixels, so either may go first. Where the
// first reads an enlarged map, alone or within a concat, its share of the sum is computed on the
// small map and enlarged afterwards. The necks of detectors and the heads of segmenters do this.

#include "foveal/ops/movement.hpp"
#include "foveal/ops/resize.hpp"
#include "graph/builder.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/convolution.hpp"
#include "ops/elementwise.hpp"

namespace foveal::graph {

namespace {

// Below these, the products that are saved cost less than one more pass over the result.
constexpr int64_t min_enlargement = 3;
constexpr int64_t min_enlarged_channels = 16;
constexpr int64_t max_outputs_per_channel = 2;

class Delayer {
 public:
  explicit Delayer(Ir& ir) : ir_(ir), editor_(ir), builder_(ir) {}

  void run() {
    for (const Node& node : std::exchange(ir_.nodes, {})) {
      if (!is_pointwise(node) || !rewrite(node)) ir_.nodes.push_back(node);
    }
  }

 private:
  static constexpr size_t x = ops::convolution_input::x;
  static constexpr size_t weights = ops::convolution_input::weights;

  // Neighbouring channels of the input: one enlarged map, or some others.
  struct Run {
    const Node* resize;
    ops::Terms maps;
    int64_t begin;
    int64_t end;
  };

  ops::Term term(int value) { return {builder_, Value{value}}; }

  bool is_pointwise(const Node& node) const {
    const auto* op = node.op.as<Convolution>();
    if (op == nullptr || op->groups != 1 || !ops::is_identity(op->activation) ||
        node.inputs[ops::convolution_input::residual] != no_value) {
      return false;
    }
    const Tensor kernel = editor_.constant(node.inputs[weights]);
    return kernel.present() && editor_.example(node.inputs[x]).type == DataType::f32 &&
           op->layout == Layout::nchw &&
           kernel.elements() == kernel.shape()[0] * kernel.shape()[1] &&
           std::all_of(op->strides.begin(), op->strides.end(), [](int64_t s) { return s == 1; }) &&
           editor_.sizes(node.inputs[x]).without(1).is(editor_.sizes(node.outputs[0]).without(1));
  }

  // The resize that makes `value`, if it is worth delaying.
  const Node* enlargement(int value, int64_t outputs) const {
    const Node* node = editor_.sole_producer<Resize>(value);
    if (node == nullptr) return nullptr;
    const Resize& op = *node->op.as<Resize>();
    const Sizes& small = editor_.sizes(node->inputs[0]);
    const Sizes& large = editor_.sizes(value);
    const int64_t channels = large[1].known().value_or(0);
    const bool keeps_channels = small[1].is(channels) && (op.scales.empty() || op.scales[1] == 1) &&
                                (op.steps.empty() || op.steps[1] == 1);
    // Outside its region, a crop gives a constant.
    return keeps_channels && op.coordinates != CoordinateMode::crop &&
                   channels >= min_enlarged_channels &&
                   outputs <= max_outputs_per_channel * channels &&
                   large.product() >= small.product() * min_enlargement
               ? node
               : nullptr;
  }

  std::vector<Run> runs_of(int input, int64_t outputs) {
    const Node* concat = editor_.sole_producer<Concat>(input);
    const bool has_parts = concat != nullptr && resolve_axis(concat->op.as<Concat>()->axis,
                                                             editor_.sizes(input).rank()) == 1;
    std::vector<Run> runs;
    for (const int part : has_parts ? concat->inputs : std::vector{input}) {
      const std::optional<int64_t> channels = editor_.sizes(part)[1].known();
      if (channels.value_or(0) == 0) return {};
      const Node* resize = enlargement(part, outputs);
      const int64_t begin = runs.empty() ? 0 : runs.back().end;
      if (runs.empty() || resize != nullptr || runs.back().resize != nullptr) {
        runs.push_back({resize, {}, begin, begin});
      }
      runs.back().maps.push_back(term(resize != nullptr ? resize->inputs[0] : part));
      runs.back().end += *channels;
    }
    return runs;
  }

  ops::Term share_of(const Node& node, const Run& run, bool has_bias) {
    const ops::Term maps = run.maps.size() == 1 ? run.maps[0] : ops::join_along(1, run.maps);
    ops::Term product = maps.apply(
        Convolution{}, {term(node.inputs[weights]).slice(1, run.begin, run.end),
                        has_bias ? term(node.inputs[ops::convolution_input::bias]) : ops::Term(),
                        {},
                        term(node.inputs[ops::convolution_input::scale])});
    if (run.resize == nullptr) return product;
    Resize op = *run.resize->op.as<Resize>();
    Sizes options = run.resize->size_options;
    op.shape[1] = product.pinned_size(1);
    if (!options.empty()) options[1] = op.shape[1];
    return product.apply(op, {}, options);
  }

  bool rewrite(const Node& node) {
    std::vector<Run> runs = runs_of(node.inputs[x], editor_.example(node.outputs[0]).shape[1]);
    // The others come last, and take the sum so far as their residual.
    const auto others = std::stable_partition(runs.begin(), runs.end(),
                                              [](const Run& run) { return run.resize != nullptr; });
    if (others == runs.begin()) return false;
    const size_t first_node = ir_.nodes.size();
    ops::Term sum;
    for (const Run& run : runs) {
      const ops::Term share = share_of(node, run, &run == &runs.back());
      sum = sum.present() ? sum + share : share;
    }
    for (size_t i = first_node; i < ir_.nodes.size(); ++i) ir_.nodes[i].name = node.name;
    ir_.nodes.back().outputs = node.outputs;
    return true;
  }

  Ir& ir_;
  // Of the nodes as they were.
  const Editor editor_;
  Builder builder_;
};

}  // namespace

void delay_upsampling(Ir& ir) { Delayer(ir).run(); }

}  // namespace foveal::graph
