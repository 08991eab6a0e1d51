#include "cpu/backend.hpp"

#include <chrono>

#include "core/fork.hpp"
#include "cpu/families.hpp"
#include "cpu/hardware.hpp"
#include "cpu/kernels/dot/products.hpp"
#include "cpu/kernels/gemm.hpp"

namespace foveal::cpu {

namespace {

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
      isa_(choose_isa(options.isa)),
      f16_arithmetic_(options.f16_arithmetic) {}

CpuBackend::CpuBackend(Isa isa) : isa_(isa) {}

std::string CpuBackend::description() const {
  const int threads = executor().threads();
  return fmt::format("{}, {}, {} thread{}", processor_name(), to_string(isa_), threads,
                     threads == 1 ? "" : "s");
}

const ImplementationIndex& CpuBackend::implementations() const {
  return computed_once([] { return ImplementationIndex(all_families()); });
}

std::unique_ptr<Kernel> CpuBackend::configure(const Implementation& chosen, Request& request) {
  return configure_with_staging(chosen, request);
}

double CpuBackend::measure_peak(DataType type) const {
  const auto spin = size_of(type) == 1 ? product_kernels(isa_).spin
                                       : kernels_for<GemmKernels>(base_of(isa_)).spin;
  double best = 0;
  for (int attempt = 0; attempt < 30; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const double operations = spin(200'000);
    best = std::max(best, operations / std::chrono::duration<double, std::nano>(
                                           std::chrono::steady_clock::now() - start)
                                           .count());
  }
  return best;
}

}  // namespace foveal::cpu
