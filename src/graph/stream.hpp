#pragma once

// What is behind a State: the outputs of a stream's last run that its next one takes as inputs, and
// the model's own variables.

#include <atomic>
#include <span>
#include <vector>

#include "graph/blueprint.hpp"
#include "graph/growing_buffer.hpp"

namespace foveal::graph {

class Stream {
 public:
  // Between two ports.
  struct Link {
    size_t output;
    size_t input;
    // Absent before the first run.
    Tensor value = {};
    // It holds the value, if that grows in place.
    GrowingBuffer buffer = {};
  };

  // Of a variable. A run writes the next value beside the last, which a failure thus leaves alone.
  class Memory {
   public:
    Tensor& value() { return values_[current_]; }
    // On the host.
    const Tensor& room_for_next(const TensorInfo& info);
    void advance() { current_ = 1 - current_; }

   private:
    std::array<Tensor, 2> values_;
    int current_ = 0;
  };

  // Has the stream to itself while it lives. A second one is an error, since the runs of a stream
  // have an order which only the caller knows.
  class Turn {
   public:
    explicit Turn(Stream& stream);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { stream_.is_in_use_.clear(std::memory_order_release); }

    std::span<Link> links() const { return stream_.links_; }
    // For an input that neither the caller nor an earlier run gives. `given` has one per input.
    Tensor first_value(const Link& link, std::span<const Tensor* const> given) const;
    // It has a value. A later call may move it.
    Memory& memory_of(const Variable& variable);

   private:
    Stream& stream_;
  };

  Stream(std::shared_ptr<const Session> session, const Feedback& feedback);

  bool serves(const Session& session) const;
  bool has_feedback() const { return !links_.empty(); }
  void reset();

 private:
  std::shared_ptr<const Session> session_;
  std::vector<Link> links_;
  // By number.
  std::vector<Memory> memories_;
  std::atomic_flag is_in_use_;
};

}  // namespace foveal::graph
