#include "harness/device_views.hpp"

#include <cmath>

#include "harness/kernel_test.hpp"

namespace foveal::test {
namespace {

bool can_be_cut(const TensorInfo& info) {
  return info.rank() > 0 && info.elements() > 0 && info.type != DataType::keypoint &&
         !info.quantization.is_per_channel();
}

// What spoils any result that it is read into.
Tensor poison(const TensorInfo& like, const Shape& shape) {
  Tensor result({like.type, shape, like.quantization});
  std::fill_n(result.raw_data(), result.info().bytes(),
              std::byte(like.type == DataType::boolean ? 1 : 0xff));
  return result;
}

Value cut_out(Graph& graph, const Tensor& values, NamedTensors& feeds, Random& random) {
  Shape shape = values.shape();
  const int axis = static_cast<int>(random.integer(0, values.rank() - 1));
  const int64_t before = random.pick({0, 1, 4});
  const int64_t step = random.pick({1, 1, 1, 2, -1});
  const int64_t span = (shape[axis] - 1) * std::abs(step) + 1;
  shape[axis] = before + span + random.pick({1, 4});
  const int64_t first = step > 0 ? before : before + span - 1;
  const Tensor whole = poison(values.info(), shape);
  TensorInfo part = values.info().with_strides(whole.strides());
  part.strides[axis] *= step;
  Tensor::view(part, whole.raw_data() + first * whole.strides()[axis] * size_of(part.type))
      .copy_from(values);

  const std::string name = "x" + std::to_string(feeds.size());
  feeds.add(name, whole);
  const int64_t end = step > 0 ? before + span : before > 0 ? before - 1 : INT64_MIN;
  return graph.add(Slice{{first}, {end}, {axis}, {step}}, {graph.input(name, whole.info())});
}

}  // namespace

std::vector<Tensor> compute_on_views(const Op& op, const std::vector<Tensor>& inputs,
                                     const Device& device, Random& random) {
  Graph graph;
  NamedTensors feeds;
  std::vector<Value> values;
  for (const Tensor& input : inputs) {
    values.push_back(!input.present()           ? Value()
                     : can_be_cut(input.info()) ? cut_out(graph, input, feeds, random)
                                                : graph.constant(input));
  }
  struct Slot {
    int axis = 0;
    Tensor margin;
  };
  std::vector<Slot> slots;
  // The margins come first, so that they are in place when the operator runs.
  std::vector<Value> margins;
  for (const Tensor& like : Operator(op, {inputs.begin(), inputs.end()}).make_outputs()) {
    Slot& slot = slots.emplace_back();
    margins.emplace_back();
    if (!can_be_cut(like.info())) continue;
    slot.axis = static_cast<int>(random.integer(0, like.rank() - 1));
    Shape shape = like.shape();
    shape[slot.axis] = random.pick({1, 4});
    slot.margin = poison(like.info(), shape);
    const std::string name = "x" + std::to_string(feeds.size());
    feeds.add(name, slot.margin);
    margins.back() = graph.add(Concat{}, {graph.input(name, slot.margin.info())});
  }
  const std::vector<Value> results = graph.add_all(op, values);
  for (size_t i = 0; i < results.size(); ++i) {
    graph.output("y" + std::to_string(i),
                 margins[i].present() ? graph.add(Concat{slots[i].axis}, {margins[i], results[i]})
                                      : results[i]);
  }

  std::vector<Tensor> outputs;
  for (const auto& entry : Model(graph, device).run(feeds)) {
    const Slot& slot = slots[outputs.size()];
    outputs.push_back(entry.second);
    if (!slot.margin.present()) continue;
    const int64_t size = slot.margin.shape()[slot.axis];
    if (!matches(entry.second.sliced(slot.axis, 0, size), slot.margin)) {
      throw std::runtime_error("it wrote outside its output");
    }
    outputs.back() = entry.second.sliced(slot.axis, size, entry.second.shape()[slot.axis]);
  }
  return outputs;
}

}  // namespace foveal::test
