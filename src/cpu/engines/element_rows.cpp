#include "cpu/engines/element_rows.hpp"

#include "cpu/families.hpp"

namespace foveal::cpu {

ElementWalk::ElementWalk(Argument& out, std::span<Argument> inputs) {
  int inner = -1;
  for (const int64_t axis : memory_order(out)) {
    if (out.shape[axis] > 1) inner = static_cast<int>(axis);
  }
  if (inner >= 0) want_contiguous_axis(out, inner);
  sizes_[0] = size_of(out.type);
  std::array<Strides, 3> strides;
  strides.fill(Strides::filled(out.rank(), 0));
  for (size_t i = 0; i < inputs.size(); ++i) {
    Argument& input = inputs[i];
    const int axis = inner - (out.rank() - input.rank());
    if (axis >= 0 && input.strides[axis] != 0) want_contiguous_axis(input, axis);
    strides[i] = broadcast_strides(input, out.shape);
    sizes_[i + 1] = size_of(input.type);
  }
  tiling_ = Tiling::innermost(Nest(out.shape, {out.strides, strides[0], strides[1], strides[2]}));
}

ElementWalk::ElementWalk(const Request& request, Argument& out, std::span<Argument> inputs)
    : ElementWalk(out, inputs) {
  // The instruction that rounds to bf16 takes subnormal numbers for 0.
  const ConvertKernels& kernels = backend_of(request).precision() == Precision::fast
                                      ? kernels_with_bf16<ConvertKernels>(full_isa_of(request))
                                      : kernels_for<ConvertKernels>(request);
  for (size_t i = 0; i <= inputs.size(); ++i) {
    const DataType type = i == 0 ? out.type : inputs[i - 1].type;
    if (!is_float(type) || size_of(type) != 2) continue;
    converters_[i] = (i == 0 ? kernels.from_f32 : kernels.to_f32)(type);
    converts_ = true;
  }
}

void ElementWalk::work_in_f32(const ElementRows& rows,
                              FunctionRef<void(const ElementRows&)> work) const {
  constexpr int64_t piece = 1024;
  alignas(64) std::array<std::array<float, piece>, 4> wide;
  const int64_t width = std::min(rows.columns, piece);
  for (int64_t row = 0; row < rows.rows; row += piece / width) {
    for (int64_t column = 0; column < rows.columns; column += width) {
      ElementRows part = rows;
      part.rows = std::min(piece / width, rows.rows - row);
      part.columns = std::min(width, rows.columns - column);
      // Calls `convert(stored, floats, count)` for runs that cover so many columns of each row.
      const auto for_each_run = [&](auto* stored, int64_t stride, int64_t columns, float* floats,
                                    const auto& convert) {
        if (stride == columns) return convert(stored, floats, part.rows * columns);
        for (int64_t i = 0; i < part.rows; ++i) {
          convert(stored + 2 * i * stride, floats + i * columns, columns);
        }
      };
      for (size_t i = 1; i < converters_.size() && sizes_[i] != 0; ++i) {
        RowOperand& input = part.inputs[i - 1];
        const auto* stored = static_cast<const std::byte*>(input.data) +
                             (row * input.stride + column * input.step) * sizes_[i];
        input.data = stored;
        if (converters_[i] == nullptr) continue;
        const int64_t columns = input.step == 0 ? 1 : part.columns;
        for_each_run(stored, input.stride, columns, wide[i].data(),
                     [&](const void* from, float* to, int64_t count) {
                       converters_[i](from, to, count, {});
                     });
        input = {wide[i].data(), columns, input.step};
      }
      std::byte* out =
          static_cast<std::byte*>(rows.out) + (row * rows.out_stride + column) * sizes_[0];
      part.out = out;
      if (converters_[0] != nullptr) {
        part.out = wide[0].data();
        part.out_stride = part.columns;
      }
      work(part);
      if (converters_[0] == nullptr) continue;
      for_each_run(
          out, rows.out_stride, part.columns, wide[0].data(),
          [&](void* to, const float* from, int64_t count) { converters_[0](from, to, count, {}); });
    }
  }
}

}  // namespace foveal::cpu
