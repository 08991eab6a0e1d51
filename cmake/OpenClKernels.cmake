# Adds the OpenCL back end to the foveal target, with its kernels' sources embedded.
# libOpenCL is opened at run time, so only the headers are needed.

find_path(FOVEAL_OPENCL_INCLUDE_DIR CL/opencl.hpp REQUIRED)

set(embedded "")
foveal_sources(programs opencl/kernels/*.cl)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  file(READ ${program} text)
  string(APPEND embedded "  if (file == \"${name}\") { return R\"opencl(${text})opencl\"; }\n")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${programs})
file(CONFIGURE OUTPUT opencl_sources.cpp @ONLY CONTENT [[
#include <string_view>
namespace foveal::opencl {
std::string_view kernel_source(std::string_view file) {
@embedded@  return {};
}
}
]])

foveal_layer(opencl opencl/*.cpp opencl/engines/*.cpp opencl/operators/*.cpp opencl/vision/*.cpp)
foveal_families(opencl Implementations opencl/families.hpp)
foveal_cold_code(foveal_opencl)
set_source_files_properties(opencl/disabled.cpp PROPERTIES HEADER_FILE_ONLY ON)
target_sources(foveal_opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/opencl_sources.cpp)
target_include_directories(foveal_opencl SYSTEM PRIVATE ${FOVEAL_OPENCL_INCLUDE_DIR})
