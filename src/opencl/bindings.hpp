#pragma once

// The Khronos C++ bindings, over a libOpenCL that is opened on first use. Foveal thus loads where
// no OpenCL is installed, and exports no symbol that could clash with an application's own.

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/opencl.h>

#include <algorithm>
#include <array>

namespace foveal::opencl {

bool library_is_installed();
// Throws if the library or the function is missing.
void* find_function(const char* name);

template <size_t Size>
struct FunctionName {
  constexpr FunctionName(const char (&name)[Size]) { std::copy_n(name, Size, text.begin()); }
  std::array<char, Size> text{};
};

template <FunctionName Name, class Signature>
struct Lazy;

template <FunctionName Name, class Result, class... Args>
struct Lazy<Name, Result(Args...)> {
  static Result call(Args... args) {
    static const auto function =
        reinterpret_cast<Result (*)(Args...)>(find_function(Name.text.data()));
    return function(args...);
  }
};

}  // namespace foveal::opencl

// A function that is used but not listed here fails to link.
// NOLINTBEGIN(readability-identifier-naming)
#define FOVEAL_LAZY(name) foveal::opencl::Lazy<#name, decltype(::name)>::call
#define clBuildProgram FOVEAL_LAZY(clBuildProgram)
#define clCreateBuffer FOVEAL_LAZY(clCreateBuffer)
#define clCreateCommandQueue FOVEAL_LAZY(clCreateCommandQueue)
#define clCreateContext FOVEAL_LAZY(clCreateContext)
#define clCreateKernel FOVEAL_LAZY(clCreateKernel)
#define clCreateProgramWithBinary FOVEAL_LAZY(clCreateProgramWithBinary)
#define clCreateProgramWithSource FOVEAL_LAZY(clCreateProgramWithSource)
#define clEnqueueNDRangeKernel FOVEAL_LAZY(clEnqueueNDRangeKernel)
#define clEnqueueReadBuffer FOVEAL_LAZY(clEnqueueReadBuffer)
#define clEnqueueWriteBuffer FOVEAL_LAZY(clEnqueueWriteBuffer)
#define clFinish FOVEAL_LAZY(clFinish)
#define clFlush FOVEAL_LAZY(clFlush)
#define clGetCommandQueueInfo FOVEAL_LAZY(clGetCommandQueueInfo)
#define clGetContextInfo FOVEAL_LAZY(clGetContextInfo)
#define clGetDeviceIDs FOVEAL_LAZY(clGetDeviceIDs)
#define clGetDeviceInfo FOVEAL_LAZY(clGetDeviceInfo)
#define clGetKernelWorkGroupInfo FOVEAL_LAZY(clGetKernelWorkGroupInfo)
#define clGetMemObjectInfo FOVEAL_LAZY(clGetMemObjectInfo)
#define clGetPlatformIDs FOVEAL_LAZY(clGetPlatformIDs)
#define clGetPlatformInfo FOVEAL_LAZY(clGetPlatformInfo)
#define clGetProgramBuildInfo FOVEAL_LAZY(clGetProgramBuildInfo)
#define clGetProgramInfo FOVEAL_LAZY(clGetProgramInfo)
#define clReleaseCommandQueue FOVEAL_LAZY(clReleaseCommandQueue)
#define clReleaseContext FOVEAL_LAZY(clReleaseContext)
#define clReleaseDevice FOVEAL_LAZY(clReleaseDevice)
#define clReleaseEvent FOVEAL_LAZY(clReleaseEvent)
#define clReleaseKernel FOVEAL_LAZY(clReleaseKernel)
#define clReleaseMemObject FOVEAL_LAZY(clReleaseMemObject)
#define clReleaseProgram FOVEAL_LAZY(clReleaseProgram)
#define clRetainCommandQueue FOVEAL_LAZY(clRetainCommandQueue)
#define clRetainContext FOVEAL_LAZY(clRetainContext)
#define clRetainDevice FOVEAL_LAZY(clRetainDevice)
#define clRetainEvent FOVEAL_LAZY(clRetainEvent)
#define clRetainKernel FOVEAL_LAZY(clRetainKernel)
#define clRetainMemObject FOVEAL_LAZY(clRetainMemObject)
#define clRetainProgram FOVEAL_LAZY(clRetainProgram)
#define clSetKernelArg FOVEAL_LAZY(clSetKernelArg)
#define clWaitForEvents FOVEAL_LAZY(clWaitForEvents)
#define cl foveal_cl
// NOLINTEND(readability-identifier-naming)

#include <CL/opencl.hpp>

namespace foveal::opencl {

[[noreturn]] void report(const cl::Error& error);
// Drivers' threads do not survive a fork, so a call in the child would hang. This throws instead.
void expect_first_process();

// Calls `work`, and turns the bindings' exceptions into Errors.
template <class Work>
auto checked(const Work& work) {
  expect_first_process();
  try {
    return work();
  } catch (const cl::Error& error) {
    report(error);
  }
}

}  // namespace foveal::opencl
