# Installs the licences of the headers and the font that are compiled in, from Debian's or Ubuntu's packages.
function(foveal_install_licences folder)
  foreach(package libcli11-dev libeigen3-dev libflatbuffers-dev libhwy-dev libprotozero-dev nlohmann-json3-dev
                  opencl-clhpp-headers libstb-dev fonts-dejavu-core)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${folder} RENAME ${package}.copyright OPTIONAL)
  endforeach()
endfunction()
