#include "cpu/backend.hpp"

#include <chrono>

#include "core/fork.hpp"
#include "cpu/engines/tile_choice.hpp"
#include "cpu/families.hpp"
#include "cpu/hardware.hpp"
#include "cpu/kernels/panels.hpp"

namespace foveal::cpu {

namespace {

// Vector bf16 has from half to four times the speed of f32, and no flag tells which. Known cores
// are all far from this ratio.
constexpr double min_bf16_gain = 1.3;
constexpr int peak_attempts = 30;

std::shared_ptr<Executor> executor_for(const DeviceOptions& options) {
  if (options.executor) return options.executor;
  if (options.threads != 0) return make_thread_pool(options.threads);
  // Default devices come and go with every one-line call, so they share a pool.
  const int threads = default_thread_count();
  const auto& shared = computed_once([=] { return make_thread_pool(threads); });
  return shared->threads() == threads ? shared : make_thread_pool(threads);
}

}  // namespace

CpuBackend::CpuBackend(const DeviceOptions& options)
    : Backend(executor_for(options)),
      arithmetic_{choose_isa(options.isa), !requested_isa(options.isa).empty(), options.precision,
                  options.f16_arithmetic} {}

std::string CpuBackend::description() const {
  const int threads = executor().threads();
  return fmt::format("{}, {}, {} thread{}", processor_name(), to_string(isa()), threads,
                     threads == 1 ? "" : "s");
}

const ImplementationIndex& CpuBackend::implementations() const {
  return computed_once([] { return ImplementationIndex(all_families()); });
}

std::unique_ptr<Kernel> CpuBackend::configure(const Implementation& chosen, Request& request) {
  return configure_with_staging(chosen, request);
}

bool CpuBackend::has_fast_bf16() const {
  const TileKernel* tiles = find_tiles(Arithmetic::bf16, isa());
  if (tiles == nullptr || tiles->is_matrix_unit() || arithmetic_.is_isa_named) {
    return tiles != nullptr;
  }
  return computed_once([&] {
    return measure_speed(*tiles, peak_attempts) >
           min_bf16_gain * measure_speed(f32_tiles(isa()), peak_attempts);
  });
}

double CpuBackend::measure_peak(DataType type) const {
  const TileKernel* tiles = size_of(type) == 1       ? find_tiles(Arithmetic::int8, isa())
                            : type == DataType::bf16 ? find_tiles(Arithmetic::bf16, isa())
                                                     : nullptr;
  if (tiles != nullptr) return measure_speed(*tiles, 30 * peak_attempts);
  const auto spin = kernels_for<PanelKernels>(isa()).spin;
  double best = 0;
  for (int attempt = 0; attempt < peak_attempts; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const double operations = spin(200'000);
    best = std::max(best, operations / std::chrono::duration<double, std::nano>(
                                           std::chrono::steady_clock::now() - start)
                                           .count());
  }
  return best;
}

}  // namespace foveal::cpu
