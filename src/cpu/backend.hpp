#pragma once

#include <string>
#include <vector>

#include "core/backend.hpp"
#include "cpu/kernels/isa.hpp"
#include "foveal/device.hpp"

namespace foveal::cpu {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const DeviceOptions& options);
  // On the caller's thread alone.
  explicit CpuBackend(Isa isa);

  std::string name() const override { return "cpu"; }
  std::string description() const override;
  bool widens_halves() const override { return !computes_in_f16(); }
  const ImplementationIndex& implementations() const override;
  std::unique_ptr<Kernel> configure(const Implementation& chosen, Request& request) override;

  Isa isa() const { return isa_; }
  bool computes_in_f16() const { return f16_arithmetic_ && isa_ >= Isa::neon_dot; }
  double measure_peak(DataType type) const;

 private:
  Isa isa_;
  bool f16_arithmetic_ = false;
};

}  // namespace foveal::cpu
