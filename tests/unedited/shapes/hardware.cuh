#pragma once

// Kernels that hold something of the hardware's, which cannot be saved.

#include "common.cuh"

namespace unedited {

__device__ __forceinline__ void start_copy(unsigned* to_shared, const unsigned* from_global) {
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(to_shared));
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to),
               "l"(__cvta_generic_to_global(from_global))
               : "memory");
#else
  *to_shared = *from_global;
#endif
}

__device__ __forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// A copy to shared memory is in flight at all times.
SHAPE(async_copy) {
  __shared__ unsigned stages[2][128];
  unsigned x = thread_id();
  start_copy(&stages[0][threadIdx.x], &in[threadIdx.x]);
  for (unsigned i = 0; i < trips(n); ++i) {
    finish_copies();
    x += stages[i % 2][threadIdx.x];
    start_copy(&stages[1 - i % 2][threadIdx.x], &in[(threadIdx.x + 32 * i) & input_mask]);
    x = churn(x, 16 + in[0] % 2);
  }
  finish_copies();
  out[thread_id()] += x;
}

/// The first of two warps produces, and the second consumes.
SHAPE(named_barriers) {
  __shared__ unsigned mailbox[32];
  unsigned x = thread_id();
  if (threadIdx.x < 32) {
    for (int i = 0; i < n; ++i) {
      x = mix(x);
      if (i > 0) asm volatile("bar.sync 2, 64;" ::: "memory");
      mailbox[threadIdx.x] = x;
      asm volatile("bar.arrive 1, 64;" ::: "memory");
    }
  } else {
    for (int i = 0; i < n; ++i) {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      x = mix(x + mailbox[63 - threadIdx.x]);
      if (i + 1 < n) asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
  out[thread_id()] += x;
}

/// For at most 256 threads.
__device__ unsigned multiprocessor_scratch[256][256];

__device__ __forceinline__ unsigned& scratch_of_multiprocessor() {
  unsigned multiprocessor = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
  return multiprocessor_scratch[multiprocessor % 256][thread_id()];
}

/// A thread that moved to another multiprocessor would lose its sum.
SHAPE(scratch_by_smid) {
  scratch_of_multiprocessor() = 0;
  unsigned x = thread_id();
  for (int i = 0; i < n; ++i) {
    x = churn(x, 32);
    scratch_of_multiprocessor() += x;
  }
  out[thread_id()] += scratch_of_multiprocessor();
}

}  // namespace unedited
