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
  // Each device is opened once, so that all its handles share tensors and built programs.
  std::map<size_t, std::shared_ptr<Backend>> opened = {};
};

Registry& registry() {
  // Never destroyed: drivers may be gone before static destructors run.
  static auto* const instance = new Registry;
  return *instance;
}

std::string name_of(size_t index) { return fmt::format("opencl:{}", index); }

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

std::shared_ptr<Backend> open_device(std::optional<size_t> index) {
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
    std::shared_ptr<Backend>& backend = registry().opened[*index];
    if (!backend) backend = std::make_shared<OpenClBackend>(devices[*index], name_of(*index));
    return backend;
  });
}

}  // namespace foveal::opencl
