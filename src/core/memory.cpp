#include "core/memory.hpp"

#include <sys/mman.h>
#include <new>

#include "core/errors.hpp"

namespace foveal {

std::shared_ptr<std::byte> allocate(int64_t bytes) {
  // Huge pages spare large tensors most of their page faults and TLB misses.
  const bool huge = bytes >= huge_page;
  const int64_t alignment = huge ? huge_page : cache_line;
  // Aligned here, because glibc maps each large aligned block afresh, and reuses plain ones.
  size_t room = bytes + alignment;
  void* data = operator new(room, std::nothrow);
  if (data == nullptr) fail(ErrorKind::device, "out of memory: could not allocate {} bytes", bytes);
  const std::shared_ptr<void> block(data, [](void* held) { operator delete(held); });
  std::align(alignment, bytes, data, room);
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
  return {block, static_cast<std::byte*>(data)};
}

}  // namespace foveal
