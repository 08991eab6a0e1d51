# The library foveal::io.

find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(exif REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
foveal_sources(sources io/*.cpp)
foveal_library(foveal_io io ${sources})
foveal_batches(foveal_io)
target_link_libraries(foveal_io PUBLIC foveal
                      PRIVATE JPEG::JPEG PNG::PNG exif::exif $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
