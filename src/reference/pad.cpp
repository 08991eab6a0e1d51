#include "foveal/ops/pad.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

// Folds an index back into [0, size), one bounce at a time.
int64_t fold(int64_t index, int64_t size, PadMode mode) {
  if (mode == PadMode::edge || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  while (index < 0 || index >= size) {
    if (mode == PadMode::wrap) index += index < 0 ? size : -size;
    if (mode == PadMode::reflect) index = index < 0 ? -index : 2 * (size - 1) - index;
    if (mode == PadMode::symmetric) index = index < 0 ? -index - 1 : 2 * size - 1 - index;
  }
  return index;
}

void run_pad(const Pad& op, const Call& call) {
  const ExactArray x = call.read<Exact>(0);
  call.write_each<Exact>([&](Dims index) -> Exact {
    for (int axis = 0; axis < index.size(); ++axis) {
      index[axis] -= op.padding[axis].first;
      if (index[axis] >= 0 && index[axis] < x.shape[axis]) continue;
      if (op.mode == PadMode::constant) return op.value;
      index[axis] = fold(index[axis], x.shape[axis], op.mode);
    }
    return x[index];
  });
}

}  // namespace

Implementations pad_references() { return {meaning<Pad, run_pad>()}; }

}  // namespace foveal::reference
