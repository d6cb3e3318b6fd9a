#pragma once

namespace unedited {

/// Two files make the same instance of it.
template <unsigned Factor>
__global__ void same_template(unsigned* out, const unsigned* in, int n) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned x = in[id % 64];
  for (int i = 0; i < n; ++i) x = (x ^ (x >> 15U)) * Factor + 1;
  out[id] += x;
}

}  // namespace unedited
