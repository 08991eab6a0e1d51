#pragma once

#include "cpu/backend.hpp"
#include "cpu/kernels/vision/bit_masks.hpp"
#include "foveal/ops/elementwise.hpp"
#include "ops/vision/image.hpp"

namespace foveal::vision {

// A mask on the host, with the CPU that is to work on it.
class MaskRows : public ops::ImageShape {
 public:
  // For a device of another kind, that is the default one.
  MaskRows(const Tensor& mask, const Device& device)
      : ImageShape(ops::expect_mask(mask.info())),
        device_(device.isa().empty() ? Device() : device),
        kernels_(cpu::kernels_for<cpu::BitMaskKernels>(
            static_cast<const cpu::CpuBackend&>(device_.backend()).isa())),
        mask_(mask.on_host() && mask.strides()[1] == 1 ? mask : clone(mask)) {}

  const cpu::BitMaskKernels& kernels() const { return kernels_; }
  const Tensor& tensor() const { return mask_; }
  Executor& executor() const { return device_.backend().executor(); }
  int64_t words() const { return cpu::words_for_row(width); }

  void pack(int64_t y, uint64_t* bits) const {
    kernels_.pack(reinterpret_cast<const uint8_t*>(mask_.raw_data()) + y * mask_.strides()[0], bits,
                  width);
  }

 private:
  Tensor clone(const Tensor& mask) const {
    return mask.on_host() ? cast(mask, {mask.type()}, device_) : mask.clone();
  }

  Device device_;
  const cpu::BitMaskKernels& kernels_;
  Tensor mask_;
};

}  // namespace foveal::vision
