# Equal bits on every instruction set need each rounding to be where the source puts it.
file(GLOB parallel_cpu_kernels CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/cpu/kernels/*.c)
set_source_files_properties(${parallel_cpu_kernels}
                            PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fno-trapping-math;-O3")

foreach(name prelude values)
  brim_embed(brim_parallel_${name}_text ${CMAKE_CURRENT_LIST_DIR}/text/${name}.h)
endforeach()
brim_embed(brim_parallel_opencl_text ${CMAKE_CURRENT_LIST_DIR}/opencl/kernels.cl)
