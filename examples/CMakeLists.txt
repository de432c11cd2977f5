# Each example checks its own result, and so is a test too.
foreach(example custom_reduction launch_queries multiply plan_and_run)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE brim)
  add_test(NAME example_${example} COMMAND ${example})
  set_tests_properties(example_${example} PROPERTIES
                       ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)
endforeach()

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(openmp_executor openmp_executor.c)
  target_link_libraries(openmp_executor PRIVATE brim OpenMP::OpenMP_C)
  add_test(NAME example_openmp_executor COMMAND openmp_executor)
  set_tests_properties(example_openmp_executor PROPERTIES
                       ENVIRONMENT "OMP_NUM_THREADS=3;BRIM_NUM_THREADS="
                       PASS_REGULAR_EXPRESSION "threads: 3, parallel regions: [1-9].*elements: 0")
endif()

# It needs a GPU; tests/tuning runs it on that or on the model.
add_executable(tune_occupancy tune_occupancy.c)
target_link_libraries(tune_occupancy PRIVATE brim)
