# A script that writes OUTPUT, in which all_families() joins the lists that the files of SOURCES define as
# `TYPE NAME_ops()`, or likewise with implementations, references or converters. So no list of families is kept by hand.

set(declarations "")
set(calls "")
foreach(source IN LISTS SOURCES)
  file(STRINGS ${source} lines REGEX "^${TYPE} [a-z_]+_(ops|implementations|references|converters)\\(\\) {")
  string(REGEX MATCHALL "${TYPE} [a-z_]+\\(\\)" families "${lines}")
  list(REMOVE_DUPLICATES families)
  foreach(family IN LISTS families)
    string(APPEND declarations "${family};\n")
    string(REPLACE "${TYPE} " "" call "${family}")
    string(APPEND calls "${call}, ")
  endforeach()
endforeach()

file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "core/backend.hpp"
#include "@HEADER@"
namespace foveal::@NAMESPACE@ {
@declarations@
@TYPE@ all_families() { return concatenated({@calls@}); }
}
]])
