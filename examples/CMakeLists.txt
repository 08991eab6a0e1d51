add_executable(foveal_demo demo.cpp)
set_target_properties(foveal_demo PROPERTIES OUTPUT_NAME demo)
target_link_libraries(foveal_demo PRIVATE foveal::io)
