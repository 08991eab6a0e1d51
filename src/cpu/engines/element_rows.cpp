#include "cpu/engines/element_rows.hpp"

#include "cpu/staging.hpp"

namespace foveal::cpu {

ElementWalk::ElementWalk(Argument& out, std::span<Argument> inputs) {
  int inner = -1;
  for (const int64_t axis : memory_order(out)) {
    if (out.shape[axis] > 1) inner = static_cast<int>(axis);
  }
  if (inner >= 0) want_contiguous_axis(out, inner);
  sizes_[0] = size_of(out.type);
  std::array<Strides, 3> strides;
  strides.fill(Strides::filled(out.rank(), 0));
  for (size_t i = 0; i < inputs.size(); ++i) {
    Argument& input = inputs[i];
    const int axis = inner - (out.rank() - input.rank());
    if (axis >= 0 && input.strides[axis] != 0) want_contiguous_axis(input, axis);
    strides[i] = broadcast_strides(input, out.shape);
    sizes_[i + 1] = size_of(input.type);
  }
  tiling_ = Tiling::innermost(Nest(out.shape, {out.strides, strides[0], strides[1], strides[2]}));
}

}  // namespace foveal::cpu
