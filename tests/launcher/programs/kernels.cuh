#pragma once

#include <launcher/programs/scenario.hpp>

#include <cooperative_groups.h>

// NOLINTBEGIN(misc-definitions-in-headers): one source file of each program includes this
extern "C" __global__ void churn(float* values, int trips);

namespace kernels {

__device__ unsigned own_word() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned mixed(unsigned x, int trips) {
  for (int i = 0; i < trips; ++i) x = (x ^ x >> 7) * 2654435761U + 1;
  return x;
}

__global__ void mix(unsigned* values, int trips) {
  values[own_word()] = mixed(values[own_word()] + own_word(), trips);
}

__global__ void mix_as_told(unsigned* values, const int* trips) {
  values[own_word()] = mixed(values[own_word()] + own_word(), *trips);
}

__global__ void mix_with(unsigned* values, int trips, unsigned seed) {
  values[own_word()] = mixed(values[own_word()] + seed, trips);
}

/// Its sliced form depends on whether the inner loop is short.
__global__ void mix_rounds(unsigned* values, int rounds, int trips) {
  unsigned x = own_word();
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll 1
    for (int i = 0; i < trips; ++i) x = x * x + 1;
    x ^= static_cast<unsigned>(round);
  }
  values[own_word()] += x | 1U;
}

__global__ void add(unsigned* values, unsigned amount) { values[own_word()] += amount; }

__global__ void add_slowly(unsigned* values, int trips) {
  const unsigned before = static_cast<volatile unsigned*>(values)[own_word()];
  static_cast<volatile unsigned*>(values)[own_word()] = before + mixed(own_word(), trips);
}

__global__ void exchange(unsigned* values, int trips) {
  const auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < 2; ++round) {
    const unsigned other = values[(own_word() + scenario::threads) % scenario::words];
    grid.sync();
    values[own_word()] = mixed(other + own_word(), trips / 2);
    grid.sync();
  }
}

__global__ void await_word(const volatile unsigned* values) {
  while (values[0] == 0) {
  }
}

}  // namespace kernels
// NOLINTEND(misc-definitions-in-headers)
