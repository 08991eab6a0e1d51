#pragma once

#include "foveal/tensor.hpp"

namespace foveal {

// A plain, single-threaded copy between two views of one shape and type. It allocates nothing.
void copy_elements(const TensorInfo& from, const std::byte* source, const TensorInfo& to,
                   std::byte* destination);

}  // namespace foveal
