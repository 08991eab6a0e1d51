#pragma once

// What is behind a State: the outputs of a stream's last run that its next one takes as inputs.

#include <atomic>
#include <span>
#include <vector>

#include "foveal/model.hpp"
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

   private:
    Stream& stream_;
  };

  Stream(std::shared_ptr<const Session> session, const Feedback& feedback);

  bool belongs_to(const Session& session) const { return session_.get() == &session; }
  void reset();

 private:
  std::shared_ptr<const Session> session_;
  std::vector<Link> links_;
  std::atomic_flag is_in_use_;
};

}  // namespace foveal::graph
