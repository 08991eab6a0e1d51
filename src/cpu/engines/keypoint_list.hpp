#pragma once

#include "cpu/staging.hpp"

namespace foveal::cpu {

// A kernel's two outputs: room for some key points, and how many there are in all.
class KeyPointList {
 public:
  explicit KeyPointList(Request& request)
      : capacity_(request.outputs[0].elements()), is_trimmed_(request.trims_lists) {
    want_dense(request.outputs[0]);
  }

  int64_t capacity() const { return capacity_; }

  // Writes the count, and zeros in the room that is left.
  void close(const RunContext& context, int64_t count) const {
    *context.output<int64_t>(1) = count;
    if (is_trimmed_ || count >= capacity_) return;
    std::fill_n(context.output<KeyPoint>(0) + count, capacity_ - count, KeyPoint{});
  }

 private:
  int64_t capacity_;
  bool is_trimmed_;
};

}  // namespace foveal::cpu
