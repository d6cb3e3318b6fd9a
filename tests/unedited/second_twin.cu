// Kernels that have the names of two in special_kernels.cu.

#include "special_kernels.hpp"
#include "twin_template.cuh"

namespace unedited {

// NOLINTNEXTLINE(misc-use-anonymous-namespace): that would give it a name of its own
static __global__ void same_name(unsigned* out, const unsigned* in, int n) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned x = in[id % 64];
  for (int i = 0; i < n; ++i) x = (x ^ (x >> 15U)) * 0x846CA68BU + 2;
  out[id] += x;
}

shape_kernel second_same_name() { return same_name; }

shape_kernel second_same_template() { return same_template<77>; }

}  // namespace unedited
