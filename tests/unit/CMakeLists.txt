# Each test_*.c is one program and one CTest test. Its EXTENDED_TESTs are a second, with that label.
add_library(unit_harness STATIC harness.c)
target_include_directories(unit_harness PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(unit_harness PRIVATE CACHE_HOME="${PROJECT_BINARY_DIR}/cache")

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_harness brim_objects)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
  file(STRINGS ${source} extended REGEX "^EXTENDED_TEST")
  if(extended)
    add_test(NAME ${name}_extended COMMAND ${name} --extended)
    set_tests_properties(${name}_extended PROPERTIES LABELS extended TIMEOUT 900 SKIP_RETURN_CODE 77)
  endif()
endforeach()
if(CMAKE_CROSSCOMPILING_EMULATOR) # emulation is slow, so let its tests run side by side
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS test_cpu_gemm.c)
  file(STRINGS test_cpu_gemm.c lines REGEX "^TEST")
  foreach(line ${lines})
    string(REGEX REPLACE "^TEST\\(([^)]*)\\).*" "\\1" name ${line})
    add_test(NAME test_cpu_gemm.${name} COMMAND test_cpu_gemm ${name})
    set_tests_properties(test_cpu_gemm.${name} PROPERTIES TIMEOUT 300)
  endforeach()
endif()
target_link_options(test_cpu_pool PRIVATE LINKER:--wrap=aligned_alloc)
target_link_options(test_cpu_neighbour PRIVATE LINKER:--wrap=fopen,--wrap=sched_getaffinity)

add_test(NAME exports
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:brim>
                 -DHEADERS=${PROJECT_SOURCE_DIR}/include/brim
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)

# Each public header stands alone, in both languages, and no struct has padding.
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/brim/*.h)
set(strict -fsyntax-only -Wall -Wextra -Wpadded -pedantic -Werror -I${PROJECT_SOURCE_DIR}/include)
add_test(NAME headers_as_c COMMAND ${CMAKE_C_COMPILER} -x c -std=c11 ${strict} ${public_headers})
find_program(BRIM_CXX_COMPILER NAMES c++ g++ clang++)
if(BRIM_CXX_COMPILER)
  add_test(NAME headers_as_cxx
           COMMAND ${BRIM_CXX_COMPILER} -x c++ -std=c++11 ${strict} ${public_headers})
else()
  add_test(NAME headers_as_cxx
           COMMAND ${CMAKE_COMMAND} -E echo "Skipped: install a C++ compiler, such as g++")
  set_tests_properties(headers_as_cxx PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endif()
