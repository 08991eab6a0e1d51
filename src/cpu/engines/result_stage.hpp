#pragma once

// What follows a product of floats. The tile kernel does what it can in its registers. The rest is
// done here, before and after it, on a block that is in the cache.

#include "cpu/engines/activation_pass.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/product_form.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {

class ResultStage {
 public:
  // Without `tiles`, the product does nothing but add to f32 sums that are there.
  ResultStage(const Request& request, const ProductForm& form, const TileKernel* tiles);

  const Epilogue& epilogue() const { return epilogue_; }
  // Whether it needs room for a block of f32.
  bool needs_sums() const { return seeds_ || converts_; }

  // Calls `multiply(block)` for a block whose bias, residual and result are the operator's own.
  template <class Multiply>
  void run(Block& block, float* sums, const Multiply& multiply) const {
    if (!needs_sums()) {
      multiply(block);
      return activate(block);
    }
    Block inner = begin(block, sums);
    multiply(inner);
    activate(inner);
    if (converts_) convert(inner, block);
  }

 private:
  Block begin(const Block& block, float* sums) const;
  void activate(const Block& block) const {
    activation_.apply(reinterpret_cast<float*>(block.out), block.rows, block.columns,
                      block.out_stride / 4);
  }
  void convert(const Block& sums, const Block& block) const;

  const ProductForm& form_;
  Epilogue epilogue_;
  // Whether the bias and the residual are first summed in f32, and the result is made in f32.
  bool seeds_ = false;
  bool converts_ = false;
  PlaneCopier from_residual_;
  PlaneCopier to_result_;
  ActivationPass activation_;
};

}  // namespace foveal::cpu
