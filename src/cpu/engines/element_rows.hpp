#pragma once

#include <span>

#include "core/kernel.hpp"
#include "cpu/engines/tiling.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/copy.hpp"
#include "cpu/kernels/elementwise.hpp"

namespace foveal::cpu {

// The element-wise engine: walks an output and up to three inputs that broadcast to it, in tiles
// whose rows are contiguous or one repeated value.
class ElementWalk {
 public:
  ElementWalk() = default;
  // Has operands staged whose strides do not allow such rows.
  ElementWalk(Isa isa, Argument& out, std::span<Argument> inputs);
  // The same for work on f32. Operands of 16 bits are converted tile by tile.
  ElementWalk(const Request& request, Argument& out, std::span<Argument> inputs);

  // Calls `work(rows)` for each tile. The cost is in nanoseconds.
  template <class Work>
  void run(Executor& executor, std::byte* out, std::span<const Operand> inputs, double element_cost,
           const Work& work) const {
    const Nest::Offsets& strides = tiling_.rows().strides;
    tiling_.run(executor, element_cost, [&](const Tiling::Tile& tile) {
      ElementRows rows{tile.rows, tile.columns, {}, out + tile.at[0] * sizes_[0], strides[0]};
      for (size_t i = 1; i <= inputs.size(); ++i) {
        rows.inputs[i - 1] = {inputs[i - 1].data + tile.at[i] * sizes_[i], strides[i],
                              tiling_.columns().strides[i]};
      }
      if (copy_ != nullptr) return work_on_copies(rows, work);
      converts_ ? work_in_f32(rows, work) : work(rows);
    });
  }

 private:
  void work_in_f32(const ElementRows& rows, FunctionRef<void(const ElementRows&)> work) const;

  void work_on_copies(const ElementRows& rows, FunctionRef<void(const ElementRows&)> work) const;

  Tiling tiling_;
  // Whether rows are too short to fill vectors, as a picture's channels are.
  bool joins_rows_ = false;
  // Null unless they are, or an input's have gaps.
  decltype(CopyKernels::copy_plane) copy_ = nullptr;
  bool converts_ = false;
  // For the output and then the inputs. Null where it is not converted.
  std::array<ConvertRow, 4> converters_{};
  std::array<int64_t, 4> sizes_{};
};

// The type that the kernels compute in: its own, but f32 for floats of 16 bits.
inline DataType working_type(DataType type) {
  return is_float(type) && size_of(type) == 2 ? DataType::f32 : type;
}

// For a working type.
RowsKernel binary_rows(Isa isa, BinaryKind kind, DataType type);

}  // namespace foveal::cpu
