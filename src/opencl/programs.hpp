#pragma once

#include <map>
#include <mutex>

#include "opencl/binary_cache.hpp"
#include "opencl/bindings.hpp"

namespace foveal::opencl {

// Builds the files of kernels/, once for each set of options.
class Programs {
 public:
  // `identity` names the device and its driver.
  Programs(const cl::CommandQueue& queue, std::string identity, std::filesystem::path cache_folder);

  cl::Program get(std::string_view file, const std::string& options);

 private:
  cl::Program build(std::string_view file, const std::string& options) const;

  cl::Context context_;
  std::vector<cl::Device> devices_;
  std::string identity_;
  BinaryCache cache_;
  std::mutex mutex_;
  std::map<std::string, cl::Program> built_;
};

// The embedded text of kernels/<file>.cl.
std::string_view kernel_source(std::string_view file);

}  // namespace foveal::opencl
