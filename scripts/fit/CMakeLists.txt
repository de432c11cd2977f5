add_library(brim_fit MODULE EXCLUDE_FROM_ALL model.c)
target_link_libraries(brim_fit PRIVATE brim_objects)
set_target_properties(brim_fit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
