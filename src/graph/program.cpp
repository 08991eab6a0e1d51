#include "graph/program.hpp"

#include "core/fork.hpp"
#include "graph/passes/passes.hpp"
#include "ops/definition.hpp"
#include "ops/vision/chain.hpp"

namespace foveal::graph {

namespace {

// Gives the nodes and values the sizes of the symbols' example. Where a size is 0 or 1, strides
// tell nothing of its place in memory, so what is decided for it holds for no other.
void refresh_example(Ir& ir) {
  const auto refresh = [&](ValueData& value) {
    if (value.sizes.is_known()) return;
    value.example = {value.example.type, Shape(value.sizes.example()), value.example.quantization};
    for (const Size size : value.sizes) {
      if (size <= 1) size.pinned();
    }
  };
  for (const Boundary& input : ir.inputs) refresh(ir.values[input.value]);
  for (Node& node : ir.nodes) {
    node.op = ops::with_sizes(node.op, node.size_options.example());
    for (const int output : node.outputs) refresh(ir.values[output]);
  }
}

}  // namespace

Program::Program(Ir ir, std::vector<Growth> growing, Backend& backend, WeightCache& weights)
    : backend_(backend), weights_(weights), growths_(std::move(growing)) {
  const std::shared_ptr<Symbols> symbols = ir.symbols;
  Formulas::Builder formulas(*symbols);
  refresh_example(ir);
  const auto chained = [&](Ir& part) {
    if (backend.implements(ops::ConvolutionChain::name)) chain_convolutions(part);
    remove_dead_nodes(part);
    if (backend.implements(ops::ImageChain::name)) chain_images(part);
    return std::move(part);
  };
  // A GPU needs the whole batch to keep it busy.
  const bool may_split =
      backend.optimizes_graphs() && !backend.has_own_memory() && growths_.empty();
  if (std::optional<BatchSplit> split =
          may_split ? split_batch(ir, worker_count(backend.executor())) : std::nullopt) {
    images_ = formulas.add(split->images);
    is_batch_ = split->is_batch;
    remove_dead_nodes(split->head);
    head_.emplace(chained(split->head), growths_, formulas, backend, weights);
  }
  rest_.emplace(chained(ir), growths_, formulas, backend, weights);
  formulas_ = formulas.finish();
}

Executable Executable::first_of(const std::shared_ptr<Program>& program,
                                std::span<const int64_t> variables, bool is_only) {
  Executable executable(program);
  if (!executable.make_plans(variables, nullptr, is_only ? program.get() : nullptr)) {
    unsupported("the placement does not hold for the sizes that it was made for");
  }
  return executable;
}

std::optional<Executable> Executable::resize(const std::shared_ptr<const Program>& program,
                                             std::span<const int64_t> variables,
                                             const Executable* previous) {
  Executable executable(program);
  if (!executable.make_plans(variables, previous, nullptr)) return std::nullopt;
  return executable;
}

bool Executable::make_plans(std::span<const int64_t> variables, const Executable* previous,
                            Program* releasing) {
  std::optional<std::vector<int64_t>> values = program_->formulas_.evaluate(variables);
  if (!values) return false;
  values_ = std::move(*values);
  std::vector<bool> is_new(values_.size(), true);
  for (size_t i = 0; previous != nullptr && i < values_.size(); ++i) {
    is_new[i] = values_[i] != previous->values_[i];
  }
  const Plan::Sizing sizing{program_->backend_, program_->weights_, values_, is_new};
  const auto make = [&](auto schedule, auto plan) {
    const auto release = [=](size_t step, size_t input) {
      for (auto& [index, constant] : (releasing->*schedule)->details[step].constants) {
        if (index == input) constant = {};
      }
    };
    this->*plan = Plan::resize(*((*program_).*schedule), sizing,
                               previous != nullptr ? &*(previous->*plan) : nullptr,
                               releasing != nullptr ? release : Plan::Consumed());
    return (this->*plan).has_value();
  };
  if (program_->head_) {
    if (!make(&Program::head_, &Executable::head_)) return false;
    images_ = values_[program_->images_];
    const int workers = worker_count(program_->backend_.executor());
    lanes_ = images_ >= workers ? workers : 1;
    for (const bool is_batch : program_->is_batch_) {
      image_bytes_.push_back(is_batch ? head_->input_info(image_bytes_.size()).bytes() : 0);
    }
    for (size_t i = 0; i < program_->head_->output_layouts.size(); ++i) {
      image_bytes_.push_back(head_->output_info(i).bytes());
      handover_offsets_.push_back(handover_bytes_);
      handover_bytes_ += round_up(checked_multiply(images_, image_bytes_.back()), cache_line);
    }
  }
  return make(&Program::rest_, &Executable::rest_);
}

MemoryUse Executable::memory_use() const {
  const MemoryUse head = head_ ? head_->memory_use() : MemoryUse();
  const auto total = [&](int64_t MemoryUse::*part) {
    return std::max(lanes_ * head.*part, rest_->memory_use().*part);
  };
  return {.arena = handover_bytes_ + total(&MemoryUse::arena),
          .live_peak = handover_bytes_ + total(&MemoryUse::live_peak),
          .scratch = total(&MemoryUse::scratch)};
}

void Executable::run(std::vector<Operand>& inputs, std::span<const Operand> outputs,
                     const Selection& wanted, Workspace& workspace, const Hooks& hooks) const {
  workspace.reserve(
      program_->backend_,
      handover_bytes_ + std::max(head_ ? lanes_ * head_->host_bytes() : 0, rest_->host_bytes()),
      rest_->blocks());
  const size_t given = inputs.size();
  for (const int64_t offset : handover_offsets_) inputs.push_back({workspace.host() + offset});
  const Selection steps = rest_->schedule().steps_for(wanted);
  if (head_) {
    const Selection handed_over(
        steps.empty() ? steps.end() : steps.end() - std::ssize(handover_offsets_), steps.end());
    run_head(std::span(inputs).first(given), std::span(inputs).subspan(given),
             head_->schedule().steps_for(handed_over), workspace, hooks);
  }
  rest_->run(inputs, outputs, steps, workspace, workspace.host() + handover_bytes_,
             program_->backend_.executor(), hooks);
}

void Executable::run_head(std::span<const Operand> inputs, std::span<const Operand> outputs,
                          const Selection& steps, const Workspace& workspace,
                          const Hooks& hooks) const {
  Executor& all_threads = program_->backend_.executor();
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

  // Whole images keep threads busier than parts of layers do, so only a small remainder is shared.
  const auto& alone = computed_once([] { return make_thread_pool(1); });
  const LayerObserver& observer = hooks.observer;
  const int64_t remainder = images_ % lanes_ > lanes_ / 2 ? 0 : images_ % lanes_;
  const int64_t spread = observer || lanes_ == 1 ? 0 : images_ - remainder;
  // Workers must not throw, so the checkpoint comes between waves.
  const int64_t wave = 16 * lanes_;
  for (int64_t first = 0; first < spread; first += wave) {
    if (hooks.checkpoint) hooks.checkpoint();
    parallel_for(all_threads, std::min(wave, spread - first), 1e6, [&](Window images, int worker) {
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
    run_image(image, 0, all_threads,
              {observer ? LayerObserver(add_up) : LayerObserver(), hooks.checkpoint});
  }
}

}  // namespace foveal::graph
