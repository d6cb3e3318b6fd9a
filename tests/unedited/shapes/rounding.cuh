#pragma once

// Products that the assembler may fuse with a sum, or not, by what else it sees around them.

#include "common.cuh"

namespace unedited {

SHAPE(product_across_barrier) {
  __shared__ float others[128];
  const float scale = 1 + to_fraction(in[2]);
  unsigned digest = mix(thread_id());
  for (int i = 0; i < n; ++i) {
    const float product = scale * __uint_as_float(0x3F800000U | (digest >> 9U));
    others[threadIdx.x] = product - scale;
    __syncthreads();
    digest = mix(digest + __float_as_uint(product - others[threadIdx.x ^ 1U]));
    __syncthreads();
  }
  out[thread_id()] = digest;
}

/// The same once, after a loop that threads leave at different times.
SHAPE(product_after_loop) {
  __shared__ float others[128];
  const float scale = 1 + to_fraction(in[2]);
  const unsigned bits = churn(thread_id(), trips(n) + threadIdx.x);
  const float product = scale * __uint_as_float(0x3F800000U | (bits >> 9U));
  others[threadIdx.x] = product - scale;
  __syncthreads();
  out[thread_id()] = __float_as_uint(product - others[threadIdx.x ^ 1U]);
}

SHAPE(product_across_shuffle) {
  const float scale = 1 + to_fraction(in[2]);
  unsigned digest = mix(thread_id());
  for (int i = 0; i < n; ++i) {
    const float product = scale * __uint_as_float(0x3F800000U | (digest >> 9U));
    const float other = __shfl_xor_sync(all_lanes, product - scale, 1);
    digest = mix(digest + __float_as_uint(product - other));
  }
  out[thread_id()] = digest;
}

/// Unrolled, each sum fuses with the product of the iteration before. The map is chaotic, so one
/// rounding that differs changes the whole result.
__device__ __forceinline__ float carry_product(float square, int steps) {
  for (int i = 0; i < steps; ++i) {
    const float x = square - 1.9F;
    square = x * x;
  }
  return square;
}

SHAPE(carried_product) {
  out[thread_id()] = __float_as_uint(carry_product(to_fraction(mix(thread_id())), n));
}

SHAPE(carried_product_constant_trips) {
  float square = to_fraction(mix(thread_id()));
  for (int round = 0; round < n; ++round) square = carry_product(square, 20'011);
  out[thread_id()] = __float_as_uint(square);
}

SHAPE(add_then_scale) {
  const float scale = 1.0013F + to_fraction(in[3]) * 1e-4F;
  unsigned digest = thread_id();
  for (int round = 0; round < n; ++round) {
    float x = to_fraction(digest);
    for (int i = 0; i < 3000; ++i) x = (x + 0.37F) * scale;
    digest = mix(digest + __float_as_uint(x));
  }
  out[thread_id()] = digest;
}

/// ptxas unrolls the first loop whole, and fuses its last product into the sum before the second.
SHAPE(product_before_loop) {
  float angle = to_fraction(mix(thread_id()));
  const float factor = to_fraction(in[1]) + 1;
  float product = 0;
  unsigned x = 0;
  for (int j = 0; j < 100; ++j) {
    x ^= __float_as_uint(product);
    angle = __sinf(angle);
    product = angle * factor;
  }
  x += __float_as_uint(product + to_fraction(in[2]));
  for (unsigned i = threadIdx.x % 8; i < trips(n); ++i) x = mix(x);
  out[thread_id()] = x;
}

/// Unrolled, each product but the last is fused into its sum.
SHAPE(last_product_kept) {
  float angle = to_fraction(mix(thread_id()));
  float product = 0;
  float sum = 0;
  unsigned i = threadIdx.x;
  do {
    angle = __sinf(3 * angle + sum);
    product = angle * 1.2345679F;
    sum = product - sum;
    i += 32;
  } while (i < trips(n));
  out[thread_id()] = mix(__float_as_uint(product + to_fraction(in[2]))) + __float_as_uint(sum);
}

/// Only an odd last iteration of the inner loop fuses its product.
SHAPE(geometric_series) {
  const float ratio = 0.99F - to_fraction(in[1]) / 8;
  unsigned digest = thread_id();
  for (int round = 0; round < n; ++round) {
    float term = to_fraction(mix(digest));
    float sum = 0;
    for (int i = static_cast<int>(in[digest % 4] % 8 + 1) % (n + 2); i > 0; --i) {
      term *= ratio;
      sum += term;
    }
    digest = mix(digest + __float_as_uint(sum));
  }
  out[thread_id()] = digest;
}

SHAPE(carried_product_with_shuffle) {
  float square = to_fraction(mix(thread_id()));
  for (int i = 0; i < n; ++i) {
    const float x = __shfl_xor_sync(all_lanes, square - 1.9F, 1);
    square = x * x;
  }
  out[thread_id()] = __float_as_uint(square);
}

/// Most of these angles are large enough for the toolkit's slow way to reduce them.
SHAPE(sines_of_doubles) {
  double x = to_fraction(mix(thread_id()));
  for (int i = 0; i < n; ++i) x = sin(x * 1e12) * 0.5 + cos(x * 1e200 + 0.25) * 0.25;
  out[thread_id()] = __float_as_uint(static_cast<float>(x));
}

}  // namespace unedited
