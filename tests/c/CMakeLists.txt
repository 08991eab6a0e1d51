# The C API, from strict C99.

function(foveal_strict_c target)
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-pedantic -Wstrict-prototypes -Werror>)
endfunction()

find_package(Threads REQUIRED)
foveal_sources(sources *.c)
add_executable(foveal_c_tests ${sources})
foveal_strict_c(foveal_c_tests)
target_link_libraries(foveal_c_tests PRIVATE foveal::foveal Threads::Threads m)
target_compile_definitions(foveal_c_tests PRIVATE FOVEAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

set(groups Devices Tensors Models PublishedModels Options Operators Nulls Concurrency)
if(FOVEAL_OPENCL)
  list(APPEND groups OpenCl)
endif()
foreach(group IN LISTS groups)
  add_test(NAME C.${group} COMMAND foveal_c_tests ${group})
  set_tests_properties(C.${group} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# A benchmark, which shares the tests' model.
add_executable(foveal_c_overhead EXCLUDE_FROM_ALL overhead.cpp onnx_files.c)
foveal_strict_c(foveal_c_overhead)
target_link_libraries(foveal_c_overhead PRIVATE foveal::foveal)
