# The toolkit's own algorithms, with their launches turned into jobs by the linker's --wrap.

# PTX alone runs on any GPU, and is the quickest to compile.
add_library(foreign_algorithms OBJECT algorithms.cu)
set_target_properties(foreign_algorithms PROPERTIES CUDA_ARCHITECTURES 75-virtual)
# With optimisation, GCC finds fault with CUB's own host code.
target_compile_options(foreign_algorithms PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-Wno-maybe-uninitialized>")

chunked_add_tests(gpu_foreign PROPERTIES RESOURCE_LOCK gpu)
chunked_join_sources(gpu_foreign_tests algorithms_gpu_test.cpp launch_catcher.cpp)
target_link_libraries(gpu_foreign_tests PRIVATE foreign_algorithms)
foreach(function cudaLaunchKernel cudaLaunchKernelExC cudaLaunchCooperativeKernel __cudaGetKernel
                 __cudaLaunchKernel)
  target_link_options(gpu_foreign_tests PRIVATE "LINKER:--wrap=${function}")
endforeach()
