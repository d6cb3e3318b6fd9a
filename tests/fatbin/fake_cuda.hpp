#pragma once

#include <cstddef>

// What the probe may ask of the stand-in for CUDA, besides CUDA's own calls.
namespace fake_cuda {

/// The kernels that the compilers' code has registered so far, in that order.
std::size_t kernel_count();
const void* kernel_address(std::size_t index);

/// As after cudaDeviceReset(): the context stays current, and is unusable.
void destroy_context();

}  // namespace fake_cuda
