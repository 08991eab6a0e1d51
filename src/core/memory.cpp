#include "core/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <atomic>
#include <cstdlib>
#include <new>

#include "core/cgroup.hpp"
#include "core/errors.hpp"
#include "core/fork.hpp"

namespace foveal {

namespace {

// Linux grants more memory than it has, and later kills the process that uses it.
int64_t memory_limit() {
  const char* megabytes = std::getenv("FOVEAL_MEMORY_LIMIT_MB");
  if (megabytes == nullptr) {
    return std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                    cgroup_limits().memory_bytes.value_or(INT64_MAX));
  }
  char* end = nullptr;
  const int64_t limit = std::strtoll(megabytes, &end, 10);
  expect(*end == 0 && limit > 0 && limit <= INT32_MAX, "FOVEAL_MEMORY_LIMIT_MB",
         "a whole number above 0", megabytes);
  return limit << 20;
}

std::atomic<int64_t> bytes_in_use{0};

}  // namespace

void expect_room(int64_t bytes) {
  const int64_t limit = computed_once([] { return memory_limit(); });
  if (const int64_t used = bytes_in_use.load(std::memory_order_relaxed); bytes > limit - used) {
    fail(ErrorKind::device,
         "out of memory: {} bytes are needed, and {} of the limit of {} are in use", bytes, used,
         limit);
  }
}

std::shared_ptr<std::byte> allocate(int64_t bytes) {
  expect_room(bytes);
  // Huge pages spare large tensors most of their page faults and TLB misses.
  const bool huge = bytes >= huge_page;
  // The ends of a very large one hardly count, and the room to align it could take it past the
  // 32 MB up to which glibc reuses memory. A 4K picture with alpha is just below that.
  const int64_t alignment = !huge                   ? cache_line
                            : bytes < 8 * huge_page ? huge_page
                                                    : sysconf(_SC_PAGESIZE);
  // Aligned here, because glibc maps each large aligned block afresh, and reuses plain ones.
  size_t room = bytes + alignment;
  void* data = operator new(room, std::nothrow);
  if (data == nullptr) fail(ErrorKind::device, "out of memory: could not allocate {} bytes", bytes);
  bytes_in_use.fetch_add(bytes, std::memory_order_relaxed);
  const std::shared_ptr<void> block(data, [bytes](void* held) {
    operator delete(held);
    bytes_in_use.fetch_sub(bytes, std::memory_order_relaxed);
  });
  std::align(alignment, bytes, data, room);
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
  return {block, static_cast<std::byte*>(data)};
}

void discard_pages(std::byte* data, int64_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* first = data;
  size_t rest = std::max<int64_t>(bytes, 0);
  if (std::align(page, page, first, rest) != nullptr) {
    madvise(first, rest / page * page, MADV_DONTNEED);
  }
}

}  // namespace foveal
