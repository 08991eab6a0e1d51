#include "harness/allocations.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

int64_t foveal::test::allocation_count() { return allocations; }

// AddressSanitizer has its own operator new, and checks that each delete matches.
#ifndef __SANITIZE_ADDRESS__

void* operator new(size_t bytes) {
  ++allocations;
  if (void* data = std::malloc(bytes)) return data;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* data) noexcept { std::free(data); }
[[gnu::noinline]] void operator delete(void* data, size_t /*bytes*/) noexcept { std::free(data); }

#endif
