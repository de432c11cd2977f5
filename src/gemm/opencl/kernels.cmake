brim_embed_with_headers(brim_opencl_gemm_text ${CMAKE_CURRENT_LIST_DIR}/kernels/gemm.cl)
