#pragma once

// Loops in and around functions that are not inlined.

#include <cstdio>
#include <cstdlib>

#include "common.cuh"

namespace unedited {

#ifdef __CUDACC_RDC__
// second_file.cu has these.
extern __device__ unsigned other_file_table[4];
__device__ unsigned churn_in_other_file(unsigned x, unsigned steps);
#else
__device__ unsigned other_file_table[4] = {2, 3, 5, 7};
__device__ __noinline__ unsigned churn_in_other_file(unsigned x, unsigned steps) {
  return churn(x + other_file_table[blockIdx.x % 4], steps);
}
#endif

/// Under -rdc=true, its callee and its variable are in another file.
SHAPE(other_file) {
  const unsigned x = churn_in_other_file(thread_id(), trips(n));
  out[thread_id()] += x + other_file_table[x % 4];
}

__device__ __noinline__ unsigned sum_in_helper(unsigned id, int length) {
  return damped_sum(id, id % 4 == 3 ? 0 : length);
}

SHAPE(update_after_helper) {
  const unsigned id = thread_id();
  if (id % 66 < 50) out[id] = mix(out[id] + sum_in_helper(id, n));
}

__device__ __noinline__ unsigned exchange_in_helper(unsigned* values, unsigned x, unsigned steps) {
  for (unsigned i = 0; i < steps; ++i) {
    values[threadIdx.x] = mix(x);
    __syncthreads();
    x += values[(threadIdx.x + i + 1) % 64];
    __syncthreads();
  }
  return x;
}

/// One helper with barriers, called from two places.
SHAPE(barriers_in_helper) {
  __shared__ unsigned values[64];
  unsigned x = exchange_in_helper(values, thread_id(), trips(n));
  x = churn(x, trips(n) * (threadIdx.x % 2));
  out[thread_id()] += exchange_in_helper(values, x, trips(n) / 2);
}

__device__ __noinline__ unsigned place_in_grid() {
  return block_id() * 1000 + gridDim.x + gridDim.y;
}

__device__ __noinline__ unsigned mix_with_place(unsigned x) { return mix(x + place_in_grid()); }

/// Only callees read the block's index, and they have no loop.
SHAPE(block_index_in_helper) {
  unsigned x = threadIdx.x;
  for (int i = 0; i < n; ++i) x = mix_with_place(x);
  out[place_in_grid() / 1000 * blockDim.x + threadIdx.x] += x;
}

struct particle {
  double place;
  unsigned seeds[5];
  unsigned char bounces;
};

__device__ __noinline__ particle advance(particle moved, unsigned& collisions, unsigned steps) {
  for (unsigned i = 0; i < steps; ++i) {
    unsigned& seed = moved.seeds[i % 5];
    seed = mix(seed + moved.bounces++);
    moved.place += to_fraction(seed);
    collisions += seed % 2;
  }
  return moved;
}

/// A struct passes by value both ways, and a reference leads to the caller's local variable.
SHAPE(struct_in_helper) {
  particle moved{0.5, {thread_id(), 1, 2, 3, 4}, 0};
  unsigned collisions = 0;
#pragma unroll 1
  for (int leg = 0; leg < 3; ++leg) moved = advance(moved, collisions, trips(n));
  unsigned digest = collisions + static_cast<unsigned>(__double_as_longlong(moved.place));
  for (const unsigned seed : moved.seeds) digest = mix(digest + seed);
  out[thread_id()] += digest + moved.bounces;
}

__device__ __noinline__ void exit_if(bool is_done, unsigned* result, unsigned x) {
  if (!is_done) return;
  *result += x;
  asm volatile("exit;" ::: "memory");
}

/// Warps end in a callee, one after another. The last one still needs the block's shared memory.
SHAPE(exit_in_callee) {
  __shared__ unsigned notes[128];
  notes[threadIdx.x] = mix(thread_id());
  __syncthreads();
  unsigned x = thread_id();
  for (unsigned round = 0; round < 4; ++round) {
    x = churn(x + notes[(threadIdx.x + round) % blockDim.x], trips(n));
    exit_if(threadIdx.x / 32 == round && round < 3, &out[thread_id()], x);
  }
  out[thread_id()] += ~x;
}

__device__ __noinline__ unsigned walk_tree(unsigned x, unsigned depth, unsigned steps) {
  if (depth == 0) return churn(x, steps);
  const unsigned left = walk_tree(x, depth - 1, steps);
  return mix(left) + walk_tree(left + depth, depth - 1, steps) * 3;
}

SHAPE(recursion) { out[thread_id()] += walk_tree(thread_id(), 3 + blockIdx.x % 2, trips(n)); }

/// Its format prints nothing for a zero.
SHAPE(calls_printf) {
  unsigned x = thread_id();
  for (int round = 0; round < 4; ++round) {
    x = churn(x, trips(n));
    if (thread_id() % 100 == 0) x += static_cast<unsigned>(printf("%.0u", out[thread_id()]));
  }
  out[thread_id()] = x;
}

/// The memory is held through the loop.
SHAPE(calls_malloc) {
  constexpr unsigned words = 8;
  auto* const cells = static_cast<unsigned*>(malloc(words * sizeof(unsigned)));
  if (cells == nullptr) return;
  for (unsigned k = 0; k < words; ++k) cells[k] = k;
  unsigned x = thread_id();
  for (unsigned i = 0; i < trips(n); ++i) x = churn(cells[i % words] += x, 16);
  free(cells);
  out[thread_id()] += x;
}

}  // namespace unedited
