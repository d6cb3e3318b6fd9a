#pragma once

// Threads that wait for each other through global memory.

#include "common.cuh"

namespace unedited {

/// Each block waits for the sum of the block that took the ticket before it.
SHAPE(look_back) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(&out[0], 1);
  __syncthreads();
  const unsigned x = churn(ticket + threadIdx.x, trips(n) + ticket % 5 * (trips(n) / 9));
  atomicAdd(&out[1 + gridDim.x + ticket], x);
  if (threadIdx.x != 0) return;
  volatile unsigned* const sums = out + 1;
  unsigned before = ticket == 0 ? 1 : 0;
  while (before == 0) before = sums[ticket - 1];
  sums[ticket] = (before + x) | 1U;
}

/// The holder runs a long loop, while lanes of its own warp and of others wait for the lock.
SHAPE(spin_lock) {
  if (threadIdx.x % 16 != 0) return;
  unsigned* const lock = &out[0];
  volatile unsigned* const total = &out[1];
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  const unsigned before = *total;
  // Its length comes from a volatile read, so that the loop stays within the lock.
  const unsigned steps = trips(n) + total[1];
  *total = before + churn(thread_id(), steps);
  __threadfence();
  atomicExch(lock, 0);
}

/// The same without volatile memory, so that nothing seems to count on lanes running in step.
SHAPE(atomic_lock) {
  if (threadIdx.x % 16 != 0) return;
  unsigned* const lock = &out[0];
  unsigned* const total = &out[1];
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  const unsigned before = atomicOr(total, 0);
  atomicExch(total, before + churn(thread_id(), trips(n) + atomicOr(total + 1, 0)));
  __threadfence();
  atomicExch(lock, 0);
}

/// Four threads add to each word, by a compare-and-swap that retries and never waits.
SHAPE(cas_retry) {
  unsigned* const total = &out[thread_id() % (grid_threads() / 4)];
  unsigned x = thread_id();
  for (int i = 0; i < n; ++i) {
    x = mix(x);
    unsigned seen = *total;
    unsigned expected = 0;
    do {
      expected = seen;
      seen = atomicCAS(total, expected, expected + x);
    } while (seen != expected);
  }
}

/// A barrier of the grid in an ordinary launch, whose blocks are few enough to be all resident.
SHAPE(own_grid_barrier) {
  const unsigned id = thread_id();
  const unsigned all = grid_threads();
  unsigned* const arrivals = &out[0];
  volatile unsigned* const values = out + 1;
  unsigned x = id;
  for (unsigned sweep = 0; sweep < trips(n); ++sweep) {
    const unsigned half = sweep % 2 * all;
    values[half + id] = churn(x, 1 + blockIdx.x % 4 * 3);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
      atomicAdd(arrivals, 1);
      while (*static_cast<volatile unsigned*>(arrivals) < (sweep + 1) * gridDim.x) {
      }
      __threadfence();
    }
    __syncthreads();
    x += values[half + (id + blockDim.x) % all];
  }
}

/// The second warp waits for a flag in shared memory, which the first sets after a long loop.
SHAPE(shared_flag) {
  __shared__ volatile unsigned message;
  if (threadIdx.x == 0) message = 0;
  __syncthreads();
  if (threadIdx.x == 0) message = churn(blockIdx.x, trips(n)) | 1U;
  if (threadIdx.x < 32) return;
  while (message == 0) {
  }
  out[thread_id()] += message;
}

}  // namespace unedited
