# Compiles each row of catalogue.def, and the kernels around them, to a cubin, and embeds them all.
# For the GPU model it leaves BRIM_CUDA_KERNELS, the kernels' names, and for each name
# BRIM_CUDA_SOURCE_<name> and BRIM_CUDA_DEFINITIONS_<name>.
set(cuda_folder ${CMAKE_CURRENT_LIST_DIR})
set(cubin_folder ${PROJECT_BINARY_DIR}/cubins)

# The planner's arithmetic neither traps nor reads errno; told so, the compiler can vectorise it.
set_source_files_properties(${cuda_folder}/estimate.c ${cuda_folder}/cost_model.c
                            PROPERTIES COMPILE_OPTIONS "-fno-trapping-math;-fno-math-errno")

set(BRIM_CUDA_KERNELS gemm_pack gemm_reduce gemm_without_product)
foreach(name ${BRIM_CUDA_KERNELS})
  set(BRIM_CUDA_SOURCE_${name} ${cuda_folder}/kernels/${name}.cu)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cuda_folder}/catalogue.def)
file(STRINGS ${cuda_folder}/catalogue.def rows REGEX "^KERNEL")
foreach(row ${rows})
  string(REGEX MATCH "KERNEL\\(([0-9]+), ([0-9]+), ([a-z_]+)\\)" row "${row}")
  set(name gemm_sm90_${CMAKE_MATCH_1}x${CMAKE_MATCH_2}x64_${CMAKE_MATCH_3})
  list(APPEND BRIM_CUDA_KERNELS ${name})
  set(BRIM_CUDA_SOURCE_${name} ${cuda_folder}/kernels/gemm_sm90.cu)
  set(BRIM_CUDA_DEFINITIONS_${name}
      KERNEL_NAME=${name} TILE_M=${CMAKE_MATCH_1} TILE_N=${CMAKE_MATCH_2} FLAVOR=FLAVOR_${CMAKE_MATCH_3})
  set(width_${name} ${CMAKE_MATCH_2})
endforeach()

if(BRIM_CUDA)
  find_program(BRIM_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT BRIM_CUDA OR NOT BRIM_NVCC)
  message(STATUS "Building without CUDA kernels; put nvcc (13 is tested) on the PATH to have them")
  return()
endif()

# wgmma names each of its registers, so every width needs a wrapper of its own.
function(write_wgmma_header width)
  math(EXPR count "${width} / 2")
  math(EXPR last "${count} - 1")
  math(EXPR b "${count} + 1")
  math(EXPR accumulate "${count} + 2")
  foreach(i RANGE ${last})
    list(APPEND registers "%${i}")
    list(APPEND operands "\"+f\"(sums[${i}])")
  endforeach()
  list(JOIN registers ", " registers)
  list(JOIN operands ", " operands)
  file(CONFIGURE OUTPUT ${cubin_folder}/wgmma_${width}.h @ONLY CONTENT [[
#define WGMMA_AS(type, a_major, b_major) \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %@accumulate@, 0;\n" \
                 "wgmma.mma_async.sync.aligned.m64n@width@k16.f32." #type "." #type \
                 " {@registers@}, %@count@, %@b@, p, 1, 1, " #a_major ", " #b_major "; }" \
                 : @operands@ : "l"(a), "l"(b), "r"(accumulate))
#define WGMMA_OF(type) \
    if (a_mn_major && b_mn_major) WGMMA_AS(type, 1, 1); \
    else if (a_mn_major) WGMMA_AS(type, 1, 0); \
    else if (b_mn_major) WGMMA_AS(type, 0, 1); \
    else WGMMA_AS(type, 0, 0)
DEVICE void wgmma_multiply(float *sums, uint64_t a, uint64_t b, int accumulate, int bf16,
                           int a_mn_major, int b_mn_major) {
    if (bf16) { WGMMA_OF(bf16); } else { WGMMA_OF(f16); }
}
]])
endfunction()

file(GLOB kernel_headers CONFIGURE_DEPENDS ${cuda_folder}/kernels/*.h ${PROJECT_SOURCE_DIR}/src/partition/*.h)
foreach(name ${BRIM_CUDA_KERNELS})
  set(cubin ${cubin_folder}/${name}.cubin)
  set(flags ${BRIM_CUDA_DEFINITIONS_${name}})
  if(width_${name})
    write_wgmma_header(${width_${name}})
    list(APPEND flags "WGMMA_HEADER=<wgmma_${width_${name}}.h>")
  endif()
  list(TRANSFORM flags PREPEND -D)
  list(APPEND flags -I${PROJECT_SOURCE_DIR}/src -I${cubin_folder})
  add_custom_command(
    OUTPUT ${cubin}
    COMMAND ${CMAKE_COMMAND} -DNVCC=${BRIM_NVCC} "-DFLAGS=${flags}" -DSOURCE=${BRIM_CUDA_SOURCE_${name}}
            -DCUBIN=${cubin} -DSTRICT=${BRIM_WERROR} -P ${cuda_folder}/compile_kernel.cmake
    DEPENDS ${BRIM_CUDA_SOURCE_${name}} ${kernel_headers} ${cuda_folder}/compile_kernel.cmake
    COMMENT "Compiling ${name}"
    VERBATIM)
  list(APPEND cubins ${cubin})
  string(APPEND embedded "EMBED(${name})\n")
endforeach()

file(CONFIGURE OUTPUT ${cubin_folder}/cubins.c @ONLY CONTENT [[
#define EMBED(name) \
    __asm__(".pushsection .rodata\n.balign 16\n.globl brim_cubin_" #name "\n.hidden brim_cubin_" #name \
            "\nbrim_cubin_" #name ":\n.incbin \"@cubin_folder@/" #name ".cubin\"\n.popsection");
@embedded@]])
set_source_files_properties(${cubin_folder}/cubins.c PROPERTIES OBJECT_DEPENDS "${cubins}")
target_sources(brim_objects PRIVATE ${cubin_folder}/cubins.c)
target_compile_definitions(brim_objects PUBLIC BRIM_HAVE_CUDA_KERNELS)
set(BRIM_HAVE_CUDA_KERNELS ON)
