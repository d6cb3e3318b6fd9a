#pragma once

#include <chunked/detail/device/primitives.cuh>

// No attribute of a kernel tells the host whether it has a resumable loop, or what that keeps. But
// the driver lists the kernels of a module. So each loop adds an empty kernel to its module, whose
// name holds the cells that a thread saves. enter() adds one with 0 cells, to show that such
// kernels have survived: the linker of relocatable device code drops them all. If the host finds
// none, it makes room in the pool for all of a thread's registers and local memory.

namespace chunked::detail {

#ifdef __CUDACC__
template <unsigned Cells>
__global__ void loop_marker_kernel() {}
#endif

/// It makes no code in the caller.
template <unsigned Cells>
__device__ CHUNKED_DETAIL_INLINE void mark_module() {
#ifdef __CUDACC__
  static_cast<void>(&loop_marker_kernel<Cells>);
#endif
}

}  // namespace chunked::detail
