#pragma once

#include "foveal/tensor.hpp"

namespace foveal::graph {

// Host memory for a tensor that gains entries along its outermost axis. Its room doubles, so each
// entry is copied a few times in all, and what it has handed out never changes.
class GrowingBuffer {
 public:
  // A tensor that begins with the elements of `past`. The rest is not initialised. Nothing is
  // copied if `past` is what the last call returned, and there is room.
  Tensor extend(const Tensor& past, const TensorInfo& longer, int axis);

 private:
  std::shared_ptr<std::byte> memory_;
  int64_t room_ = 0;
  int64_t used_ = 0;
};

// The entries that a loop's trips give, along a new first axis.
class GrowingList {
 public:
  explicit GrowingList(const TensorInfo& empty) : all_(empty) {}

  void append(const Tensor& entry);
  const Tensor& tensor() const { return all_; }

 private:
  GrowingBuffer buffer_;
  Tensor all_;
};

}  // namespace foveal::graph
