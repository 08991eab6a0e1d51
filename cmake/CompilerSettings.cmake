set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Only the kernels gain from -O3, and they ask for it themselves.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # A parent project that chose no build type still gets a fast library.
  add_compile_options(-O2)
endif()

# A multiply and an add fuse only where the code says so, which keeps rounding the same everywhere.
add_compile_options(-ffp-contract=off)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-psabi$<SEMICOLON>-Wno-subobject-linkage>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # GCC 12 warns falsely inside std::string's operator+ (its bug 105329).
  add_compile_options(-Wno-restrict)
endif()
if(FOVEAL_SANITIZE)
  add_compile_options(-fsanitize=${FOVEAL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FOVEAL_SANITIZE})
  if(FOVEAL_SANITIZE MATCHES address)
    # ASan finds what these would. Without them, and with its checks as calls, the build takes half the time.
    add_compile_options(-fno-sanitize=null,vptr,object-size
                        $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  endif()
endif()

# Sets `result` to the files that match the patterns, and reconfigures when one is added.
function(foveal_sources result)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Most files are short, and would spend their time on the same headers and templates. They are
# compiled in batches, so within a folder the names in unnamed namespaces must differ.
function(foveal_batches)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ${FOVEAL_UNITY} UNITY_BUILD_BATCH_SIZE ${FOVEAL_BATCH_SIZE})
endfunction()

# The same, with less optimisation, for code that is in no hot loop.
function(foveal_cold_code)
  foveal_batches(${ARGN})
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endforeach()
endfunction()
