# Copies the shared libraries that `module` needs into the wheel, all but the C and C++ run times.

file(GET_RUNTIME_DEPENDENCIES MODULES ${module} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+))\\.so")
set(folder ${CMAKE_INSTALL_PREFIX}/foveal/libs)
file(MAKE_DIRECTORY ${folder})
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  file(COPY_FILE ${library} ${folder}/${name})
  # Its licence goes with it, where the package manager can tell which that is.
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${folder}/${package}.copyright)
  endif()
endforeach()
