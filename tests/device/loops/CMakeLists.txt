# The shapes of loops again. Both builds change where variables live and how divergent threads meet
# at a barrier.

# It stops inlining, and under -rdc a callee may then need more registers than its kernel may have.
string(REGEX REPLACE "--Ofast-compile=[a-z]+" "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

chunked_add_tests(gpu_debug SOURCES shapes_gpu_test.cu PROPERTIES RESOURCE_LOCK gpu)
target_compile_options(gpu_debug_tests PRIVATE -G)
chunked_add_tests(gpu_rdc PROPERTIES RESOURCE_LOCK gpu)
chunked_join_sources(gpu_rdc_tests shapes_gpu_test.cu ../../kernel/device_launch_gpu_test.cu)
set_target_properties(gpu_rdc_tests PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
