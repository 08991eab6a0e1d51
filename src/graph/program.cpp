#include "graph/program.hpp"

#include "core/fork.hpp"
#include "graph/passes/passes.hpp"
#include "ops/vision/chain.hpp"

namespace foveal::graph {

Program::Program(Ir ir, Backend& backend, WeightCache& weights)
    : backend_(backend), executor_(backend.executor()) {
  expand_composites(ir, backend);
  const auto plan = [&](Ir& part) {
    remove_dead_nodes(part);
    if (backend.implements(ops::ConvolutionChain::name)) chain_convolutions(part);
    remove_dead_nodes(part);
    if (backend.implements(ops::ImageChain::name)) chain_images(part);
    return Plan(std::move(part), backend, weights);
  };
  if (backend.optimizes_graphs()) {
    fuse_quantized(ir, backend);
    remove_dead_nodes(ir);
    fold_constants(ir, weights);
    fuse(ir);
    // A GPU needs the whole batch to keep it busy.
    if (std::optional<BatchSplit> split =
            backend.has_own_memory() ? std::nullopt : split_batch(ir)) {
      images_ = split->images;
      lanes_ = images_ >= worker_count(executor_) ? worker_count(executor_) : 1;
      for (const Boundary& input : split->head.inputs) {
        const TensorInfo& one = split->head.values[input.value].info;
        image_bytes_.push_back(one.shape == ir.values[input.value].info.shape ? 0 : one.bytes());
      }
      head_ = plan(split->head);
      for (const TensorInfo& output : head_->output_infos()) {
        image_bytes_.push_back(output.bytes());
        handover_offsets_.push_back(std::exchange(
            handover_bytes_, handover_bytes_ + round_up(images_ * output.bytes(), cache_line)));
      }
    }
  }
  rest_ = plan(ir);
}

MemoryUse Program::memory_use() const {
  const MemoryUse head = head_ ? head_->memory_use() : MemoryUse();
  const auto total = [&](int64_t MemoryUse::*part) {
    return std::max(lanes_ * head.*part, rest_->memory_use().*part);
  };
  return {0, handover_bytes_ + total(&MemoryUse::arena),
          handover_bytes_ + total(&MemoryUse::live_peak), total(&MemoryUse::scratch)};
}

void Program::run(std::vector<Operand> inputs, std::span<const Operand> outputs,
                  const Selection& wanted, Workspace& workspace, const Hooks& hooks) const {
  workspace.reserve(
      backend_,
      handover_bytes_ + std::max(head_ ? lanes_ * head_->host_bytes() : 0, rest_->host_bytes()),
      rest_->blocks());
  const size_t given = inputs.size();
  for (const int64_t offset : handover_offsets_) inputs.push_back({workspace.host() + offset});
  const Selection steps = rest_->steps_for(wanted);
  if (head_) {
    const Selection handed_over(
        steps.empty() ? steps.end() : steps.end() - std::ssize(handover_offsets_), steps.end());
    run_head(std::span(inputs).first(given), std::span(inputs).subspan(given),
             head_->steps_for(handed_over), workspace, hooks);
  }
  rest_->run(inputs, outputs, steps, workspace, workspace.host() + handover_bytes_, executor_,
             hooks);
}

void Program::run_head(std::span<const Operand> inputs, std::span<const Operand> outputs,
                       const Selection& steps, const Workspace& workspace,
                       const Hooks& hooks) const {
  std::vector<Operand> addresses;
  for (int64_t image = 0; image < images_; ++image) {
    for (size_t i = 0; i < image_bytes_.size(); ++i) {
      addresses.push_back((i < inputs.size() ? inputs[i] : outputs[i - inputs.size()])
                              .advanced(image * image_bytes_[i]));
    }
  }
  const auto run_image = [&](int64_t image, int lane, Executor& executor, const Hooks& watchers) {
    const auto own = std::span(addresses).subspan(image * image_bytes_.size(), image_bytes_.size());
    head_->run(own.first(inputs.size()), own.subspan(inputs.size()), steps, workspace,
               workspace.host() + handover_bytes_ + lane * head_->host_bytes(), executor, watchers);
  };

  // Whole images keep threads busier than parts of layers do, so only the remainder is shared.
  const auto& alone = computed_once([] { return make_thread_pool(1); });
  const LayerObserver& observer = hooks.observer;
  const int64_t spread = observer || lanes_ == 1 ? 0 : images_ / lanes_ * lanes_;
  // Workers must not throw, so the checkpoint comes between waves.
  const int64_t wave = 16 * lanes_;
  for (int64_t first = 0; first < spread; first += wave) {
    if (hooks.checkpoint) hooks.checkpoint();
    parallel_for(executor_, std::min(wave, spread - first), 1e6, [&](Window images, int worker) {
      for (int64_t image = images.begin; image < images.end; ++image) {
        run_image(first + image, worker, *alone, {{}, {}});
      }
    });
  }

  // The observer hears of each layer once, with the whole batch's time and work.
  std::vector<double> seconds;
  for (int64_t image = spread; image < images_; ++image) {
    size_t next = 0;
    const auto add_up = [&](Layer layer) {
      seconds.resize(std::max(seconds.size(), next + 1));
      layer.seconds = seconds[next++] += layer.seconds;
      layer.flops *= images_;
      if (image == images_ - 1) observer(layer);
    };
    run_image(image, 0, executor_,
              {observer ? LayerObserver(add_up) : LayerObserver(), hooks.checkpoint});
  }
}

}  // namespace foveal::graph
