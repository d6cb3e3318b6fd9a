#pragma once

// What all shapes use.

#include <cooperative_groups.h>

#include "../shape_kernels.hpp"

namespace unedited {

/// A link in the list that find_kernel searches.
struct listed_kernel {
  listed_kernel(const char* its_name, shape_kernel address) noexcept
      : name(its_name), kernel(address) {
    last = this;
  }

  static inline const listed_kernel* last = nullptr;
  const char* name;
  shape_kernel kernel;
  const listed_kernel* before = last;
};

using wide = unsigned long long;

constexpr unsigned all_lanes = 0xFFFFFFFFU;

/// Brings any index within `in`.
constexpr unsigned input_mask = 4095;

__device__ __forceinline__ unsigned trips(int n) { return static_cast<unsigned>(n); }

__device__ __forceinline__ unsigned block_id() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

/// The thread's number in a grid and blocks of one dimension.
__device__ __forceinline__ unsigned thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __forceinline__ unsigned grid_threads() { return gridDim.x * blockDim.x; }

/// A permutation, so that a step that is lost or repeated always shows in the result.
__device__ __forceinline__ unsigned mix(unsigned x) {
  x = (x ^ (x >> 16U)) * 0x7FEB352DU + 1;
  x = (x ^ (x >> 15U)) * 0x846CA68BU;
  return x ^ (x >> 16U);
}

__device__ __forceinline__ unsigned churn(unsigned x, unsigned steps) {
  for (unsigned i = 0; i < steps; ++i) x = mix(x);
  return x;
}

/// At least 0 and less than 1.
__device__ __forceinline__ float to_fraction(unsigned bits) {
  return static_cast<float>(bits >> 8U) * 0x1p-24F;
}

/// With -G of nvcc 13.0, a plain launch on Hopper may be wrong or hang if this is only grid.sync().
__device__ __forceinline__ void sync_whole(const cooperative_groups::grid_group& grid) {
  grid.sync();
#ifdef __CUDACC_DEBUG__
  __syncthreads();
#endif
}

/// A counted loop that carries a float and an integer.
__device__ __forceinline__ unsigned damped_sum(unsigned id, int length) {
  auto value = static_cast<float>(id);
  unsigned digest = 0;
  for (int i = 0; i < length; ++i) {
    value = value * 0.999F + static_cast<float>(i);
    digest = mix(digest + __float_as_uint(value));
  }
  return digest;
}

}  // namespace unedited

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are attributes and names

/// The head of a kernel, whose address find_kernel then knows.
#define SHAPE_WITH(attributes, name)                                                             \
  extern "C" __global__ void attributes name(unsigned* out, const unsigned* in, int n);          \
  const listed_kernel listed_##name(#name, name);                                                \
  extern "C" __global__ void attributes name(unsigned* out, [[maybe_unused]] const unsigned* in, \
                                             [[maybe_unused]] int n)

#define SHAPE(name) SHAPE_WITH(, name)

// NOLINTEND(bugprone-macro-parentheses)
