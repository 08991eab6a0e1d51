# Built by scikit-build-core: `pip install .` at the top of the checkout.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

foveal_sources(sources src/*.cpp)
nanobind_add_module(_core NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(nanobind-static PRIVATE -w)
foveal_batches(_core)
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE foveal::io)
# Foveal's own symbols stay private. The old kind of run path also serves the carried libraries' needs.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL LINKER:--disable-new-dtags)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/libs")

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
install(SCRIPT carry_libraries.cmake)
include(Licences)
foveal_install_licences(foveal/libs)
file(GLOB nanobind_licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_licence} DESTINATION foveal/libs RENAME nanobind.copyright)
