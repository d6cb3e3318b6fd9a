// The library in a program that loads the CUDA driver itself, and so has its own declarations of
// what <cuda.h> declares.

#include <chunked/chunked.hpp>
#include <chunked/for_each.cuh>
#include <chunked/launch.cuh>

#ifdef CUDA_VERSION
#error "The library has included <cuda.h>."
#endif

// NOLINTBEGIN(readability-identifier-naming): these are the driver's names
enum CUresult : int { CUDA_SUCCESS = 0 };
using CUcontext = void*;
extern CUresult (*cuInit)(unsigned flags);
extern CUresult (*cuCtxGetCurrent)(CUcontext* context);
// NOLINTEND(readability-identifier-naming)
