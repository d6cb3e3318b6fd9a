#pragma once

// What a thread carries through a loop, in registers and in local memory.

#include <cstdint>

#include "common.cuh"

namespace unedited {

SHAPE(register_array) {
  float ring[9];
  for (unsigned k = 0; k < 9; ++k) ring[k] = static_cast<float>(thread_id() + k);
  unsigned digest = 0;
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < 9; ++k) {
      ring[k] = (ring[(k + 1) % 9] + ring[k]) / 2.01F + static_cast<float>(i);
    }
    digest = digest * 3 + __float_as_uint(ring[0]);
  }
  for (const float value : ring) digest = mix(digest + __float_as_uint(value));
  out[thread_id()] += digest;
}

template <unsigned Bins>
__device__ __forceinline__ unsigned private_histogram(unsigned digest, unsigned steps) {
  unsigned counts[Bins] = {};
  for (unsigned i = 0; i < steps; ++i) digest = mix(digest + (counts[digest % Bins] += i));
  for (const unsigned count : counts) digest = digest * 3 + count;
  return digest;
}

__device__ __noinline__ unsigned histogram_in_helper(unsigned id, unsigned steps) {
  return private_histogram<256>(id, steps);
}

SHAPE(local_array) { out[thread_id()] += histogram_in_helper(thread_id(), trips(n)); }

SHAPE(large_local_array) { out[thread_id()] += private_histogram<2048>(thread_id(), trips(n)); }

/// A dozen variables of odd sizes.
SHAPE(dozen_kept) {
  bool flag = false;
  std::uint8_t small = 1;
  std::uint16_t medium = 2;
  unsigned large = thread_id();
  wide huge = 4;
  float single = 5;
  double twice = 6;
  std::uint8_t odd[3] = {7, 8, 9};
  float4 aligned{10, 11, 12, 13};
  std::uint8_t text[7] = {14};
  unsigned* const pointer = out + thread_id();
  const unsigned fixed = in[15];
  for (unsigned i = 0; i < trips(n); ++i) {
    flag = flag != (large % 4 == 0);
    ++small;
    medium = static_cast<std::uint16_t>(medium * 5 + small);
    large = large * 3 + i;
    huge = huge * 0x9E3779B97F4A7C15ULL + large;
    single = single / 2 + static_cast<float>(i);
    twice += single;
    odd[i % 3] ^= small;
    aligned = {aligned.y, aligned.z, aligned.w, aligned.x + single};
    text[i % 7] ^= small;
    *pointer = mix(*pointer + fixed);
  }
  const auto add = [=](auto... values) {
    ((*pointer = mix(*pointer + static_cast<unsigned>(values))), ...);
  };
  add(flag, small, medium, large, huge, huge >> 32U, __double_as_longlong(twice));
  add(__float_as_uint(single), __float_as_uint(aligned.x), __float_as_uint(aligned.w));
  for (const std::uint8_t byte : odd) add(byte);
  for (const std::uint8_t letter : text) add(letter);
}

/// A block of 1024 threads leaves each 64 registers, and this kernel wants them all.
SHAPE_WITH(__launch_bounds__(1024), register_limit) {
  constexpr unsigned count = 56;
  unsigned values[count];
#pragma unroll
  for (unsigned k = 0; k < count; ++k) values[k] = in[(thread_id() + k) & input_mask];
  for (int i = 0; i < n; ++i) {
#pragma unroll
    for (unsigned k = 0; k < count; ++k)
      values[k] = values[k] * 5 + (values[(k + 9) % count] >> 3U);
  }
  unsigned digest = 0;
#pragma unroll
  for (const unsigned value : values) digest = digest * 3 + value;
  out[thread_id()] += digest;
}

}  // namespace unedited
