#pragma once

#include "foveal/ops/elementwise.hpp"

namespace foveal::ops {

constexpr bool is_comparison(BinaryKind kind) {
  return kind >= BinaryKind::equal && kind <= BinaryKind::greater_equal;
}
constexpr bool is_identity(const Activation& activation) {
  return activation.kind == UnaryKind::identity;
}

}  // namespace foveal::ops
