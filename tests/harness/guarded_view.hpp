#pragma once

#include "harness/random.hpp"

namespace foveal::test {

// A view in memory of its own, which begins or ends at a page that faults when touched. The gaps
// between its elements hold a pattern.
class GuardedView {
 public:
  // Unless `dense`, its axes are shuffled, reversed and spread out at random.
  GuardedView(const TensorInfo& info, bool dense, Random& random);

  const Tensor& tensor() const { return tensor_; }
  // Whether nothing but the elements was written. It overwrites those.
  bool gaps_are_intact() const;

 private:
  std::span<std::byte> accessible_;
  Tensor tensor_;
};

}  // namespace foveal::test
