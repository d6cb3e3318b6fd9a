#pragma once

// Kernels that use the toolkit's device libraries.

#include <curand_kernel.h>
#include <mma.h>

#include <cub/block/block_radix_sort.cuh>

#include "common.cuh"

namespace unedited {

SHAPE(cub_sort) {
  using block_sort = cub::BlockRadixSort<unsigned, 128, 4>;
  __shared__ block_sort::TempStorage storage;
  unsigned keys[4];
  for (unsigned k = 0; k < 4; ++k) keys[k] = mix(thread_id() * 4 + k);
  for (int i = 0; i < n; ++i) {
    block_sort(storage).Sort(keys);
    __syncthreads();
    for (unsigned& key : keys) key = mix(key + threadIdx.x);
  }
  out[thread_id()] = keys[0] ^ keys[3];
}

SHAPE(random_walk) {
  curandState generator;
  curand_init(7, thread_id(), 0, &generator);
  float position = 0;
  for (int i = 0; i < n; ++i) position += curand_normal(&generator);
  out[thread_id()] += mix(__float_as_uint(position)) + curand(&generator);
}

/// Each warp keeps an accumulator of the tensor cores through its loop.
SHAPE(tensor_cores) {
  namespace wmma = nvcuda::wmma;
  constexpr unsigned tile_size = 256;
  __shared__ __align__(32) __half tiles[4 * tile_size];
  for (unsigned k = threadIdx.x; k < 4 * tile_size; k += blockDim.x) {
    tiles[k] = __float2half(to_fraction(in[(k + blockIdx.x) & input_mask]) - 0.5F);
  }
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.0F);
  wmma::load_matrix_sync(left, tiles, 16);
  for (unsigned i = 0; i < trips(n); ++i) {
    const unsigned first = i % 4 * tile_size;
    wmma::load_matrix_sync(right, &tiles[first], 16);
    wmma::mma_sync(sum, left, right, sum);
  }
  unsigned digest = 0;
  for (const float element : sum.x) digest = mix(digest + __float_as_uint(element));
  out[thread_id()] += digest;
}

}  // namespace unedited
