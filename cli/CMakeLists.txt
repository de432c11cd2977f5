file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS *.c)
add_executable(brim_command ${command_sources})
target_include_directories(brim_command PRIVATE .)
target_link_libraries(brim_command PRIVATE brim m ${CMAKE_DL_LIBS})
set_target_properties(brim_command PROPERTIES
  OUTPUT_NAME brim
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_RPATH_USE_ORIGIN ON)
