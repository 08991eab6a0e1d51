#include "opencl/backend.hpp"

#include "core/fork.hpp"
#include "opencl/families.hpp"
#include "opencl/faults.hpp"

namespace foveal::opencl {

namespace {

bool has_extension(const cl::Device& device, std::string_view name) {
  return device.getInfo<CL_DEVICE_EXTENSIONS>().find(name) != std::string::npos;
}

// Drivers other than NVIDIA's may hold launches back until the host waits, and leave the device
// idle meanwhile.
constexpr uint64_t launches_per_flush = 16;

bool is_nvidia(const cl::Device& device) {
  return has_extension(device, "cl_nv_device_attribute_query");
}

// Arm's, whose local memory is global memory, and Qualcomm's. Mesa calls the latter FD.
bool is_mobile_gpu(const cl::Device& device) {
  const std::string name = device.getInfo<CL_DEVICE_NAME>();
  constexpr std::array families = {"Mali", "Immortalis", "Adreno"};
  return name.starts_with("FD") ||
         std::any_of(families.begin(), families.end(),
                     [&](const char* family) { return name.find(family) != std::string::npos; });
}

// The instructions of kernels/mma.cl came with compute capability 8.
bool has_matrix_units(const cl::Device& device) {
  cl_uint major = 0;
  if (is_nvidia(device)) device.getInfo(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major);
  return major >= 8;
}

OpenClLimits limits_of(const cl::Device& device, const DeviceOptions& options) {
  const OpenClLimits& wanted = options.opencl.limits;
  const auto lowered = [](uint64_t own, int64_t limit, std::string_view name) {
    expect(limit >= 0, name, "0 for the device's own, or more", limit);
    return static_cast<int64_t>(std::min<uint64_t>(own, limit > 0 ? limit : INT64_MAX));
  };
  const size_t group = std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0));
  return {lowered(group, wanted.work_group, "work_group"),
          lowered(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(), wanted.local_memory, "local_memory"),
          lowered(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(), wanted.allocation, "allocation"),
          lowered(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(), wanted.memory, "memory"),
          wanted.doubles && has_extension(device, "cl_khr_fp64"),
          options.isa == matrix_unit_model || (wanted.matrix_units && has_matrix_units(device))};
}

std::string build_options_for(const cl::Device& device) {
  // Quantizing divides, and must round as the CPU does.
  const bool exact =
      (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  return fmt::format("-cl-std=CL1.2 -w{}", exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

std::string identity_of(const cl::Device& device) {
  return fmt::format("{} {} {}", describe(device), device.getInfo<CL_DEVICE_VERSION>(),
                     device.getInfo<CL_DRIVER_VERSION>());
}

std::filesystem::path cache_folder_of(const OpenClOptions& options) {
  if (options.cache_folder) return *options.cache_folder;
  if (const char* own = std::getenv("FOVEAL_CACHE_DIR")) return own;
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "foveal"}, {"HOME", ".cache/foveal"}}) {
    const char* base = std::getenv(variable);
    if (base != nullptr && *base == '/') return std::filesystem::path(base) / below;
  }
  return {};
}

// The driver is not in the name, so that results outlast its updates.
std::filesystem::path tuning_file_of(const cl::Device& device, const OpenClOptions& options) {
  const std::filesystem::path folder = cache_folder_of(options);
  return !options.tuning_file.empty() || folder.empty()
             ? options.tuning_file
             : folder / (digest(describe(device)) + ".tuning");
}

}  // namespace

bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
}

std::string describe(const cl::Device& device) {
  return checked([&] {
    return fmt::format(
        "{} ({}, {})", device.getInfo<CL_DEVICE_NAME>(), is_gpu(device) ? "GPU" : "not a GPU",
        cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>());
  });
}

OpenClBackend::OpenClBackend(cl::CommandQueue queue, std::string name, const DeviceOptions& options,
                             std::shared_ptr<Backend> host)
    : name_(std::move(name)),
      queue_(std::move(queue)),
      device_(queue_.getInfo<CL_QUEUE_DEVICE>()),
      limits_(limits_of(device_, options)),
      compute_units_(device_.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      avoids_local_memory_(is_mobile_gpu(device_)),
      matrix_unit_define_(options.isa == matrix_unit_model ? " -DMATRIX_UNIT_MODEL"
                          : limits_.matrix_units           ? " -DNVIDIA"
                                                           : ""),
      needs_flushes_(!is_nvidia(device_)),
      build_options_(build_options_for(device_)),
      host_(std::move(host)),
      memory_(std::make_shared<Memory>(queue_, limits_)),
      programs_(queue_, identity_of(device_), cache_folder_of(options.opencl)),
      tuning_(tuning_file_of(device_, options.opencl)),
      tuning_observer_(options.opencl.tune) {}

const ImplementationIndex& OpenClBackend::implementations() const {
  return computed_once([] { return ImplementationIndex(all_families()); });
}

std::unique_ptr<Kernel> OpenClBackend::configure(const Implementation& chosen, Request& request) {
  if (!chosen.op.empty()) return chosen.configure(request);
  // A composite's parts run on the device, so its own operands must be there.
  return record(request, [&](Recorder& recorder) {
    std::vector<Array> inputs;
    std::vector<Array> outputs;
    while (inputs.size() < request.inputs.size()) inputs.push_back(recorder.input(inputs.size()));
    while (outputs.size() < request.outputs.size()) {
      outputs.push_back(recorder.output(outputs.size()));
    }
    Request parts{request.op, {}, {}, *this, request.weights};
    for (const Array& input : inputs) parts.inputs.emplace_back(input).on_host = false;
    for (const Array& output : outputs) parts.outputs.emplace_back(output).on_host = false;
    recorder.call(chosen.configure(parts), inputs, outputs);
  });
}

std::shared_ptr<DeviceMemory> OpenClBackend::make_fault_log() {
  std::shared_ptr<DeviceMemory> log = allocate(sizeof(FaultRecord));
  clear_log(*log);
  return log;
}

DeviceMemory& OpenClBackend::shared_fault_log() {
  if (!fault_log_) fault_log_ = make_fault_log();
  return *fault_log_;
}

std::optional<Fault> OpenClBackend::take_fault(DeviceMemory& log) { return take_from_log(log); }

void OpenClBackend::enqueue(const cl::Kernel& kernel, int64_t work_items, int64_t group_size) {
  queue_.enqueueNDRangeKernel(kernel, cl::NullRange, round_up(work_items, group_size), group_size);
  if (needs_flushes_ && ++launches_ % launches_per_flush == 0) queue_.flush();
}

void OpenClBackend::finish() {
  checked([&] { queue_.finish(); });
}

}  // namespace foveal::opencl
