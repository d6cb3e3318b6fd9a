#pragma once

#include <chunked/detail/device/primitives.cuh>

// How the threads of a block agree without shared memory, all of which the kernel may own. Any of
// them may have exited.

namespace chunked::detail {

__device__ inline unsigned thread_number() {
  const dim3 index = gpu::thread_index();
  const dim3 size = gpu::block_size();
  return index.x + size.x * (index.y + size.y * index.z);
}

__device__ inline unsigned threads_in_block() {
  const dim3 size = gpu::block_size();
  return size.x * size.y * size.z;
}

__device__ inline bool is_first_thread() {
  const dim3 thread = gpu::thread_index();
  return (thread.x | thread.y | thread.z) == 0;
}

/// The largest of the threads' values, none of which is above `limit`. One barrier for each bit.
__device__ inline unsigned block_max(unsigned value, unsigned limit) {
  unsigned largest = 0;
  CHUNKED_DETAIL_UNROLL(1)
  for (unsigned bit = 1U << (gpu::bit_width(limit | 1) - 1); bit != 0; bit /= 2) {
    if (gpu::vote_any(value >= (largest | bit))) largest |= bit;
  }
  return largest;
}

/// A barrier that returns true in exactly one thread.
__device__ inline bool elect_leader() {
  if (gpu::vote_any(is_first_thread())) return is_first_thread();
  return block_max(thread_number(), threads_in_block()) == thread_number();
}

/// One thread's place among those that share a task.
struct thread_share {
  unsigned rank;
  unsigned threads;
};

}  // namespace chunked::detail
