# A tuning record names the kernels that it was measured on by a hash of their sources.
foreach(backend cpu cuda opencl)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${backend}/kernels/*
       ${PROJECT_SOURCE_DIR}/src/partition/*.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  set(hashes ${backend})
  foreach(source ${sources})
    file(SHA256 ${source} hash)
    string(APPEND hashes ${hash})
  endforeach()
  string(SHA256 hash ${hashes})
  string(SUBSTRING ${hash} 0 8 hash)
  set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/record.c APPEND PROPERTY COMPILE_DEFINITIONS
               KERNEL_VERSION_${backend}="${hash}")
endforeach()
