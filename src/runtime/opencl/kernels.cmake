# Embeds a kernel's text as `extern const char SYMBOL[]`, with the headers that it includes from
# src/ pasted in.
function(brim_embed_with_headers symbol file)
  set(text ${CMAKE_CURRENT_BINARY_DIR}/kernel_text/${symbol}.cl)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/paste_headers.cmake)
  add_custom_command(
    OUTPUT ${text}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${text} -DROOT=${PROJECT_SOURCE_DIR}/src
            -P ${script}
    DEPENDS ${file} ${script}
    DEPFILE ${text}.d
    VERBATIM)
  brim_embed(${symbol} ${text})
endfunction()
