#pragma once

// Loops whose lanes work together, with synchronisation and without.

#include "common.cuh"

namespace unedited {

/// Some lanes skip the loop, and wait at the shuffle.
SHAPE(skipped_before_shuffle) {
  unsigned sum = 0;
  if (threadIdx.x < blockDim.x - 28) sum = damped_sum(thread_id(), n);
  for (unsigned half = 16; half > 0; half /= 2) sum += __shfl_down_sync(all_lanes, sum, half);
  if (threadIdx.x % 32 == 0) atomicAdd(&out[blockIdx.x], sum);
}

/// The two halves of a warp meet, each at a shuffle of its own.
SHAPE(different_shuffles) {
  unsigned x = thread_id();
  for (int round = 0; round < 4; ++round) {
    if (threadIdx.x % 32 < 16) {
      x = churn(x, trips(n));
      x = churn(x + __shfl_xor_sync(all_lanes, x, 16), trips(n) / 4);
    } else {
      x = damped_sum(x, n / 2);
      x ^= __shfl_xor_sync(all_lanes, x, 16) * 3;
    }
  }
  out[thread_id()] += x;
}

/// All lanes reach the shuffle equally often: some in 2 rows of n, and others in 1 row of 2n.
SHAPE(uneven_rows) {
  const unsigned rows = 1 + threadIdx.x % 2;
  const unsigned columns = 2 * trips(n) / rows;
  unsigned x = thread_id();
#pragma unroll 1
  for (unsigned row = 0; row < rows; ++row) {
#pragma unroll 1
    for (unsigned column = 0; column < columns; ++column) {
      x = mix(x) + __shfl_xor_sync(all_lanes, x, 1);
    }
    x += row;
  }
  out[thread_id()] += x;
}

/// The last warp of the block has fewer than 32 lanes.
SHAPE(partial_warp) {
  const unsigned lanes = min(32U, blockDim.x - threadIdx.x / 32 * 32);
  const unsigned mask = all_lanes >> (32 - lanes);
  const auto neighbour = static_cast<int>((threadIdx.x % 32 + 1) % lanes);
  unsigned x = thread_id();
  for (int i = 0; i < n; ++i) {
    x = mix(x) + __shfl_sync(mask, x, neighbour);
    x += __ballot_sync(mask, static_cast<int>(x & 1U));
  }
  out[thread_id()] += x;
}

/// A vote chooses the lanes that go on, and they shuffle among themselves.
SHAPE(shrinking_mask) {
  const unsigned steps = trips(n) / 32 * (1 + threadIdx.x % 32);
  unsigned x = thread_id();
  unsigned mask = all_lanes;
  for (unsigned i = 0;; ++i) {
    mask = __ballot_sync(mask, static_cast<int>(i < steps));
    if (i >= steps) break;
    x = mix(x) + __shfl_sync(mask, x, 31);
  }
  out[thread_id()] += x;
}

// The kernels below count on a warp's lanes to be together again after a loop that they leave one
// by one. CUDA does not promise that, but much old code needs it, and optimised builds give it.

constexpr int lockstep_rounds = 6;

__device__ __forceinline__ unsigned churn_by_lane(unsigned x, int n) {
  return churn(x, trips(n) + threadIdx.x % 32 * (trips(n) / 16));
}

__device__ __forceinline__ void sum_in_lockstep(unsigned* out, volatile unsigned* parts, int n) {
  const unsigned own = threadIdx.x;
  const unsigned lane = own % 32;
  unsigned x = thread_id();
  for (int round = 0; round < lockstep_rounds; ++round) {
    x = churn_by_lane(x, n);
    parts[own] = x;
    for (unsigned half = 16; half > 0; half /= 2) {
      if (lane < half) parts[own] = parts[own] + parts[own + half];
    }
    if (lane == 0) out[thread_id()] += parts[own];
  }
}

SHAPE(old_warp_sum) {
  __shared__ unsigned parts[256];
  sum_in_lockstep(out, parts, n);
}

/// The compiler cannot tell that the pointer leads to shared memory.
SHAPE(old_warp_sum_generic) {
  __shared__ unsigned parts[256];
  sum_in_lockstep(out, n < 0 ? out : parts, n);
}

SHAPE(old_warp_sum_exited_lanes) {
  __shared__ unsigned parts[256];
  parts[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x % 32 >= 21) return;
  sum_in_lockstep(out, parts, n);
}

SHAPE(old_warp_sum_active_mask) {
  unsigned x = thread_id();
  for (int round = 0; round < lockstep_rounds; ++round) {
    x = churn_by_lane(x, n);
    const unsigned mask = __activemask();
    unsigned sum = x;
    for (unsigned half = 16; half > 0; half /= 2) sum += __shfl_down_sync(mask, sum, half);
    if (threadIdx.x % 32 == 0) out[thread_id()] += sum + mask;
  }
}

/// It is right only if the lanes are in step.
__device__ __forceinline__ unsigned add_neighbour(volatile unsigned* parts, unsigned x,
                                                  unsigned distance) {
  parts[threadIdx.x] = x;
  return x + parts[threadIdx.x ^ distance] + __activemask();
}

/// Loops in a row, after each of which the lanes have to come together.
SHAPE(old_warp_sum_many_loops) {
  __shared__ volatile unsigned parts[256];
  const unsigned own = threadIdx.x;
  unsigned x = thread_id();
#pragma unroll
  for (int round = 0; round < 16; ++round) {
    const unsigned steps = trips(n) + own % 32 * (trips(n) / 16);
#pragma unroll 1
    for (unsigned i = 0; i < steps; ++i) x = mix(x);
    x = add_neighbour(parts, x, 1);
  }
  out[thread_id()] = x;
}

/// The same for loops that have no test before them.
SHAPE(old_warp_sum_do_loops) {
  __shared__ volatile unsigned parts[256];
  const unsigned own = threadIdx.x;
  unsigned x = thread_id();
#pragma unroll
  for (int round = 0; round < 4; ++round) {
    unsigned i = 0;
#pragma unroll 1
    do {
      x = mix(x);
    } while (++i < trips(n) + own % 32 * (trips(n) / 16));
    x = add_neighbour(parts, x, 1);
  }
  out[thread_id()] = x;
}

/// The same for loops in branches, and for nests that have no test before them.
SHAPE(old_warp_sum_nests) {
  __shared__ volatile unsigned parts[256];
  const unsigned own = threadIdx.x;
  unsigned x = thread_id();
#pragma unroll
  for (int round = 0; round < 4; ++round) {
    unsigned outer = 0;
#pragma unroll 1
    do {
      unsigned inner = 0;
#pragma unroll 1
      do {
        x = mix(x);
      } while (++inner < trips(n) + own % 8 * (trips(n) / 16));
    } while (++outer <= own % 3 * (trips(n) / 8 != 0 ? 1 : trips(n)));
    x = add_neighbour(parts, x, 1);
    if (x % 4 != 0) {
#pragma unroll 1
      for (unsigned i = 0; i < trips(n) && x % 65'536 != 7; ++i) x = mix(x);
    }
    x = add_neighbour(parts, x, 2);
  }
  out[thread_id()] = x;
}

}  // namespace unedited
