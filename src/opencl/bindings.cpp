#include "opencl/bindings.hpp"

#include <dlfcn.h>

#include "core/errors.hpp"
#include "core/fork.hpp"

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

void expect_first_process() {
  if (computed_once([] { return process_generation(); }) != process_generation()) {
    fail(ErrorKind::device,
         "OpenCL: it cannot be used in a process that was forked after its first use");
  }
}

void report(const cl::Error& error) {
  const bool memory =
      error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.err() == CL_OUT_OF_HOST_MEMORY;
  fail(ErrorKind::device, "OpenCL: {} failed with error {}{}", error.what(), error.err(),
       memory                               ? " (out of memory)"
       : error.err() == CL_OUT_OF_RESOURCES ? " (out of memory or another resource)"
                                            : "");
}

}  // namespace foveal::opencl
