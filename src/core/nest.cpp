#include "core/nest.hpp"

#include <cstdlib>

namespace foveal {

Nest::Nest(const Shape& shape, std::initializer_list<Strides> operands) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Loop loop{shape[axis]};
    std::transform(operands.begin(), operands.end(), loop.strides.begin(),
                   [&](const Strides& strides) { return strides[axis]; });
    int level = depth_++;
    for (; level > 0 && std::abs(loops_[level - 1].strides[0]) < std::abs(loop.strides[0]);
         --level) {
      loops_[level] = loops_[level - 1];
    }
    loops_[level] = loop;
  }
  for (int level = depth_ - 1; level > 0; --level) {
    const Loop inner = loops_[level];
    Loop& outer = loops_[level - 1];
    if (std::equal(outer.strides.begin(), outer.strides.end(), inner.strides.begin(),
                   [&](int64_t far, int64_t near) { return far == near * inner.size; })) {
      outer = {outer.size * inner.size, inner.strides};
      take(level);
    }
  }
}

int64_t Nest::iterations() const {
  int64_t count = 1;
  for (int level = 0; level < depth_; ++level) count *= loops_[level].size;
  return count;
}

Nest::Loop Nest::take(int level) {
  const Loop loop = loops_[level];
  std::copy(loops_.begin() + level + 1, loops_.begin() + depth_, loops_.begin() + level);
  --depth_;
  return loop;
}

Nest::Loop Nest::take_contiguous(int operand) {
  for (int level = depth_ - 1; level >= 0; --level) {
    if (loops_[level].strides[operand] == 1) return take(level);
  }
  return {};
}

}  // namespace foveal
