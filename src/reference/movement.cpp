#include <cstring>

#include "ops/movement.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

// These move bytes, not numbers, so that they take every element type.

std::byte* address(const Tensor& tensor, const Dims& index) {
  int64_t offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * tensor.strides()[axis];
  return tensor.raw_data() + offset * size_of(tensor.type());
}

// Fills each element of the output from the input's element at `source(index)`.
template <class Source>
void move_each(const Call& call, const Source& source) {
  const Tensor x = call.input(0);
  const Tensor result(call.output().info().dense());
  for_each_index(result.shape(), [&](const Dims& index) {
    std::memcpy(address(result, index), address(x, source(index)), size_of(x.type()));
  });
  call.output().copy_from(result);
}

void run_reshape(const Reshape& /*op*/, const Call& call) {
  call.output().copy_from(call.input(0).clone().reshaped(call.output_shape()));
}

void run_transpose(const Transpose& op, const Call& call) {
  const Dims order = ops::transpose_order(op, call.output_shape().size());
  move_each(call, [&](const Dims& index) {
    Dims source = index;
    for (int axis = 0; axis < index.size(); ++axis) {
      source[resolve_axis(order[axis], index.size())] = index[axis];
    }
    return source;
  });
}

void run_slice(const Slice& op, const Call& call) {
  const auto ranges = ops::slice_ranges(op, call.inputs()[0].shape);
  move_each(call, [&](Dims index) {
    for (int axis = 0; axis < index.size(); ++axis) {
      index[axis] = ranges[axis].start + index[axis] * ranges[axis].step;
    }
    return index;
  });
}

void run_broadcast(const Broadcast& /*op*/, const Call& call) {
  const Shape& shape = call.inputs()[0].shape;
  move_each(call, [&](const Dims& index) {
    Dims source = index.slice(index.size() - shape.size(), index.size());
    for (int axis = 0; axis < shape.size(); ++axis) source[axis] %= shape[axis];
    return source;
  });
}

void run_concat(const Concat& op, const Call& call) {
  const int axis = resolve_axis(op.axis, call.output_shape().size());
  int64_t next = 0;
  for (size_t i = 0; i < call.inputs().size(); ++i) {
    const int64_t size = call.inputs()[i].shape[axis];
    call.output().sliced(axis, next, next + size).copy_from(call.input(i));
    next += size;
  }
}

// A function from an index of the gathered tensor to that of x.
auto picker(int given_axis, const Call& call) {
  const Shape shape = call.inputs()[0].shape;
  return [shape, indices = call.read<Exact>(1),
          axis = resolve_axis(given_axis, shape.size())](Dims index) {
    const auto picked =
        static_cast<int64_t>(indices[index.slice(axis, axis + indices.shape.size())]);
    for (int i = 0; i < indices.shape.size(); ++i) index.erase(axis);
    index.insert(axis, ops::resolve_index(picked, shape[axis]));
    return index;
  };
}

void run_gather(const Gather& op, const Call& call) { move_each(call, picker(op.axis, call)); }

void run_scatter(const Scatter& op, const Call& call) {
  if (op.kind != ScatterKind::replace) {
    ExactArray x = call.read<Exact>(0);
    const ExactArray updates = call.read<Exact>(2);
    for_each_index(updates.shape, [&, place = picker(op.axis, call)](const Dims& index) {
      x[place(index)] =
          combine(ops::combination_of(op.kind), x[place(index)], updates[index], x.type);
    });
    return call.write(x);
  }
  const Tensor result = call.input(0).clone();
  const Tensor updates = call.input(2);
  for_each_index(updates.shape(), [&, place = picker(op.axis, call)](const Dims& index) {
    std::memcpy(address(result, place(index)), address(updates, index), size_of(result.type()));
  });
  call.output().copy_from(result);
}

}  // namespace

Implementations movement_references() {
  return {meaning<Reshape, run_reshape>(), meaning<Transpose, run_transpose>(),
          meaning<Slice, run_slice>(),     meaning<Broadcast, run_broadcast>(),
          meaning<Concat, run_concat>(),   meaning<Gather, run_gather>(),
          meaning<Scatter, run_scatter>()};
}

}  // namespace foveal::reference
