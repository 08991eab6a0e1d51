find_package(benchmark REQUIRED)

foveal_sources(sources *.cpp)
add_executable(foveal_benchmarks ${sources})
foveal_batches(foveal_benchmarks)
target_include_directories(foveal_benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(foveal_benchmarks PRIVATE foveal::foveal benchmark::benchmark)
