find_path(exif_INCLUDE_DIR libexif/exif-data.h)
find_library(exif_LIBRARY exif)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(exif REQUIRED_VARS exif_LIBRARY exif_INCLUDE_DIR)

if(exif_FOUND AND NOT TARGET exif::exif)
  add_library(exif::exif UNKNOWN IMPORTED)
  set_target_properties(exif::exif PROPERTIES
    IMPORTED_LOCATION ${exif_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${exif_INCLUDE_DIR})
endif()
