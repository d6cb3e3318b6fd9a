#pragma once

// What a block carries through a loop in shared memory.

#include <cstdint>

#include "common.cuh"

namespace unedited {

/// The first thread is among those that return, and so leaves the tile to others to save.
SHAPE(static_tile) {
  __shared__ std::uint8_t tile[37];
  const unsigned own = threadIdx.x;
  tile[own] = static_cast<std::uint8_t>(thread_id());
  __syncthreads();
  if (own % 4 == 0) return;
  unsigned digest = 0;
  for (unsigned i = 0; i < trips(n); ++i) {
    tile[own] = static_cast<std::uint8_t>(tile[own] * 5U + i);
    digest = mix(digest + tile[i % 2 == 0 ? own : own & ~3U]);
  }
  out[thread_id()] += digest;
}

/// Several threads change one shared and one global counter in the loop.
SHAPE(common_counters) {
  __shared__ unsigned in_block;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  unsigned x = thread_id();
  for (int i = 0; i < n; ++i) {
    x = churn(x, 16);
    atomicAdd(&in_block, x);
    atomicAdd(&out[grid_threads() + blockIdx.x], 1);
  }
  __syncthreads();
  out[thread_id()] += in_block;
}

/// A thread that has no loop of its own to be suspended in writes the tile, and ends.
SHAPE(late_writer) {
  __shared__ unsigned note;
  unsigned x = thread_id();
  if (threadIdx.x + 1 == blockDim.x) {
#pragma unroll
    for (int i = 0; i < 40; ++i) x = mix(x + in[x & input_mask]);
    note = x;
    return;
  }
  x = churn(x, trips(n));
  __syncthreads();
  out[thread_id()] += x + note;
}

/// Changes cells of the tile all over, and sums them up. Each thread has cells of its own, counted
/// from the end. A short run uses only some, so that an interpreter can afford it.
template <class Cell>
__device__ __forceinline__ unsigned stir_tile(Cell* tile, unsigned size, unsigned steps) {
  const unsigned gap = steps < 100 && size > 1000 ? 97 : 1;
  const unsigned cells = size / gap;
  const auto cell = [=](unsigned k) -> Cell& { return tile[size - 1 - k * gap]; };
  for (unsigned k = threadIdx.x; k < cells; k += blockDim.x) {
    cell(k) = static_cast<Cell>(k * 7 + blockIdx.x);
  }
  const unsigned rows = cells / blockDim.x;
  unsigned digest = thread_id();
  for (unsigned i = 0; i < steps; ++i) {
    Cell& changed = cell(threadIdx.x + __umulhi(digest, rows) * blockDim.x);
    digest = mix(digest + changed);
    changed = static_cast<Cell>(digest);
  }
  __syncthreads();
  for (unsigned k = blockDim.x - 1 - threadIdx.x; k < cells; k += blockDim.x) {
    digest = digest * 3 + cell(k);
  }
  return digest;
}

__device__ __forceinline__ unsigned stir_dynamic_tile(unsigned steps) {
  extern __shared__ std::uint8_t dynamic_tile[];
  unsigned bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return stir_tile(dynamic_tile, bytes, steps);
}

/// Static and dynamic shared memory, both of odd sizes.
__device__ __forceinline__ void stir_both_tiles(unsigned* out, unsigned steps) {
  __shared__ std::uint8_t header[5];
  for (unsigned k = threadIdx.x; k < 5; k += blockDim.x) {
    header[k] = static_cast<std::uint8_t>(blockIdx.x + k);
  }
  const unsigned digest = stir_dynamic_tile(steps);
  out[thread_id()] += digest + header[digest % 5];
}

SHAPE(small_tile) { stir_both_tiles(out, trips(n)); }

SHAPE(large_tile) { stir_both_tiles(out, trips(n)); }

/// In far more blocks than are resident.
SHAPE(many_tiles) { stir_both_tiles(out, trips(n)); }

SHAPE(all_static_shared) {
  constexpr unsigned words = 48 * 1024 / 4;
  __shared__ unsigned tile[words];
  out[thread_id()] += stir_tile(tile, words, trips(n));
}

SHAPE(all_dynamic_shared) { out[thread_id()] += stir_dynamic_tile(trips(n)); }

}  // namespace unedited
