include("${CMAKE_CURRENT_LIST_DIR}/markdown.cmake")

# chunked_extract_edits(<page> <diff> <header>)
#
# Writes the two sides of the page's diff blocks, and of the file <diff>, to a header, in namespaces
# `before` and `after`.
function(chunked_extract_edits page diff header)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}" "${diff}")
  chunked_split_page("${page}")
  file(READ "${diff}" edits)
  string(PREPEND edits "\n")
  foreach(n IN LISTS blocks)
    if(block_${n}_language STREQUAL "diff")
      string(APPEND edits "${block_${n}_code}\n")
    endif()
  endforeach()
  chunked_split_diff("${edits}")
  file(CONFIGURE OUTPUT "${header}" @ONLY
       CONTENT "namespace before {@before@}\nnamespace after {@after@}\n")
endfunction()
