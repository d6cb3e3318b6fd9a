# The shapes of loops again. Both builds change where variables live and how divergent threads meet
# at a barrier.

# -G does not go with this flag.
string(REGEX MATCH "--Ofast-compile=[a-z]+" fast_compile "${CMAKE_CUDA_FLAGS_RELEASE}")
string(REGEX REPLACE "--Ofast-compile=[a-z]+" "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

chunked_add_tests(gpu_debug SOURCES shapes_gpu_test.cu PROPERTIES RESOURCE_LOCK gpu)
target_compile_options(gpu_debug_tests PRIVATE -G)
chunked_add_tests(gpu_rdc PROPERTIES RESOURCE_LOCK gpu)
chunked_join_sources(gpu_rdc_tests shapes_gpu_test.cu ../../kernel/device_launch_gpu_test.cu)
set_target_properties(gpu_rdc_tests PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
if(fast_compile)
  # It stops inlining, and a callee may then need more registers than a block of 1024 threads has.
  target_compile_options(gpu_rdc_tests PRIVATE "$<$<CONFIG:Release>:${fast_compile};-maxrregcount=64>")
endif()
