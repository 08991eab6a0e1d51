#include "graph/growing_buffer.hpp"

#include "core/arithmetic.hpp"
#include "core/host_copy.hpp"
#include "core/memory.hpp"

namespace foveal::graph {

Tensor GrowingBuffer::extend(const Tensor& past, const TensorInfo& longer, int axis) {
  TensorInfo beginning = longer;
  beginning.shape[axis] = past.shape()[axis];
  const bool is_in_place = memory_ && past.raw_data() == memory_.get() &&
                           past.info().bytes() == used_ && past.info() == beginning;
  if (!is_in_place || longer.bytes() > room_) {
    std::shared_ptr<std::byte> larger = allocate(2 * longer.bytes());
    copy_elements(past.info(), past.raw_data(), beginning, larger.get());
    memory_ = std::move(larger);
    room_ = 2 * longer.bytes();
  }
  used_ = longer.bytes();
  return Tensor::view(longer, memory_.get(), memory_);
}

void GrowingList::append(const Tensor& entry) {
  const int64_t count = all_.shape()[0];
  Shape shape = entry.shape();
  shape.insert(0, count);
  if (count > 0 && (shape != all_.shape() || entry.type() != all_.type())) {
    invalid("each trip must give a list the same kind of entry, but {} follows {}", entry.info(),
            TensorInfo(all_.type(), all_.shape().slice(1, all_.rank())));
  }
  ++shape[0];
  const TensorInfo& given = entry.info();
  all_ = buffer_.extend(all_, {given.type, shape, given.quantization}, 0);
  copy_elements(given, entry.raw_data(), given.dense(), all_.raw_data() + count * given.bytes());
}

}  // namespace foveal::graph
