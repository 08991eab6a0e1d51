# The libFuzzer program, which needs Clang. The same targets are part of the tests.
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_executable(foveal_fuzz targets.cpp options.cpp libfuzzer/main.cpp libfuzzer/mutator.cpp
               ${PROJECT_SOURCE_DIR}/cli/settings.cpp)
target_include_directories(foveal_fuzz PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(foveal_fuzz PRIVATE FOVEAL_HAS_CLI=1 FOVEAL_HAS_OPENCL=1 FOVEAL_IS_SHARED=0)
# Highway asserts under Clang's sanitizers, and needs its library for that.
target_link_libraries(foveal_fuzz PRIVATE foveal::io hwy fmt::fmt nlohmann_json::nlohmann_json)
target_link_options(foveal_fuzz PRIVATE -fsanitize=fuzzer)
