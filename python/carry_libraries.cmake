# Copies the shared libraries that `module` needs into the wheel, all but the C and C++ run times.
# They get names of their own, or the loader would hand them to whatever Python imports later.

file(GET_RUNTIME_DEPENDENCIES MODULES ${module} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+))\\.so")
set(folder ${CMAKE_INSTALL_PREFIX}/foveal/libs)
file(MAKE_DIRECTORY ${folder})
get_filename_component(module_name ${module} NAME)
set(binaries ${folder}/../${module_name})
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  file(SHA256 ${library} digest)
  string(SUBSTRING ${digest} 0 8 digest)
  string(REPLACE ".so" "-foveal-${digest}.so" own_name ${name})
  file(COPY_FILE ${library} ${folder}/${own_name})
  execute_process(COMMAND ${patchelf} --set-soname ${own_name} ${folder}/${own_name} COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND binaries ${folder}/${own_name})
  list(APPEND renames --replace-needed ${name} ${own_name})
  # Its licence goes with it, where the package manager can tell which that is.
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${folder}/${package}.copyright)
  endif()
endforeach()
if(renames)
  execute_process(COMMAND ${patchelf} ${renames} ${binaries} COMMAND_ERROR_IS_FATAL ANY)
endif()
