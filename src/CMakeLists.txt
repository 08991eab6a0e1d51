find_package(fmt 8 REQUIRED)
find_package(Threads REQUIRED)
# Only the headers of these are used.
find_path(FOVEAL_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
find_path(FOVEAL_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(FOVEAL_FLATBUFFERS_INCLUDE_DIR flatbuffers/flexbuffers.h REQUIRED)
find_path(FOVEAL_EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)

function(foveal_library target name)
  if(FOVEAL_SHARED)
    add_library(${target} SHARED ${ARGN})
    target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  else()
    add_library(${target} STATIC ${ARGN})
  endif()
  add_library(foveal::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

foveal_sources(sources core/*.cpp)
foveal_library(foveal foveal ${sources})
foveal_batches(foveal)
target_link_libraries(foveal PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# What a C compiler leaves out when it links the static library.
set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER runtime INCLUDE REGEX "^((std)?c\\+\\+|m)$")
list(TRANSFORM runtime PREPEND -l)
set(FOVEAL_CXX_RUNTIME ${runtime} PARENT_SCOPE)
if(NOT FOVEAL_SHARED)
  target_link_libraries(foveal INTERFACE "$<$<LINK_LANGUAGE:C>:${runtime}>")
endif()

# Compiles one layer into the library, as a target of its own named foveal_<name>.
function(foveal_layer name)
  foveal_sources(sources ${ARGN})
  add_library(foveal_${name} OBJECT ${sources})
  target_include_directories(foveal_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(foveal_${name} PRIVATE fmt::fmt)
  target_sources(foveal PRIVATE $<TARGET_OBJECTS:foveal_${name}>)
endfunction()

# Adds to a layer the function all_families() for one of its folders, which `header` there declares.
function(foveal_families layer type header)
  cmake_path(GET header PARENT_PATH folder)
  cmake_path(GET folder FILENAME namespace)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${namespace}_families.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/ListFamilies.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${sources} ${script} VERBATIM COMMENT "Listing the families of ${folder}"
    COMMAND ${CMAKE_COMMAND} -DNAMESPACE=${namespace} -DTYPE=${type} -DHEADER=${header} "-DSOURCES=${sources}"
            -DOUTPUT=${output} -P ${script})
  target_sources(foveal_${layer} PRIVATE ${output})
  # The linter reads the batches without building anything.
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

foveal_layer(ops ops/*.cpp ops/vision/*.cpp)
foveal_layer(tables tables/*.cpp)
foveal_layer(reference reference/*.cpp reference/vision/*.cpp)
foveal_layer(cpu cpu/*.cpp cpu/engines/*.cpp cpu/operators/*.cpp cpu/vision/*.cpp)
foveal_layer(shapes shapes/*.cpp)
foveal_layer(graph runtime/*.cpp graph/*.cpp graph/passes/*.cpp)
foveal_layer(import import/*.cpp import/*/*.cpp)
foveal_layer(c c/*.cpp)
foveal_families(ops Definitions ops/definition.hpp)
foveal_families(reference Implementations reference/families.hpp)
foveal_families(cpu Implementations cpu/families.hpp)
foveal_families(import Converters import/onnx/call.hpp)
foveal_families(import Converters import/tflite/call.hpp)
foveal_batches(foveal_ops foveal_graph foveal_reference foveal_tables foveal_cpu foveal_shapes foveal_c)
foveal_cold_code(foveal_import)
target_compile_definitions(foveal_graph PRIVATE FOVEAL_VERSION="${PROJECT_VERSION}")
target_include_directories(foveal_import SYSTEM PRIVATE ${FOVEAL_PROTOZERO_INCLUDE_DIR} ${FOVEAL_FLATBUFFERS_INCLUDE_DIR})
# Otherwise its headers need its library, for parsing numbers in text.
target_compile_definitions(foveal_import PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)

include(Geometry)
include(Quantize)
include(CpuKernels)
if(FOVEAL_OPENCL)
  include(OpenClKernels)
else()
  foveal_layer(opencl opencl/disabled.cpp)
endif()

if(FOVEAL_IO)
  include(Io)
endif()
