#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>

#include "foveal/export.hpp"

namespace foveal {

template <class Signature>
class FunctionRef;

/// A reference to something callable, which must outlive it. It never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
  requires(!std::is_same_v<F, FunctionRef>) FunctionRef(const F& function)
      : function_(&function), call_([](const void* f, Args... args) -> Result {
          return (*static_cast<const F*>(f))(args...);
        }) {}

  Result operator()(Args... args) const { return call_(function_, args...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

class Scheduler;

/// Lends threads to the CPU back end. Implement it to run Foveal on your own pool.
class FOVEAL_API Executor {
 public:
  virtual ~Executor() = default;

  /// The most workers that run() is asked for. It must not change.
  virtual int threads() const = 0;

  /// Calls `worker` once with each number from 0 to `count` − 1, and returns when all have.
  ///
  /// Workers never throw, and wait only for work that another has begun, so they may also run one
  /// after another. One call may last for a whole run of a model.
  /// Several threads may call run() at once if they share a device.
  virtual void run(int count, FunctionRef<void(int)> worker) = 0;

  /// The least work that is worth another thread, in nanoseconds.
  virtual int64_t grain() const { return 1500; }

  /// Whether its workers differ in speed, as big and little cores do. Work is then cut finer.
  virtual bool is_uneven() const { return false; }

  /// Null, but for the library's own executors.
  virtual Scheduler* as_scheduler() { return nullptr; }
};

/// The number of physical cores that this process may run on, or the whole CPUs of its cgroup's
/// quota if those are fewer.
FOVEAL_API int default_thread_count();

/// Foveal's own pool. The calling thread is one of the `threads`, and no more run at once than it
/// has CPUs. Callers that use it at the same time get equal parts of it. It can be used after a
/// fork.
FOVEAL_API std::shared_ptr<Executor> make_thread_pool(int threads);

}  // namespace foveal
