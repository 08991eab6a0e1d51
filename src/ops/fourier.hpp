#pragma once

#include <cstdint>

namespace foveal::ops {

// The least length of at least `size` whose prime factors are 2, 3 and 5.
int64_t smooth_length(int64_t size);

}  // namespace foveal::ops
