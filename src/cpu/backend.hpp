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
  // The same arithmetic, on the caller's thread alone.
  CpuBackend serial() const { return CpuBackend(arithmetic_); }

  std::string name() const override { return "cpu"; }
  std::string description() const override;
  bool widens_halves() const override { return !computes_in_f16(); }
  bool narrows_maps() const override { return precision() == Precision::fast && has_fast_bf16(); }
  const ImplementationIndex& implementations() const override;
  std::unique_ptr<Kernel> configure(const Implementation& chosen, Request& request) override;

  Isa isa() const { return arithmetic_.isa; }
  Precision precision() const { return arithmetic_.precision; }
  bool computes_in_f16() const { return arithmetic_.allows_f16 && isa() >= Isa::neon_dot; }
  // Whether its products of bf16 are faster than those of f32, or were asked for by name.
  bool has_fast_bf16() const;
  double measure_peak(DataType type) const;

 private:
  struct ArithmeticOptions {
    Isa isa;
    bool is_isa_named;
    Precision precision;
    bool allows_f16;
  };

  explicit CpuBackend(ArithmeticOptions arithmetic) : arithmetic_(arithmetic) {}

  ArithmeticOptions arithmetic_;
};

}  // namespace foveal::cpu
