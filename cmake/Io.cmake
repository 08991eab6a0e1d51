# The library foveal::io: files, and drawing, whose text needs a font library.

find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(exif REQUIRED)
find_package(Freetype REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
foveal_sources(sources io/*.cpp drawing/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(webp|bmp|tiff|tiff_file)\\.cpp$")
foveal_library(foveal_io io ${sources})
foveal_batches(foveal_io)
target_link_libraries(foveal_io PUBLIC foveal
                      PRIVATE JPEG::JPEG PNG::PNG exif::exif Freetype::Freetype
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Their loops need to be inlined and vectorised.
set_source_files_properties(drawing/brush.cpp drawing/raster.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)

if(FOVEAL_WEBP)
  find_package(webp REQUIRED)
  target_sources(foveal_io PRIVATE io/webp.cpp)
  target_link_libraries(foveal_io PRIVATE webp::webp)
  target_compile_definitions(foveal_io PRIVATE FOVEAL_WEBP)
endif()
if(FOVEAL_BMP)
  find_path(FOVEAL_STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
  target_sources(foveal_io PRIVATE io/bmp.cpp)
  target_include_directories(foveal_io SYSTEM PRIVATE ${FOVEAL_STB_INCLUDE_DIR})
  target_compile_definitions(foveal_io PRIVATE FOVEAL_BMP)
endif()
if(FOVEAL_TIFF)
  # The first release that keeps each file's messages apart.
  find_package(TIFF 4.5 REQUIRED)
  target_sources(foveal_io PRIVATE io/tiff.cpp io/tiff_file.cpp)
  target_link_libraries(foveal_io PRIVATE TIFF::TIFF ZLIB::ZLIB)
  target_compile_definitions(foveal_io PRIVATE FOVEAL_TIFF)
endif()

# The default font becomes part of the library, so that text needs no file at run time.
find_file(FOVEAL_FONT DejaVuSans.ttf PATHS /usr/share/fonts PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts TTF
          NO_CMAKE_FIND_ROOT_PATH REQUIRED DOC "The font file that is built in")
file(CONFIGURE OUTPUT built_in_font.cpp @ONLY CONTENT [[
asm(R"(
  .pushsection .rodata
  .globl foveal_font_begin, foveal_font_end
  .hidden foveal_font_begin, foveal_font_end
foveal_font_begin:
  .incbin "@FOVEAL_FONT@"
foveal_font_end:
  .popsection
)");
]])
set(font_source ${CMAKE_CURRENT_BINARY_DIR}/built_in_font.cpp)
target_sources(foveal_io PRIVATE ${font_source})
# Link-time optimisation does not see symbols that assembly defines.
set_source_files_properties(${font_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON OBJECT_DEPENDS ${FOVEAL_FONT}
                            COMPILE_OPTIONS -fno-lto)
