# The GPU model: a stand-in for the CUDA driver, with the kernels compiled for the host. The library
# has a CUDA back end to use it with only where it was built with nvcc.
if(NOT BRIM_HAVE_CUDA_KERNELS)
  return()
endif()

# Sanitizers cannot follow a fibre from stack to stack.
add_library(gpu_model_options INTERFACE)
target_include_directories(gpu_model_options INTERFACE
  . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(gpu_model_options INTERFACE BRIM_GPU_MODEL)
target_compile_options(gpu_model_options INTERFACE -fno-sanitize=all)
target_link_libraries(gpu_model_options INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB machine_sources CONFIGURE_DEPENDS machine/*.c driver/*.c)
add_library(gpu_model_machine OBJECT ${machine_sources}
  ${PROJECT_SOURCE_DIR}/src/runtime/cuda/occupancy.c ${PROJECT_SOURCE_DIR}/src/runtime/cuda/offline.c)
target_link_libraries(gpu_model_machine PUBLIC gpu_model_options)
target_compile_options(gpu_model_machine PRIVATE -O2 -ffp-contract=fast)

foreach(name ${BRIM_CUDA_KERNELS})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/kernels/${name}.c)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include \"${BRIM_CUDA_SOURCE_${name}}\"\n")
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS "${BRIM_CUDA_DEFINITIONS_${name}}")
  list(APPEND kernel_sources ${source})
endforeach()
add_library(brim_gpu_model MODULE ${kernel_sources})
target_link_libraries(brim_gpu_model PRIVATE gpu_model_machine)
target_compile_options(brim_gpu_model PRIVATE -O1 -ffp-contract=off)
