add_executable(foveal_demo demo.cpp)
set_target_properties(foveal_demo PROPERTIES OUTPUT_NAME demo)
target_link_libraries(foveal_demo PRIVATE foveal::io)

# Each checks its own result, so they are tests too.
if(FOVEAL_TESTS)
  foreach(name caller_buffer npy_network ssd proposals corner_tracking custom_executor)
    add_executable(foveal_example_${name} ${name}.cpp)
    foveal_cold_code(foveal_example_${name})
    target_link_libraries(foveal_example_${name} PRIVATE foveal::io)
    add_test(NAME Example.${name} COMMAND foveal_example_${name} ${CMAKE_CURRENT_SOURCE_DIR}/chelsea.png)
  endforeach()
endif()
