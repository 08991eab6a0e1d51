#include "opencl/devices.hpp"

#include "opencl/backend.hpp"

namespace foveal::opencl {

namespace {

std::vector<cl::Device> find_devices() {
  std::vector<cl::Device> all;
  cl_uint count = 0;
  // A loader without drivers reports an error, not an empty list.
  if (!library_is_installed() || clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    return all;
  }
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    // One broken driver must not hide the others.
    if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    all.insert(all.end(), devices.begin(), devices.end());
  }
  return all;
}

struct Registry {
  std::mutex mutex;
  std::vector<cl::Device> devices = find_devices();
  // With default options each device is opened once, so that all its handles share tensors and
  // built programs.
  std::map<size_t, std::shared_ptr<Backend>> opened = {};
};

Registry& registry() {
  // Never destroyed: drivers may be gone before static destructors run.
  static auto* const instance = new Registry;
  return *instance;
}

std::string name_of(size_t index) { return fmt::format("opencl:{}", index); }

OpenClBackend& as_opencl(Backend& backend) {
  expect(backend.has_own_memory(), "device", "an OpenCL device", backend.name());
  return static_cast<OpenClBackend&>(backend);
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  return checked([] {
    std::vector<DeviceInfo> list;
    for (const cl::Device& device : registry().devices) {
      list.push_back({name_of(list.size()), describe(device)});
    }
    return list;
  });
}

std::shared_ptr<Backend> open_device(std::optional<size_t> index, const DeviceOptions& options,
                                     const std::shared_ptr<Backend>& host) {
  return checked([&] {
    const std::scoped_lock lock(registry().mutex);
    const std::vector<cl::Device>& devices = registry().devices;
    if (devices.empty()) {
      fail(ErrorKind::device, "there is no OpenCL device: {} is not installed",
           library_is_installed() ? "a driver" : "libOpenCL.so.1");
    }
    if (!index) {
      const auto gpu = std::find_if(devices.begin(), devices.end(), is_gpu);
      index = gpu == devices.end() ? 0 : gpu - devices.begin();
    }
    if (*index >= devices.size()) {
      invalid("device: there is no {}; the last is {}", name_of(*index),
              name_of(devices.size() - 1));
    }
    const auto open = [&]() -> std::shared_ptr<Backend> {
      const cl::Device& device = devices[*index];
      return std::make_shared<OpenClBackend>(cl::CommandQueue(cl::Context(device), device),
                                             name_of(*index), options, host);
    };
    const OpenClOptions& own = options.opencl;
    if (own.limits != OpenClLimits() || own.cache_folder || !own.tuning_file.empty() || own.tune ||
        options.isa == matrix_unit_model) {
      return open();
    }
    std::shared_ptr<Backend>& shared = registry().opened[*index];
    if (!shared) shared = open();
    return shared;
  });
}

std::shared_ptr<Backend> adopt_queue(cl_command_queue queue, const OpenClOptions& options,
                                     const std::shared_ptr<Backend>& host) {
  expect(queue != nullptr, "queue", "a command queue", "null");
  return checked([&] {
    const cl::CommandQueue retained(queue, true);
    expect((retained.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
           "queue", "one that runs in order", "one that does not");
    const std::vector<cl::Device>& devices = registry().devices;
    const auto found = std::find_if(devices.begin(), devices.end(), [&](const cl::Device& device) {
      return device() == retained.getInfo<CL_QUEUE_DEVICE>()();
    });
    return std::make_shared<OpenClBackend>(
        retained, found == devices.end() ? "opencl" : name_of(found - devices.begin()),
        DeviceOptions{.opencl = options}, host);
  });
}

Tensor adopt_buffer(const TensorInfo& info, cl_mem buffer, Backend& backend) {
  expect(buffer != nullptr, "buffer", "a buffer", "null");
  expect(info.present() && info.is_dense(), "info", "a dense tensor", info.strides);
  return checked([&] {
    const cl::Buffer retained(buffer, true);
    expect(retained.getInfo<CL_MEM_TYPE>() == CL_MEM_OBJECT_BUFFER, "buffer", "a buffer",
           "an image");
    if (const size_t size = retained.getInfo<CL_MEM_SIZE>(); std::cmp_less(size, info.bytes())) {
      invalid("buffer: expected {} bytes for {}, got {}", info.bytes(), info, size);
    }
    return Tensor(info, as_opencl(backend).memory().adopt(retained),
                  (retained.getInfo<CL_MEM_FLAGS>() & CL_MEM_READ_ONLY) == 0);
  });
}

cl_command_queue queue_of(Backend& backend) { return as_opencl(backend).queue()(); }

}  // namespace foveal::opencl
