// Runs a plan on several workers, which enter their executor once and walk through the steps side
// by side. A kernel that has serial parts, or may throw, runs on the calling thread between two
// walks.

#include <exception>

#include "core/team.hpp"
#include "graph/overlap.hpp"
#include "graph/plan_run.hpp"

namespace foveal::graph {

namespace {

// So many steps on, the next weights are still worth fetching.
constexpr int max_lookahead = 3;

// The part of a pool that one run has at the moment.
class LeasedThreads final : public Scheduler {
 public:
  LeasedThreads(const Executor& pool, Team::Lease& lease) : pool_(pool), lease_(lease) {}

  int threads() const override { return lease_.threads(); }
  int64_t grain() const override { return pool_.grain(); }
  bool is_uneven() const override { return pool_.is_uneven(); }
  void run(int count, FunctionRef<void(int)> worker) override { lease_.run(count, worker); }

 private:
  const Executor& pool_;
  Team::Lease& lease_;
};

}  // namespace

class Plan::Walk {
 public:
  struct Stretch {
    size_t begin;
    size_t end;
    int64_t loops = 0;
  };

  // From a step that has work. It begins and ends with a wide step, or is empty.
  static Stretch stretch_from(const Run& run, size_t begin) {
    Stretch stretch{begin, begin};
    int64_t loops = 0;
    for (size_t step = begin; step < run.step_count(); ++step) {
      if (!run.has_work(step)) continue;
      const std::optional<LoopCount>& count = run.kernels_of(step).loops;
      if (!count || (step == begin && !count->is_wide)) break;
      loops += count->loops;
      if (count->is_wide) stretch = {begin, step + 1, loops};
    }
    return stretch;
  }

  // `lease` is null unless the executor is one.
  Walk(const Run& run, const Stretch& stretch, Executor& executor, Team::Lease* lease)
      : board_(executor, stretch.loops, stretch.end, run.host + run.plan.board_offset()),
        run_(run),
        stretch_(stretch),
        executor_(executor),
        lease_(lease) {}

  // Returns where it ended, which is early if the lease is to be renewed.
  size_t run() {
    const auto worker = [this](int number) { work(number); };
    lease_ != nullptr ? lease_->invite(worker) : executor_.run(worker_count(executor_), worker);
    if (failure_) std::rethrow_exception(failure_);
    return board_.end();
  }

 private:
  // The steps that a worker has passed without waiting for the others, oldest first.
  class Unfinished {
   public:
    int size() const { return size_; }
    void add(size_t step, const Walker::Visit& visit) {
      steps_[size_++] = {step, {visit.first_loop, visit.shift}};
    }
    template <class Finish>
    void finish_before(size_t end, const Finish& finish) {
      for (; size_ > 0 && steps_[0].first < end; --size_) {
        finish(steps_[0].first, steps_[0].second);
        std::shift_left(steps_.begin(), steps_.end(), 1);
      }
    }

   private:
    std::array<std::pair<size_t, Walker::Visit>, max_overlap + 1> steps_;
    int size_ = 0;
  };

  void work(int number) {
    Walker walker(board_, number);
    const Arena& arena = run_.plan.schedule_->arena;
    const auto visit_step = [&](size_t step, const Walker::Visit& visit) {
      const Kernel* kernel = kernel_of(step);
      if (kernel == nullptr) return;
      RunContext context = run_.context_of(step, walker, number);
      context.next_weights = visit.next_weights.data();
      walker.begin(visit);
      kernel->run(context);
    };
    Unfinished unfinished;
    int64_t loop = 0;
    for (size_t step = stretch_.begin; step < board_.end(); step = next_of(step)) {
      if (number == 0 ? !passes_checkpoint() : lease_ != nullptr && !Team::take_break()) return;
      unfinished.finish_before(arena.prerequisites(step), visit_step);
      const Kernels& kernels = run_.kernels_of(step);
      const int loops = kernels.loops.value().loops;
      const size_t next = next_of(step);
      const bool is_outdated = number == 0 && lease_ != nullptr && lease_->is_outdated();
      const Walker::Visit visit{.first_loop = std::exchange(loop, loop + loops),
                                .shift = unfinished.size(),
                                .waits = next == stretch_.end || arena.prerequisites(next) > step ||
                                         loops > 1 || kernels.shared_bytes > 0,
                                .next_weights = weights_from(next, walker, number),
                                .new_end = is_outdated ? next : 0};
      visit_step(step, visit);
      if (!visit.waits) unfinished.add(step, visit);
    }
    if (number == 0) unfinished.finish_before(board_.end(), visit_step);
  }

  bool passes_checkpoint() {
    try {
      if (run_.hooks.checkpoint) run_.hooks.checkpoint();
      return true;
    } catch (...) {
      failure_ = std::current_exception();
      board_.cancel();
      return false;
    }
  }

  const Kernel* kernel_of(size_t step) const {
    return run_.plan.kernel_of(run_.plan.schedule_->steps[step])->kernel.get();
  }

  // The next that has work, or the end.
  size_t next_of(size_t step) const {
    while (++step < stretch_.end && !run_.has_work(step)) {
    }
    return step;
  }

  std::span<const std::byte> weights_from(size_t step, const Walker& walker, int number) const {
    for (int i = 0; i < max_lookahead && step < stretch_.end; ++i, step = next_of(step)) {
      const auto* substitutes = run_.kernels_of(step).substitutes.get();
      if (substitutes == nullptr) continue;
      const std::vector<Substitute>& own = (*substitutes)[run_.plan.schedule_->steps[step].member];
      const Window bytes = own.empty() ? Window() : kernel_of(step)->first_weights(walker, number);
      if (bytes.size() > 0) return {own[0].data + bytes.begin, own[0].data + bytes.end};
    }
    return {};
  }

  LoopBoard board_;
  const Run& run_;
  Stretch stretch_;
  Executor& executor_;
  Team::Lease* lease_;
  std::exception_ptr failure_;
};

void Plan::Run::walk(Executor& executor) const {
  const auto run_on = [&](Executor& threads, Team::Lease* lease) {
    // Another's executor need not use the calling thread, to which checkpoints belong.
    const bool may_walk = lease != nullptr || !hooks.checkpoint;
    for (size_t step = 0; step < step_count();) {
      if (!has_work(step)) {
        ++step;
        continue;
      }
      if (lease != nullptr) lease->renew();
      const Walk::Stretch stretch = may_walk && threads.threads() > 1
                                        ? Walk::stretch_from(*this, step)
                                        : Walk::Stretch{step, step};
      if (stretch.end > step + 1) {
        step = Walk(*this, stretch, threads, lease).run();
      } else {
        call(step++, threads);
      }
    }
  };
  Scheduler* own = executor.as_scheduler();
  Team* team = own != nullptr ? own->team() : nullptr;
  if (team == nullptr) return run_on(executor, nullptr);
  const int limit = plan.worker_limit_->next();
  const SpinClock::time_point start = SpinClock::now();
  Team::Lease lease(*team, limit);
  LeasedThreads threads(executor, lease);
  run_on(threads, &lease);
  if (lease.is_alone()) plan.worker_limit_->record(limit, SpinClock::now() - start);
}

}  // namespace foveal::graph
