#pragma once

// The child of a fork has only the thread that called it. A lock that another thread held stays
// locked there, so the library takes none but these.

#include <atomic>
#include <mutex>

namespace foveal {

// 1 in the first process, and one more in each child.
unsigned process_generation();

// A fork waits until no thread holds one.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

// What `make`, a lambda, returned on the first call. It stands in for a local static, whose
// initialisation holds a lock. Threads that race each compute it, and one result is kept for good.
template <class Make>
const auto& computed_once(const Make& make) {
  using T = decltype(make());
  static constinit std::atomic<const T*> kept = nullptr;
  const T* first = kept.load(std::memory_order_acquire);
  if (first != nullptr) return *first;
  const T* own = new T(make());
  if (kept.compare_exchange_strong(first, own, std::memory_order_acq_rel)) return *own;
  delete own;
  return *first;
}

}  // namespace foveal
