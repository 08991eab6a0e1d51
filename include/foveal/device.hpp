#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/data_type.hpp"
#include "foveal/executor.hpp"

namespace foveal {

class Backend;

/// Keeps Foveal below what an OpenCL device allows. 0 means the device's own limit.
struct OpenClLimits {
  /// Work items in a group.
  int64_t work_group = 0;
  /// These three are in bytes: per work group, per buffer, and over all of Foveal's buffers.
  int64_t local_memory = 0;
  int64_t allocation = 0;
  int64_t memory = 0;
  /// Whether to use these where the device has them: f64, and for 16-bit and 8-bit products
  /// NVIDIA's tensor cores.
  bool doubles = true;
  bool matrix_units = true;

  bool operator==(const OpenClLimits&) const = default;
};

/// One piece of work, just after the tuner has tried its settings.
struct TuningResult {
  std::string work;
  std::string settings;
  double default_seconds = 0;
  double best_seconds = 0;
};

using TuningObserver = std::function<void(const TuningResult&)>;

/// Devices with default options share their tensors and programs. Any other is a device of its own.
struct OpenClOptions {
  /// For compiled programs. By default `FOVEAL_CACHE_DIR`, or else `foveal` in the user's cache
  /// folder. An empty path keeps none.
  std::optional<std::filesystem::path> cache_folder = {};
  /// The tuner's results, which are read whether it is on or not. By default in the cache folder.
  std::filesystem::path tuning_file = {};
  /// Turns the tuner on: each product that has no result yet is timed when it is configured.
  TuningObserver tune = {};
  OpenClLimits limits = {};
};

/// What a product of f32 may use. Integers are the same under all three.
enum class Precision {
  /// f32 multiply-adds alone.
  strict,
  /// Also Winograd and split bf16, in large layers: within 1e-5 of the largest result, with ∞ and
  /// NaN where `strict` has them.
  full,
  /// Also bf16 operands, summed in f32, where that is faster on this device. A model then keeps the
  /// maps between such layers in bf16.
  fast,
};

/// "strict", "full" or "fast", and back.
FOVEAL_API std::string_view to_string(Precision precision);
FOVEAL_API Precision precision_named(std::string_view name);

struct DeviceOptions {
  /// For the CPU. 0 means default_thread_count().
  int threads = 0;
  /// One of instruction_sets(). Empty means `FOVEAL_ISA` from the environment, or else the best.
  std::string isa = {};
  /// Replaces Foveal's thread pool, and `threads` with it.
  std::shared_ptr<Executor> executor = {};
  /// Lets Arm CPUs that can do so multiply and add f16 in f16, in convolutions and fully connected
  /// layers. That halves their instructions, but each addition rounds to 11 bits, and may overflow.
  bool f16_arithmetic = false;
  OpenClOptions opencl = {};
  Precision precision = Precision::full;
};

/// Where operators run. A cheap handle, which threads may share.
class FOVEAL_API Device {
 public:
  /// The CPU, with default options.
  Device() : Device("cpu") {}
  /// "cpu", "opencl" (a GPU if there is one), "opencl:N" or "reference".
  Device(std::string_view name, const DeviceOptions& options = {});
  Device(const char* name) : Device(std::string_view(name)) {}

  /// A name that opens this device again.
  std::string name() const;
  /// The hardware, for people to read.
  std::string description() const;
  /// Empty unless this is the CPU.
  std::string isa() const;
  int threads() const;
  Precision precision() const { return precision_; }
  /// Waits for operators whose outputs are in the device's memory; others have ended on return.
  void finish() const;
  /// Measures one core's f32 multiply-add peak in GFLOP/s, in about 20 ms. For the CPU only.
  /// For an 8-bit type it counts the operations of integer products, and for bf16 those of bf16
  /// products if there are any.
  double measure_peak_gflops(DataType type = DataType::f32) const;

  /// For the library's own use.
  explicit Device(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}
  Backend& backend() const { return *backend_; }

 private:
  std::shared_ptr<Backend> backend_;
  Precision precision_ = Precision::full;
};

struct DeviceInfo {
  std::string name;
  std::string description;
};

/// The CPU, each OpenCL device of each platform, and the reference.
FOVEAL_API std::vector<DeviceInfo> list_devices();

/// Those that this CPU has, best first: of "amx", "avx512_bf16", "avx512_vnni", "avx512",
/// "avx2_vnni", "avx2" and "sse4", or of "sve", "neon_bf16", "neon_i8mm", "neon_dot" and "neon".
FOVEAL_API std::vector<std::string> instruction_sets();

/// As in "0.1.0".
FOVEAL_API std::string_view version();

}  // namespace foveal
