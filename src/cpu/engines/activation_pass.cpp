#include "cpu/engines/activation_pass.hpp"

#include "cpu/kernels/convert.hpp"

namespace foveal::cpu {

void ActivationPass::apply(DataType type, std::byte* values, int64_t rows, int64_t columns,
                           int64_t stride) const {
  if (type == DataType::f32) return apply(reinterpret_cast<float*>(values), rows, columns, stride);
  if (stride == columns) columns *= std::exchange(rows, 1);
  const auto& kernels = kernels_for<ConvertKernels>(isa_);
  const ConvertRow widen = kernels.to_f32(type);
  const ConvertRow narrow = kernels.from_f32(type);
  alignas(64) std::array<float, 1024> wide;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += std::ssize(wide)) {
      std::byte* piece = values + 2 * (row * stride + column);
      const int64_t count = std::min(columns - column, std::ssize(wide));
      widen(piece, wide.data(), count, {});
      apply(wide.data(), 1, count, count);
      narrow(wide.data(), piece, count, {});
    }
  }
}

}  // namespace foveal::cpu
