#pragma once

// Kernels in the manner of real programs.

#include <cooperative_groups.h>

#include "common.cuh"

namespace unedited {

/// One operation in each iteration, whose product can fuse with the next iteration's sum.
SHAPE(tiny_body) {
  const float scale = __uint_as_float(0x3F7FFF00U + in[0] % 64);
  float x = static_cast<float>(thread_id()) * 1e-6F;
  for (int i = 0; i < n; ++i) x = (x + 0.25F) * scale;
  out[thread_id()] = __float_as_uint(x);
}

SHAPE(grid_stride) {
  const wide count = wide{trips(n)} * 1024;
  unsigned sum = 0;
  for (wide i = thread_id(); i < count; i += grid_threads()) {
    sum += in[i & input_mask] * static_cast<unsigned>(i);
  }
  out[thread_id()] = sum;
}

SHAPE(pointer_chase) {
  unsigned place = thread_id();
  unsigned steps = 0;
  while (steps < trips(n) || place % 64 != 0) place += in[place & input_mask] + steps++;
  out[thread_id()] = place;
}

/// Samples, each with a path of random length that searches some objects. Then a warp's sum.
SHAPE(nested_divergent) {
  const unsigned id = block_id() * 64 + threadIdx.y * 8 + threadIdx.x;
  const unsigned objects = 24 + in[1] % 2;
  unsigned seed = mix(id);
  const auto draw = [&] { return to_fraction(seed = mix(seed)); };
  float sum = 0;
  for (int sample = 0; sample < n; ++sample) {
    float weight = 1;
    while (draw() > 0.3F) {
      const float place = draw();
      float nearest = 9;
      for (unsigned k = 0; k < objects; ++k) {
        nearest = fminf(nearest, fabsf(place - to_fraction(in[k])));
      }
      weight *= 1 - nearest;
    }
    sum += weight;
  }
  for (int half = 16; half > 0; half /= 2) sum += __shfl_xor_sync(all_lanes, sum, half);
  out[id] = __float_as_uint(sum) + seed;
}

/// Some threads leave. The others run three loops between barriers, one of them on a work queue.
SHAPE(phases) {
  constexpr unsigned bin_count = 61;
  __shared__ unsigned bins[bin_count];
  __shared__ unsigned next_item;
  if (threadIdx.x < bin_count) bins[threadIdx.x] = 0;
  if (threadIdx.x == 0) next_item = 0;
  __syncthreads();
  if (threadIdx.x % 7 == 0) return;

  unsigned x = churn(thread_id(), trips(n) * (1 + threadIdx.x % 3));
  atomicAdd(&bins[x % bin_count], x);
  __syncthreads();
  x += bins[threadIdx.x % bin_count];
  __syncthreads();

  for (unsigned item = atomicAdd(&next_item, 1); item < 500; item = atomicAdd(&next_item, 1)) {
    atomicAdd(&bins[item % bin_count], churn(item, trips(n) / 4));
  }
  __syncthreads();

  for (unsigned i = 0; i < trips(n); ++i) x = mix(x + bins[i % bin_count]);
  out[thread_id()] += x;
}

/// A loop around a search, a reduction, an update of global memory and a vote.
SHAPE(climber) {
  extern __shared__ unsigned lowest[];
  constexpr unsigned memo_size = 100;
  const unsigned own = threadIdx.x;
  unsigned* const tour = out + (thread_id() - own);
  unsigned memo[memo_size];
  for (unsigned i = 0; i < memo_size; ++i) memo[i] = mix(i + own);
  tour[own] = mix(thread_id());
  __syncthreads();

  unsigned round = 0;
  do {
    unsigned low = ~0U;
    for (unsigned other = own; other < blockDim.x; ++other) {
      low = min(low, mix(tour[other] + memo[(other + round) % memo_size]));
    }
    lowest[own] = low;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
      if (own < half) lowest[own] = min(lowest[own], lowest[own + half]);
      __syncthreads();
    }
    memo[lowest[0] % memo_size] += low;
    tour[own] += lowest[0];
    ++round;
  } while (__syncthreads_or(static_cast<int>(round < trips(n) + own % 3)) != 0);
}

/// Groups of eight lanes shuffle for different lengths of time, and then the whole warp does.
SHAPE(shuffles) {
  const auto tile = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
  unsigned x = thread_id();
  for (unsigned i = 0; i < trips(n) + threadIdx.x / 8 * 5; ++i) {
    x = mix(x + tile.shfl_xor(x, i % 8));
  }
  __syncwarp();
  for (int i = 0; i < n; ++i) x = x * 5 + __shfl_up_sync(all_lanes, x, 1) * 2;
  out[thread_id()] = x;
}

/// A product of matrices, through tiles of 16 by 16.
SHAPE(matrix_tiles) {
  __shared__ float left[16][16];
  __shared__ float right[16][16];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  const unsigned row = blockIdx.y * 16 + y;
  const unsigned column = blockIdx.x * 16 + x;
  const unsigned width = gridDim.x * 16;
  float sum = 0;
  for (unsigned k = 0; k < trips(n); k += 16) {
    left[y][x] = static_cast<float>(in[(row * 80 + k + x) & input_mask] >> 24U);
    right[y][x] = static_cast<float>(in[((k + y) * 48 + column) & input_mask] >> 24U);
    __syncthreads();
    for (unsigned j = 0; j < 16; ++j) sum += left[y][j] * right[j][x];
    __syncthreads();
  }
  out[row * width + column] = __float_as_uint(sum);
}

/// Few threads write, so that a grid of millions of blocks needs only 4096 words.
__device__ __forceinline__ void tally_some(unsigned* out, unsigned value) {
  if (value % 512 == 0 || threadIdx.x == 0) atomicAdd(&out[blockIdx.x % 4096], value);
}

__device__ __forceinline__ void iterate_map(unsigned* out, int rounds) {
  float x = static_cast<float>(blockIdx.x % 4096 * 256 + threadIdx.x) * 0x1p-20F;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 32; ++i) x = fmaf(x, x, -1.9F);
  }
  tally_some(out, __float_as_uint(x));
}

SHAPE(blocks_4us) { iterate_map(out, n); }

SHAPE(blocks_50us) { iterate_map(out, n); }

/// The last hundredth of the blocks cost 200 times as much as the others.
SHAPE(cost_cliff) {
  const bool is_dear = blockIdx.x >= gridDim.x - gridDim.x / 100;
  tally_some(out, churn(thread_id(), trips(n) * (is_dear ? 200 : 1)));
}

SHAPE(no_loop) { tally_some(out, mix(thread_id() + in[thread_id() & input_mask])); }

/// A few blocks, whose threads each run long, with a function that has only an approximation.
SHAPE(closed_kernel) {
  const unsigned id = thread_id();
  if (id >= grid_threads() - 3) return;
  auto x = static_cast<float>(id % 256);
  for (int k = 0; k < n; ++k) x = __sinf(x) * 3.9F + 1;
  out[id] = __float_as_uint(x);
}

}  // namespace unedited
