#pragma once

// Kernels for the GPU and for the block simulator.

#ifdef __CUDACC__
#include <support/gpu_backend.cuh>
#else
#include <support/simulated_backend.hpp>
#endif

#include <cstdint>

namespace test {

__device__ inline dim3 block_of(const chunked::slice& /*slice*/) { return blockIdx; }
__device__ inline dim3 grid_of(const chunked::slice& /*slice*/) { return gridDim; }
__device__ inline dim3 block_of(const chunked::compact_slice& slice) { return slice.block_index(); }
__device__ inline dim3 grid_of(const chunked::compact_slice& slice) { return slice.grid_size(); }

template <class Slice>
__device__ std::uint64_t block_number(const Slice& slice) {
  const dim3 index = block_of(slice);
  const dim3 size = grid_of(slice);
  return (std::uint64_t{index.z} * size.y + index.y) * size.x + index.x;
}

/// Blocks take `before_ns` up to block `cliff`, and `after_ns` from there on.
struct block_cost {
  std::uint64_t before_ns{};
  std::uint64_t cliff = UINT64_MAX;
  std::uint64_t after_ns{};
};

/// Each thread adds one to its block's counter.
template <class Slice>
__global__ void count_visits(unsigned* visits, block_cost cost, Slice slice = {}) {
  slice.enter();
  const std::uint64_t block = block_number(slice);
  spend(block < cost.cliff ? cost.before_ns : cost.after_ns);
  __syncthreads();
  atomicAdd(&visits[block], 1U);
}

/// About what the threads of for_each visit in one round.
inline std::uint64_t round_of(const backend& gpu) {
  return std::uint64_t{gpu.multiprocessors()} * (backend::is_simulated ? 33 : 2048);
}

}  // namespace test
