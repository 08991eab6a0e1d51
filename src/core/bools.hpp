#pragma once

#include "foveal/tensor.hpp"

namespace foveal {

// A file may hold any byte for true, and C++ only 1. The tensor is dense.
inline void normalize_bools(const Tensor& tensor) {
  if (tensor.type() != DataType::boolean) return;
  for (std::byte& flag : std::span(tensor.raw_data(), tensor.info().bytes())) {
    flag = std::byte{flag != std::byte{0}};
  }
}

}  // namespace foveal
