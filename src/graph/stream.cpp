#include "graph/stream.hpp"

#include "foveal/ops/rearrangement.hpp"
#include "graph/folding.hpp"
#include "graph/session.hpp"

namespace foveal::graph {

namespace {

// The size of a given input's first axis that has this name, or any_size.
int64_t batch_named(std::string_view name, const std::vector<Port>& ports,
                    std::span<const Tensor* const> given) {
  for (size_t i = 0; i < ports.size() && !name.empty(); ++i) {
    if (given[i] != nullptr && given[i]->rank() > 0 && ports[i].axis_name(0) == name) {
      return given[i]->shape()[0];
    }
  }
  return any_size;
}

}  // namespace

Stream::Stream(std::shared_ptr<const Session> session, const Feedback& feedback)
    : session_(std::move(session)) {
  for (const auto& [from, to] : feedback) {
    const Link link{find_output(session_->outputs(), from), find_input(session_->inputs(), to)};
    const Port& output = session_->outputs()[link.output];
    const Port& input = session_->inputs()[link.input];
    if (output.type != DataType::none && output.type != input.type) {
      invalid("feedback: \"{}\" is {}, but \"{}\" takes {}", from, output.type, to, input.type);
    }
    if (std::any_of(links_.begin(), links_.end(),
                    [&](const Link& earlier) { return earlier.input == link.input; })) {
      invalid("feedback: two outputs lead to \"{}\"", to);
    }
    links_.push_back(link);
  }
}

void Stream::reset() {
  const Turn turn(*this);
  for (Link& link : links_) link = {link.output, link.input};
  memories_.clear();
}

bool Stream::serves(const Session& session) const {
  if (session_.get() == &session) return true;
  return links_.empty() && session.file_digest() &&
         session.file_digest() == session_->file_digest();
}

const Tensor& Stream::Memory::room_for_next(const TensorInfo& info) {
  Tensor& next = values_[1 - current_];
  if (next.type() != info.type || next.shape() != info.shape || !next.on_host()) {
    next = Tensor(info);
  }
  return next;
}

Stream::Memory& Stream::Turn::memory_of(const Variable& variable) {
  std::vector<Memory>& memories = stream_.memories_;
  if (memories.size() <= variable.number) memories.resize(variable.number + 1);
  Memory& memory = memories[variable.number];
  if (!memory.value().present()) memory.value() = variable.initial.clone();
  return memory;
}

Stream::Turn::Turn(Stream& stream) : stream_(stream) {
  if (stream.is_in_use_.test_and_set(std::memory_order_acquire)) {
    invalid("state: another run is using it. Each stream needs a state of its own");
  }
}

Tensor Stream::Turn::first_value(const Link& link, std::span<const Tensor* const> given) const {
  const std::vector<Port>& inputs = stream_.session_->inputs();
  const Port& input = inputs[link.input];
  const Port& output = stream_.session_->outputs()[link.output];
  Shape shape = input.shape.value_or(Shape{any_size});
  int growing_axes = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != any_size) continue;
    const std::string_view name = input.axis_name(axis);
    const bool is_renamed =
        !name.empty() && !output.axis_name(axis).empty() && output.axis_name(axis) != name;
    shape[axis] = batch_named(name, inputs, given);
    if (shape[axis] != any_size) continue;
    if (!is_renamed || ++growing_axes > 1) {
      invalid("the first run of a state must give \"{}\", since {} does not tell its size",
              input.name, to_string(input));
    }
    shape[axis] = 0;
  }
  return evaluate(Fill{shape, 0, input.type, input.quantization}, {})[0];
}

}  // namespace foveal::graph
