#include "opencl/bindings.hpp"

#include <dlfcn.h>

#include "core/errors.hpp"

namespace foveal::opencl {

namespace {

constexpr const char* library_name = "libOpenCL.so.1";

void* library() {
  static void* const handle = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
  return handle;
}

}  // namespace

bool library_is_installed() { return library() != nullptr; }

void* find_function(const char* name) {
  void* function = library_is_installed() ? dlsym(library(), name) : nullptr;
  if (function == nullptr) fail(ErrorKind::device, "OpenCL: found no {} in {}", name, library_name);
  return function;
}

}  // namespace foveal::opencl
