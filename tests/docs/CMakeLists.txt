include(extract_samples.cmake)

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md")
list(PREPEND pages "${PROJECT_SOURCE_DIR}/README.md")

# The samples are never linked or run. So they may declare what their reader would define, and
# optimising their host code would only take time.
string(REGEX REPLACE "-O[1-3]" -O0 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
add_library(manual_samples OBJECT samples.cu)
target_link_libraries(manual_samples PRIVATE ${chunked_library})
target_compile_options(manual_samples PRIVATE
                       $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)

set(missing_headers "")
if(MPI_CXX_FOUND)
  target_link_libraries(manual_samples PRIVATE MPI::MPI_CXX)
else()
  list(APPEND missing_headers chunked/mpi.hpp)
endif()
if(TARGET CUDA::cublas)
  target_link_libraries(manual_samples PRIVATE CUDA::cublas)
else()
  list(APPEND missing_headers cublas_v2.h)
endif()

set(generated "${PROJECT_BINARY_DIR}/tests/generated")
chunked_extract_samples("${generated}/manual_samples.cuh" PAGES ${pages} WITHOUT ${missing_headers})
target_include_directories(manual_samples PRIVATE "${generated}")

function(chunked_check_manual name script)
  add_test(NAME "docs/${name}"
           COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  set_tests_properties("docs/${name}" PROPERTIES LABELS docs TIMEOUT 60)
endfunction()

chunked_check_manual("every relative link and anchor resolves" check_links.cmake)
chunked_check_manual("every quoted message is one that the library gives" check_messages.cmake)
