#pragma once

// Variables of the module. Each kernel sets what it changes, so that every launch is alike.

#include "common.cuh"

namespace unedited {

/// The most threads that these kernels may have.
constexpr unsigned slot_count = 4096;

/// Passes a value through a slot of memory, so that a resumed thread must find it there.
__device__ __forceinline__ unsigned churn_through(unsigned* slots, const unsigned* table, int n) {
  slots[thread_id()] = thread_id();
  unsigned digest = 0;
  for (int i = 0; i < n; ++i) {
    digest = churn(digest + table[digest % 4], 16);
    digest += atomicAdd(&slots[thread_id()], digest);
  }
  return digest + slots[thread_id()];
}

__device__ unsigned device_slots[slot_count];
__device__ unsigned device_table[4] = {11, 13, 17, 19};
__device__ const unsigned* device_table_address = device_table;

/// One variable's initial value is the address of another.
SHAPE(device_variable) { out[thread_id()] += churn_through(device_slots, device_table_address, n); }

__constant__ unsigned constant_table[8] = {23, 29, 31, 37, 41, 43, 47, 53};
__constant__ float constant_scale = 1.5F;

SHAPE(constant_variable) {
  unsigned x = thread_id();
  for (unsigned i = 0; i < trips(n); ++i) x = mix(x + constant_table[i % 8]);
  out[thread_id()] += x + __float_as_uint(constant_scale * to_fraction(x));
}

#if defined(__clang__) && defined(__CUDA__)
// clang has no managed variables for CUDA.
__device__ unsigned managed_slots[slot_count];
#else
__managed__ unsigned managed_slots[slot_count];
#endif

SHAPE(managed_variable) { out[thread_id()] += churn_through(managed_slots, in, n); }

SHAPE(static_variable) {
  static unsigned slots[slot_count];
  static const unsigned table[4] = {59, 61, 67, 71};
  out[thread_id()] += churn_through(slots, table, n);
}

}  // namespace unedited
