# Equal bits on every path need each rounding to be where the source puts it. The loops are
# shaped by hand: -O3 makes them spill, and -O0 makes a debug build too slow to test.
file(GLOB cpu_kernel_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/kernels/*.c)
set_source_files_properties(${cpu_kernel_sources} PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-O2")

# The pool's threads live as long as the process, so their code must survive dlclose.
target_link_options(brim_objects INTERFACE LINKER:-z,nodelete)
