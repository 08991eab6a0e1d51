#pragma once

#include <cstdint>

namespace foveal::test {

// How many times operator new has been called, on any thread.
int64_t allocation_count();

}  // namespace foveal::test
