# A user's project. It finds an installed Foveal, or with FOVEAL_REPOSITORY fetches one.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(FOVEAL_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(foveal GIT_REPOSITORY ${FOVEAL_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(foveal)
else()
  find_package(foveal 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE foveal::foveal foveal::io)
