#pragma once

// Nested loops over a few strided operands at once. The loops are sorted so that the first operand
// is walked in memory order, and merged wherever all operands allow. A dense tensor of any rank
// thus becomes one loop, and the engines need to be fast on the innermost two only.

#include <array>
#include <initializer_list>

#include "foveal/shape.hpp"

namespace foveal {

class Nest {
 public:
  static constexpr int max_operands = 5;
  using Offsets = std::array<int64_t, max_operands>;

  struct Loop {
    int64_t size = 1;
    Offsets strides{};
  };

  Nest() = default;
  Nest(const Shape& shape, std::initializer_list<Strides> operands);

  int depth() const { return depth_; }
  const Loop& operator[](int level) const { return loops_[level]; }
  int64_t iterations() const;

  // Removes and returns a loop. Past the last one it gives loops of size 1.
  Loop take(int level);
  Loop take_innermost() { return depth_ == 0 ? Loop{} : take(depth_ - 1); }
  // The same for the loop along which `operand` is contiguous, if there is one.
  Loop take_contiguous(int operand);

  // Where each operand is in the given iteration.
  Offsets offsets(int64_t iteration) const {
    Offsets result{};
    for (int level = depth_ - 1; level >= 0; --level) {
      const Loop& loop = loops_[level];
      const int64_t index = level == 0 ? iteration : iteration % loop.size;
      if (level > 0) iteration /= loop.size;
      for (int i = 0; i < max_operands; ++i) result[i] += index * loop.strides[i];
    }
    return result;
  }

 private:
  std::array<Loop, max_rank> loops_;
  int depth_ = 0;
};

}  // namespace foveal
