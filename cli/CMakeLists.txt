find_package(CLI11 2 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

foveal_sources(sources *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
# The Python module has these too.
add_library(foveal_commands STATIC ${sources})
target_include_directories(foveal_commands INTERFACE .)
target_link_libraries(foveal_commands PRIVATE foveal::io CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
foveal_cold_code(foveal_commands)

if(FOVEAL_CLI)
  add_executable(foveal_cli main.cpp)
  set_target_properties(foveal_cli PROPERTIES OUTPUT_NAME foveal RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(foveal_cli PRIVATE foveal_commands)
endif()
