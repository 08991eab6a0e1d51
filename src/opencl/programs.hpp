#pragma once

#include <map>
#include <mutex>

#include "opencl/binary_cache.hpp"
#include "opencl/bindings.hpp"

namespace foveal::opencl {

// One function of a program, whose arguments only its holder sets.
struct KernelObject {
  cl::Kernel kernel;
  int64_t max_group_size;
  int64_t local_memory;
};

// Builds the files of kernels/, once for each set of options.
class Programs {
 public:
  // `identity` names the device and its driver.
  Programs(const cl::CommandQueue& queue, std::string identity, std::filesystem::path cache_folder);

  // Drivers are slow to create kernels, so one that its holder lets go serves the next.
  std::shared_ptr<KernelObject> lend(std::string_view file, const std::string& options,
                                     const char* function);

 private:
  struct Idle {
    std::mutex mutex;
    std::vector<KernelObject> kernels;
  };

  struct Built {
    cl::Program program;
    std::map<std::string, std::shared_ptr<Idle>> by_function;
  };

  cl::Program build(std::string_view file, const std::string& options) const;

  cl::Context context_;
  std::vector<cl::Device> devices_;
  std::string identity_;
  BinaryCache cache_;
  std::mutex mutex_;
  std::map<std::string, Built> built_;
};

// The embedded text of kernels/<file>.cl.
std::string_view kernel_source(std::string_view file);

}  // namespace foveal::opencl
