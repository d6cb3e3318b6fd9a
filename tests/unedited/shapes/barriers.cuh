#pragma once

// Loops whose threads meet at barriers, of a block or of the grid.

#include <cooperative_groups.h>

#include "common.cuh"

namespace unedited {

/// For blocks of 64 threads.
__device__ __forceinline__ unsigned reduce_block(unsigned* values, unsigned value) {
  __syncthreads();
  values[threadIdx.x] = value;
  for (unsigned half = 32; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) values[threadIdx.x] += 3 * values[threadIdx.x + half];
  }
  __syncthreads();
  return values[0];
}

/// Barriers, a shuffle and a break in the body, and then a reduction.
SHAPE(pass_round) {
  __shared__ unsigned values[64];
  unsigned own = thread_id();
  for (unsigned i = 0; i < 2 * trips(n); ++i) {
    values[threadIdx.x] = own;
    __syncthreads();
    own = mix(own) + values[(threadIdx.x + i) % 64];
    own += __shfl_xor_sync(all_lanes, own, 1 << (i % 5)) / 3;
    __syncthreads();
    if (i == trips(n)) break;
  }
  out[thread_id()] += own + reduce_block(values, own);
}

/// The reduction waits for the slowest warp.
SHAPE(uneven_warps) {
  __shared__ unsigned values[64];
  unsigned own = thread_id();
  const unsigned steps = own / 32 % 3 == 0 ? trips(n) : 3;
  for (unsigned i = 0; i < steps; ++i) {
    own = mix(own) + __shfl_xor_sync(all_lanes, own, 1 << (i % 5));
  }
  out[thread_id()] += reduce_block(values, own);
}

/// Some threads skip the loop, and wait at the barrier.
SHAPE(skipped_before_barrier) {
  __shared__ unsigned parts[128];
  unsigned sum = 0;
  if (threadIdx.x < blockDim.x - 28) sum = damped_sum(thread_id(), n);
  parts[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (unsigned k = 0; k < blockDim.x; ++k) out[blockIdx.x] += parts[k];
  }
}

/// Only the first thread has a loop.
SHAPE(leader_loop) {
  __shared__ unsigned result;
  if (threadIdx.x == 0) result = damped_sum(blockIdx.x, n);
  __syncthreads();
  atomicAdd(&out[blockIdx.x], result);
}

/// One thread loops and returns, and that releases the others' barrier. In every second block it
/// is the only thread of its warp.
SHAPE(loop_then_return) {
  __shared__ unsigned result;
  if (threadIdx.x == (blockIdx.x % 2 == 0 ? blockDim.x - 1 : 0)) {
    result = damped_sum(blockIdx.x, n);
    __threadfence_block();
    return;
  }
  __syncthreads();
  out[thread_id()] += result;
}

/// Even and odd warps meet, each at a __syncthreads of their own.
SHAPE(different_barriers) {
  __shared__ unsigned values[128];
  const unsigned own = threadIdx.x;
  unsigned x = thread_id();
  if (own / 32 % 2 == 0) {
    for (int round = 0; round < 4; ++round) {
      values[own] = churn(x, trips(n));
      __syncthreads();
      x += values[own + 32];
      __syncthreads();
    }
  } else {
    for (int round = 0; round < 4; ++round) {
      values[own] = damped_sum(x, n / 3);
      __syncthreads();
      x = churn(x ^ values[own - 32], trips(n) / 2);
      __syncthreads();
    }
  }
  out[thread_id()] += x;
}

/// Barriers that count and vote, in a block whose last warp is partial.
SHAPE(counting_barriers) {
  unsigned x = thread_id();
  for (int i = 0; i < n; ++i) {
    x = churn(x, 1 + threadIdx.x % 3);
    x += static_cast<unsigned>(__syncthreads_count(static_cast<int>(x & 1U)));
    if (__syncthreads_and(static_cast<int>(x % 64 != 0)) != 0) x = ~x;
  }
  out[thread_id()] += x;
}

/// Each sweep reads one half of `out` and writes the other.
SHAPE(grid_sync) {
  const auto grid = cooperative_groups::this_grid();
  const unsigned id = thread_id();
  const unsigned all = grid_threads();
  out[id] = id;
  grid.sync();
  for (unsigned sweep = 0; sweep < trips(n); ++sweep) {
    const unsigned read_half = sweep % 2;
    out[(1 - read_half) * all + id] = mix(out[read_half * all + (id + 4099) % all]);
    grid.sync();
  }
}

/// Two grid syncs in each sweep, with a value kept across both, and one after the loop.
SHAPE(relax) {
  const auto grid = cooperative_groups::this_grid();
  const unsigned id = thread_id();
  const unsigned all = grid_threads();
  unsigned* const scratch = out + all;
  unsigned own = scratch[id] = id;
  sync_whole(grid);
  for (unsigned sweep = 0; sweep < trips(n); ++sweep) {
    own = mix(own + scratch[(id + blockDim.x + sweep) % all]);
    sync_whole(grid);
    scratch[id] = own;
    sync_whole(grid);
  }
  sync_whole(grid);
  out[id] += own ^ scratch[all - 1 - id];
}

/// The grid sync waits for the slowest block.
SHAPE(uneven_grid) {
  const unsigned id = thread_id();
  unsigned* const scratch = out + grid_threads();
  const unsigned digest = churn(id, blockIdx.x == 1 ? trips(n) : id % 3);
  scratch[id] = digest;
  cooperative_groups::this_grid().sync();
  out[id] += scratch[blockDim.x] + digest;
}

/// In a kernel that waits, the lanes of a warp meet at two barriers, and at one barrier in
/// different iterations. For blocks of up to 64 threads, of an even size.
SHAPE(lanes_at_different_barriers) {
  __shared__ unsigned values[64];
  const unsigned own = threadIdx.x;
  unsigned x = thread_id();
  for (int round = 0; round < 4; ++round) {
    if (own % 2 == 0) {
      values[own] = x = churn(x, trips(n));
      asm volatile("barrier.sync 0; // even" ::: "memory");
      x += values[own + 1];
    } else {
      values[own] = x = mix(x);
      asm volatile("barrier.sync 0; // odd" ::: "memory");
      x ^= values[own - 1];
    }
    cooperative_groups::this_grid().sync();
    for (unsigned i = 0; i < trips(n) + 3; ++i) {
      x = mix(x);
      if (i != own % 3 + trips(n) / 2) continue;
      values[own] = x;
      asm volatile("barrier.sync 0;" ::: "memory");
      x += values[own ^ 1U];
    }
    cooperative_groups::this_grid().sync();
  }
  out[thread_id()] = x;
}

}  // namespace unedited
