#pragma once

#include "pointer_kernels.hpp"

// The functions and variables of pointer_kernels.cu.
namespace unedited {

using wide = unsigned long long;

__device__ __forceinline__ unsigned id() { return blockIdx.x * pointer_threads + threadIdx.x; }
__device__ __forceinline__ unsigned threads() { return gridDim.x * pointer_threads; }

/// It is pointer_rounds, which the compiler is not to know.
__device__ __forceinline__ unsigned rounds(const pointer_task& t) { return t.words / threads(); }

__device__ __forceinline__ unsigned mix(unsigned x) { return (x ^ (x >> 15U)) * 0x2C1B3C6DU + 1; }
__device__ __forceinline__ unsigned fold(wide x) {
  return static_cast<unsigned>(x * 0x9E3779B97F4A7C15ULL >> 32U);
}

__device__ __forceinline__ unsigned churn(unsigned x, unsigned steps) {
  for (unsigned i = 0; i < steps; ++i) x = mix(x);
  return x;
}

constexpr unsigned variable_threads = 256;
__device__ unsigned rows[variable_threads][pointer_rounds];
__constant__ unsigned factors[pointer_rounds] = {3, 5, 7, 11, 13, 17};
__device__ unsigned primes[pointer_rounds + 1] = {19, 23, 29, 31, 37, 41, 43};

struct table_settings {
  unsigned scale;
  const unsigned* table;
};
__constant__ table_settings settings = {47, primes};

struct cursor {
  unsigned* to;
  const unsigned* from;
  unsigned x;
};

__device__ __noinline__ void walk(cursor& own, unsigned steps) {
  for (unsigned i = 0; i < pointer_rounds / 2; ++i) {
    *own.to = own.x = churn(own.x + *own.from, steps);
    own.to += threads();
  }
}

}  // namespace unedited
