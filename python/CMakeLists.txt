# The package is pure Python over the shared library. A wheel holds that under its plain name, as
# wheels cannot hold links.
if(SKBUILD)
  install(FILES $<TARGET_FILE:brim> DESTINATION brim RENAME libbrim.so COMPONENT python)
endif()
