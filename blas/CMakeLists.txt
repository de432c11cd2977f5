file(GLOB blas_sources CONFIGURE_DEPENDS *.c)
add_library(brim_blas SHARED ${blas_sources})
target_link_libraries(brim_blas PRIVATE brim)
target_compile_options(brim_blas PRIVATE -fno-plt)
# The pool's threads outlive any call, so dlclose must leave their code in place.
target_link_options(brim_blas PRIVATE LINKER:-z,nodelete)
set_target_properties(brim_blas PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_RPATH_USE_ORIGIN ON)
