#include "foveal/device.hpp"

#include <charconv>

#include "cpu/backend.hpp"
#include "cpu/hardware.hpp"
#include "opencl/devices.hpp"
#include "ops/checks.hpp"
#include "reference/backend.hpp"

namespace foveal {

namespace {

constexpr std::array<std::string_view, 3> precision_names = {"strict", "full", "fast"};

std::shared_ptr<Backend> one_core() {
  return std::make_shared<cpu::CpuBackend>(DeviceOptions{.threads = 1});
}

std::shared_ptr<Backend> open(std::string_view name, const DeviceOptions& options) {
  expect(options.threads >= 0, "threads", "0 for the default, or more", options.threads);
  ops::expect_enum(options.precision, Precision::fast, "precision");
  if (name == "cpu") return std::make_shared<cpu::CpuBackend>(options);
  if (name == "reference") return reference::make_backend();
  if (name == "opencl") return opencl::open_device({}, options, one_core());
  if (constexpr std::string_view prefix = "opencl:"; name.starts_with(prefix)) {
    size_t index = 0;
    const char* end = name.data() + name.size();
    const auto [rest, error] = std::from_chars(name.data() + prefix.size(), end, index);
    if (error == std::errc() && rest == end) {
      return opencl::open_device(index, options, one_core());
    }
  }
  invalid("device: expected cpu, opencl, opencl:N or reference, got \"{}\"", name);
}

const cpu::CpuBackend* as_cpu(const Backend& backend) {
  return dynamic_cast<const cpu::CpuBackend*>(&backend);
}

}  // namespace

std::string_view to_string(Precision precision) {
  return precision_names.at(static_cast<size_t>(precision));
}

Precision precision_named(std::string_view name) {
  const auto* found = std::find(precision_names.begin(), precision_names.end(), name);
  if (found == precision_names.end()) {
    invalid("precision: expected strict, full or fast, got \"{}\"", name);
  }
  return static_cast<Precision>(found - precision_names.begin());
}

Device::Device(std::string_view name, const DeviceOptions& options)
    : backend_(open(name, options)), precision_(options.precision) {}

std::string Device::name() const { return backend_->name(); }
std::string Device::description() const { return backend_->description(); }
int Device::threads() const { return backend_->executor().threads(); }
void Device::finish() const { backend_->finish(); }

std::string Device::isa() const {
  const cpu::CpuBackend* cpu = as_cpu(*backend_);
  return std::string(cpu != nullptr ? to_string(cpu->isa()) : "");
}

double Device::measure_peak_gflops(DataType type) const {
  const cpu::CpuBackend* cpu = as_cpu(*backend_);
  if (cpu == nullptr) unsupported("only the CPU's peak can be measured, not that of {}", name());
  return cpu->measure_peak(type);
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = opencl::list_devices();
  devices.insert(devices.begin(), {"cpu", Device("cpu").description()});
  devices.push_back({"reference", Device("reference").description()});
  return devices;
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Isa isa : cpu::supported_isas()) names.emplace_back(to_string(isa));
  return names;
}

Device opencl_device(cl_command_queue queue, const OpenClOptions& options) {
  return Device(opencl::adopt_queue(queue, options, one_core()));
}

Tensor opencl_tensor(const TensorInfo& info, cl_mem buffer, const Device& device) {
  return opencl::adopt_buffer(info, buffer, device.backend());
}

cl_command_queue opencl_queue(const Device& device) { return opencl::queue_of(device.backend()); }

cl_mem opencl_buffer(const Tensor& tensor) {
  expect(!tensor.on_host(), "tensor", "one on an OpenCL device", "one on the host");
  return static_cast<cl_mem>(tensor.device_memory()->handle());
}

std::string_view version() { return FOVEAL_VERSION; }

}  // namespace foveal
