#pragma once

#include <span>

#include "core/kernel.hpp"
#include "cpu/engines/tiling.hpp"
#include "cpu/kernels/elementwise.hpp"

namespace foveal::cpu {

// The element-wise engine: walks an output and up to three inputs that broadcast to it, in tiles
// whose rows are contiguous or one repeated value.
class ElementWalk {
 public:
  ElementWalk() = default;
  // Has operands staged whose strides do not allow such rows.
  ElementWalk(Argument& out, std::span<Argument> inputs);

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
      work(rows);
    });
  }

 private:
  Tiling tiling_;
  std::array<int64_t, 4> sizes_{};
};

}  // namespace foveal::cpu
