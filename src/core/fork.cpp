#include "core/fork.hpp"

#include <pthread.h>

namespace foveal {

namespace {

// Shared by the holders of any ForkSafeMutex, and taken alone by a fork. Writers go first, or
// threads that keep planning would hold a fork off for ever.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
constinit pthread_rwlock_t gate = open_gate;
thread_local int mutexes_held = 0;
constinit unsigned current_generation = 1;

void before_fork() { pthread_rwlock_wrlock(&gate); }
void in_parent() { pthread_rwlock_unlock(&gate); }
void in_child() {
  // Not an unlock, since the gate counts waiting threads that are not here.
  gate = open_gate;
  ++current_generation;
}

[[maybe_unused]] const int handlers_are_registered =
    pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

unsigned process_generation() { return current_generation; }

void ForkSafeMutex::lock() {
  if (mutexes_held++ == 0) pthread_rwlock_rdlock(&gate);
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  if (--mutexes_held == 0) pthread_rwlock_unlock(&gate);
}

}  // namespace foveal
