#include "cpu/engines/element_rows.hpp"

#include "cpu/families.hpp"
#include "cpu/kernels/integers.hpp"

namespace foveal::cpu {

namespace {

constexpr int64_t short_row_bytes = 40;
constexpr int64_t min_joined_rows = 16;
// With longer steps, a tile's rows would use little of each cache line.
constexpr int64_t max_gathered_step = 4;
// Of the buffers that operands pass through, in elements.
constexpr int64_t converted_piece = 1024;

}  // namespace

ElementWalk::ElementWalk(Isa isa, Argument& out, std::span<Argument> inputs) {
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
    if (axis >= 0 && std::abs(input.strides[axis]) > max_gathered_step) {
      want_contiguous_axis(input, axis);
    }
    strides[i] = broadcast_strides(input, out.shape);
    sizes_[i + 1] = size_of(input.type);
  }
  tiling_ = Tiling::innermost(Nest(out.shape, {out.strides, strides[0], strides[1], strides[2]}),
                              sizes_[0] == 1 ? 16384 : 4096);
  const int64_t columns = tiling_.columns().size;
  joins_rows_ = tiling_.rows().size >= min_joined_rows && tiling_.rows().strides[0] == columns &&
                columns * sizes_[1] < short_row_bytes;
  const Nest::Offsets& steps = tiling_.columns().strides;
  const auto has_gaps = [](int64_t step) { return step < 0 || step > 1; };
  if (joins_rows_ || std::any_of(steps.begin() + 1, steps.end(), has_gaps)) {
    copy_ = kernels_for<CopyKernels>(isa).copy_plane;
  }
}

ElementWalk::ElementWalk(const Request& request, Argument& out, std::span<Argument> inputs)
    : ElementWalk(isa_of(request), out, inputs) {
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
  alignas(64) std::array<std::array<float, converted_piece>, 4> wide;
  const int64_t width = std::min(rows.columns, converted_piece);
  for (int64_t row = 0; row < rows.rows; row += converted_piece / width) {
    for (int64_t column = 0; column < rows.columns; column += width) {
      ElementRows part = rows;
      part.rows = std::min(converted_piece / width, rows.rows - row);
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

// Writes out the operands that have gaps, or that repeat within rows that are joined.
void ElementWalk::work_on_copies(const ElementRows& rows,
                                 FunctionRef<void(const ElementRows&)> work) const {
  alignas(64) std::array<std::array<std::byte, 8 * converted_piece>, 3> dense;
  const int64_t most_rows = joins_rows_ ? converted_piece / rows.columns : 1;
  for (int64_t column = 0; column < rows.columns; column += converted_piece) {
    for (int64_t row = 0; row < rows.rows; row += most_rows) {
      const int64_t height = std::min(most_rows, rows.rows - row);
      const int64_t width = std::min(converted_piece, rows.columns - column);
      ElementRows joined{1, height * width};
      joined.out = static_cast<std::byte*>(rows.out) + (row * rows.out_stride + column) * sizes_[0];
      for (size_t i = 1; i < sizes_.size() && sizes_[i] != 0; ++i) {
        const auto [data, stride, step] = rows.inputs[i - 1];
        const std::byte* first =
            static_cast<const std::byte*>(data) + (row * stride + column * step) * sizes_[i];
        const bool lies_so = (step == 0 || step == 1) && (!joins_rows_ || stride == step * width);
        joined.inputs[i - 1] = {lies_so ? first : dense[i - 1].data(), 0, lies_so ? step : 1};
        if (lies_so || (stride == 0 && row > 0)) continue;
        copy_({height, width, first, stride, step, dense[i - 1].data(), width, 1}, sizes_[i]);
      }
      converts_ ? work_in_f32(joined, work) : work(joined);
    }
  }
}

RowsKernel binary_rows(Isa isa, BinaryKind kind, DataType type) {
  if (!is_float(type)) return kernels_for<IntegerKernels>(isa).binary(kind, type);
  const auto& kernels = kernels_for<ElementwiseKernels>(isa);
  return (type == DataType::f32 ? kernels.binary : kernels.binary_f64)(kind);
}

}  // namespace foveal::cpu
