#include "opencl/engines/copy.hpp"

#include "core/strides.hpp"

namespace foveal::opencl {
namespace {

// The axis along which an array is contiguous, if it is long enough for tiles.
std::optional<int> long_contiguous_axis(const Array& array) {
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.strides[axis] == 1 && array.shape[axis] >= 8) return axis;
  }
  return std::nullopt;
}

// The same two arrays, with their axes merged wherever both allow.
std::pair<Array, Array> merged(const Array& from, const Array& to) {
  const Nest nest(to.shape, {to.strides, broadcast_strides(from, to.shape)});
  Shape sizes;
  std::array<Strides, 2> strides;
  for (int level = 0; level < nest.depth(); ++level) {
    sizes.push_back(nest[level].size);
    for (const int i : {0, 1}) strides[i].push_back(nest[level].strides[i]);
  }
  return {from.with_axes(sizes, strides[1]), to.with_axes(sizes, strides[0])};
}

void move_words(Recorder& recorder, const Array& source, const Array& target) {
  const auto [from, to] = merged(source, target);
  const std::optional<int> down = long_contiguous_axis(from);
  const std::optional<int> across = long_contiguous_axis(to);
  if (!down || !across || down == across || size_of(to.type) > 4) {
    const Walk walk({to, from});
    return recorder.launch({"copy", "copy"}, walk.items, walk, to, from);
  }
  const auto matrix = [&](const Array& array) {
    return array.with_axes({array.shape[*down], array.shape[*across]},
                           {array.strides[*down], array.strides[*across]});
  };
  const auto corner = [&](const Array& array) {
    return array.sliced(*down, 0, 1).sliced(*across, 0, 1);
  };
  const int64_t group = recorder.group_size();
  const int64_t side = group >= 64 ? 32 : std::min<int64_t>(group, 8);
  const int64_t rows = ceil_div(to.shape[*down], side);
  const int64_t columns = ceil_div(to.shape[*across], side);
  const Walk walk({corner(to), corner(from)}, 1);
  recorder.launch(
      {.file = "copy", .name = "transpose", .reach = std::max(to.reach(), from.reach())},
      walk.items * rows * columns * group, walk, matrix(to), matrix(from), Divisor(rows),
      Divisor(columns), static_cast<int32_t>(size_of(to.type)));
}

Array channel_table(Recorder& recorder, const Quantization& quantization) {
  if (!quantization.is_per_channel()) return {};
  std::vector<float> pairs;
  for (int64_t c = 0; c < std::ssize(quantization.scales()); ++c) {
    pairs.insert(pairs.end(),
                 {quantization.scale(c), static_cast<float>(quantization.zero_point(c))});
  }
  return recorder.table(pairs);
}

bool is_plain_integer(const TensorInfo& info) {
  return !is_float(info.type) && !info.is_quantized();
}

// What the CPU converts by way of doubles.
bool exceeds_f32(const TensorInfo& info) {
  return size_of(info.type) >= 4 && info.type != DataType::f32;
}

}  // namespace

void copy(Recorder& recorder, const Array& from, const Array& to, bool truncates) {
  if (to.elements() == 0) return;
  if (from.type == to.type && from.quantization == to.quantization) {
    return move_words(recorder, from.words(), to.words());
  }
  const bool wide = (exceeds_f32(from) || exceeds_f32(to)) && recorder.backend().limits().doubles;
  const char* define = is_plain_integer(from) && is_plain_integer(to) ? " -DINTEGERS"
                       : wide                                         ? " -DDOUBLES"
                                                                      : "";
  const auto channels = [](const Array& array) {
    return array.quantization.is_per_channel() ? counter(array.shape, array.quantization.axis())
                                               : TensorInfo();
  };
  const bool per_channel = to.quantization.is_per_channel() || from.quantization.is_per_channel();
  const Walk walk({to, from, channels(to), channels(from)}, per_channel ? 1 : 4);
  recorder.launch({"convert", "convert", define}, walk.items, walk, to, from,
                  Plain{channel_table(recorder, to.quantization)},
                  Plain{channel_table(recorder, from.quantization)},
                  truncates && is_integer(to.type) && !to.is_quantized());
}

void fill(Recorder& recorder, const Array& to, uint64_t word) {
  const Walk walk({to.words()}, size_of(to.type) == 1 ? 4 : 1);
  recorder.launch({"copy", "fill"}, walk.items, walk, to.words(), word);
}

void look_up(Recorder& recorder, const Array& x, const Array& table, const Array& out,
             int32_t offset) {
  const Walk walk({out, x});
  recorder.launch({"copy", "look_up"}, walk.items, walk, out, x, table, offset);
}

Array staged(Recorder& recorder, const Array& from, const TensorInfo& form) {
  Array result = recorder.temporary(form);
  copy(recorder, from, result);
  return result;
}

Array staged_result(Recorder& recorder, const Array& to, const TensorInfo& form) {
  Array result = recorder.temporary(form);
  recorder.afterwards([=, &recorder] { copy(recorder, result, to); });
  return result;
}

Array reshaped(Recorder& recorder, const Array& from, const Shape& shape) {
  if (!from.present()) return {};
  const std::optional<Array> view = from.reshaped(shape);
  return view ? *view : staged(recorder, from, from.dense()).reshaped(shape).value();
}

Array reshaped_result(Recorder& recorder, const Array& to, const Shape& shape) {
  if (!to.present()) return {};
  const std::optional<Array> view = to.reshaped(shape);
  return view ? *view : staged_result(recorder, to, to.dense()).reshaped(shape).value();
}

Array plain_floats(Recorder& recorder, size_t input, const Dims& order) {
  const std::vector<Argument>& inputs = recorder.request().inputs;
  if (input >= inputs.size() || !inputs[input].present()) return {};
  const TensorInfo floats(DataType::f32, inputs[input].shape);
  return recorder.derived(input, "", order.empty() ? floats : packed_in_order(floats, order),
                          [&](const Array& from, const Array& to) { copy(recorder, from, to); });
}

TensorInfo counter(const Shape& shape, int axis) {
  Shape sizes = Shape::filled(shape.size(), 1);
  sizes[axis] = shape[axis];
  return {DataType::i32, sizes};
}

Walk walk_sharing(const std::array<TensorInfo, 4>& arrays, int shared) {
  const Walk quads(arrays);
  return quads.strides[0][shared] == 0 ? quads : Walk(arrays, 1);
}

}  // namespace foveal::opencl
