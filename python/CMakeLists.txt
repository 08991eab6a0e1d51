# Built by scikit-build-core: `pip install .` at the top of the checkout.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

foveal_sources(sources src/*.cpp)
# The stable ABI takes effect with wheel.py-api=cp312. With a domain, no other module shares nanobind's state.
nanobind_add_module(_core STABLE_ABI NB_DOMAIN foveal NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
get_target_property(nanobind_library _core LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind_library} PRIVATE -w)
foveal_batches(_core)
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE foveal::io foveal_commands)
target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

nanobind_add_stub(foveal_stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core>
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt DEPENDS _core stub_patterns.txt)
foveal_sources(modules foveal/*.py)
add_custom_command(OUTPUT _functions.py vision.py
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/write_functions.py $<TARGET_FILE_DIR:_core>
  DEPENDS _core write_functions.py ${modules})
add_custom_target(foveal_functions ALL DEPENDS _functions.py)

install(TARGETS _core LIBRARY DESTINATION foveal)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi ${CMAKE_CURRENT_BINARY_DIR}/_functions.py
              ${CMAKE_CURRENT_BINARY_DIR}/vision.py DESTINATION foveal)
install(CODE "set(module \"$<TARGET_FILE:_core>\")")
find_program(FOVEAL_PATCHELF patchelf REQUIRED)
install(CODE "set(patchelf \"${FOVEAL_PATCHELF}\")")
set(FOVEAL_LICENCES "" CACHE PATH "A folder with the carried libraries' licences, if those are not the system's")
install(CODE "set(licences \"${FOVEAL_LICENCES}\")")
install(SCRIPT carry_libraries.cmake)
include(Licences)
foveal_install_licences(foveal/libs)
file(GLOB nanobind_licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_licence} DESTINATION foveal/libs RENAME nanobind.copyright)
