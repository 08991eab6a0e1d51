#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace foveal {

inline constexpr int64_t cache_line = 64;
inline constexpr int64_t huge_page = 2 << 20;

// Throws unless so much more would fit in the limit on memory.
void expect_room(int64_t bytes);

// Uninitialised, and aligned to a cache line.
std::shared_ptr<std::byte> allocate(int64_t bytes);

// Returns the whole pages of such a block to the system. Freeing it may only leave them in the
// heap.
void discard_pages(std::byte* data, int64_t bytes);

}  // namespace foveal
