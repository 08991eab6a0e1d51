# A user's project that knows nothing of C++.
cmake_minimum_required(VERSION 3.22)
project(consumer C)

find_package(foveal REQUIRED)
add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE foveal::foveal)
