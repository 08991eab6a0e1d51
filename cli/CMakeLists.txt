find_package(CLI11 2 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

foveal_sources(sources *.cpp)
add_executable(foveal_cli ${sources})
set_target_properties(foveal_cli PROPERTIES OUTPUT_NAME foveal RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(foveal_cli PRIVATE foveal::io CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
foveal_cold_code(foveal_cli)
