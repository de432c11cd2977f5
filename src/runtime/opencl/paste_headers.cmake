# Writes INPUT to OUTPUT with each #include "..." replaced by that file of ROOT, and OUTPUT.d with
# the files read. Each is pasted once, so none may be included only under a condition.
cmake_minimum_required(VERSION 3.21)

file(READ ${INPUT} text)
set(pasted "")
while(text MATCHES "#include \"([^\"]+)\"")
  set(line ${CMAKE_MATCH_0})
  set(path ${ROOT}/${CMAKE_MATCH_1})
  set(header "")
  if(NOT path IN_LIST pasted)
    file(READ ${path} header)
    list(APPEND pasted ${path})
  endif()
  string(FIND "${text}" "${line}" start)
  string(LENGTH "${line}" length)
  math(EXPR end "${start} + ${length}")
  string(SUBSTRING "${text}" 0 ${start} before)
  string(SUBSTRING "${text}" ${end} -1 after)
  set(text "${before}${header}${after}")
endwhile()
# OpenCL C has no system headers, and the disk cache takes no text that names one.
string(REGEX REPLACE "#include <[^>]+>" "" text "${text}")
file(WRITE ${OUTPUT} "${text}")

list(TRANSFORM pasted REPLACE " " "\\\\ ")
string(REPLACE " " "\\ " target ${OUTPUT})
list(JOIN pasted " " pasted)
file(WRITE ${OUTPUT}.d "${target}: ${pasted}\n")
