# Random kernels, to be compared with their rewritten forms on the interpreter and on a GPU.

add_library(kernel_generator STATIC compile_to_ptx.cpp kernel_generator.cpp)
target_include_directories(kernel_generator INTERFACE ..)
# CUDA::nvrtc would link the driver too.
target_link_libraries(kernel_generator PRIVATE CUDA::toolkit "${CUDA_nvrtc_LIBRARY}")
target_compile_options(kernel_generator PRIVATE -O0)

add_executable(generated_gpu generated_gpu.cpp)
target_link_libraries(generated_gpu PRIVATE kernel_generator ${chunked_library} CUDA::cudart_static)
target_compile_options(generated_gpu PRIVATE -O1)

set(name "gpu/generated kernels give the bits of one launch")
add_test(NAME "${name}" COMMAND generated_gpu 0 200)
set_tests_properties("${name}" PROPERTIES LABELS gpu SKIP_REGULAR_EXPRESSION "needs a GPU"
                     TIMEOUT 600 RESOURCE_LOCK gpu)
