# Each example checks its own result, and so is a test too.
foreach(example multiply plan_and_run)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE brim)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()
