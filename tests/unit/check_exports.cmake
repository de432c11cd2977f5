# The shared library exports exactly the functions that the public headers declare.
# Takes NM, LIBRARY and HEADERS, a folder.
execute_process(COMMAND ${NM} --dynamic --defined-only --format=posix ${LIBRARY}
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE " [^\n]*\n" ";" exported "${listing}")
list(REMOVE_ITEM exported "" _init _fini) # some C libraries add these two to every object

file(GLOB headers ${HEADERS}/*.h)
foreach(header ${headers})
  file(READ ${header} text)
  string(REGEX MATCHALL "\nBRIM_API[^(]+" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".*[ *\n](brim_[a-z0-9_]+)$" "\\1")
  list(APPEND declared ${declarations})
endforeach()

set(undeclared ${exported})
set(missing ${declared})
list(REMOVE_ITEM undeclared ${declared})
list(REMOVE_ITEM missing ${exported})
if(undeclared OR missing)
  message(FATAL_ERROR "Exported but not declared: ${undeclared}\nDeclared but not exported: ${missing}")
endif()
