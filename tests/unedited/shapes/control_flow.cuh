#pragma once

// Which threads reach a loop, and how often they go round it.

#include <climits>
#include <cstdint>

#include "common.cuh"

namespace unedited {

SHAPE(every_thread) { out[thread_id()] += damped_sum(thread_id(), n); }

SHAPE(one_thread_in_a_block) { out[thread_id()] += damped_sum(thread_id(), n); }

/// Every index and size is read both before the loop and after it.
SHAPE(three_dimensions) {
  const unsigned in_block = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned id = block_id() * blockDim.x * blockDim.y * blockDim.z + in_block;
  unsigned digest = damped_sum(id, n);
  digest = mix(mix(mix(digest + blockIdx.x) + blockIdx.y) + blockIdx.z);
  out[id] += mix(mix(mix(digest + gridDim.x) + gridDim.y) + gridDim.z);
}

/// Far more blocks than are resident. They differ in length, so they do not end together.
SHAPE(uneven_blocks) {
  out[thread_id()] += damped_sum(thread_id(), n / 8 * static_cast<int>(4 + blockIdx.x % 5));
}

/// Threads, warps and blocks return before the loop.
SHAPE(return_first) {
  const unsigned kind = blockIdx.x % 3;
  if (kind == 1 || threadIdx.x % 3 == 0 || (kind == 2 && threadIdx.x < 67)) return;
  out[thread_id()] += damped_sum(thread_id(), n);
}

/// More blocks crowd in where warps have returned.
SHAPE(last_thread_only) {
  if (threadIdx.x + 1 != blockDim.x) return;
  out[thread_id()] += damped_sum(thread_id(), n);
}

SHAPE(inside_if) {
  const unsigned id = thread_id();
  if (id % 120 > 0 && id % 120 < 77) out[id] += damped_sum(id, n);
}

/// The lanes of a warp run different loops.
SHAPE(either_loop) {
  const unsigned id = thread_id();
  if (id % 2 == 0) {
    out[id] += damped_sum(id, n);
  } else {
    for (unsigned i = 0; i < trips(n) / 2; ++i) out[id] = mix(out[id] + i);
  }
}

/// The bounds differ from thread to thread.
SHAPE(continue_and_break) {
  const unsigned id = thread_id();
  const wide count = wide{grid_threads()} * trips(n) * (id % 5) / 4;
  unsigned digest = 1;
  for (wide i = id; i < count; i += grid_threads()) {
    if (static_cast<unsigned>(i) % 3 == 0) continue;
    if (id % 7 == 0 && i > count / 2) break;
    digest = mix(digest + static_cast<unsigned>(i));
  }
  out[id] += digest;
}

/// Bounds that mix types, count down or are empty.
SHAPE(mixed_bounds) {
  unsigned digest = 1;
  const auto add = [&](auto i) { digest = mix(digest + static_cast<unsigned>(i)); };
  switch (blockIdx.x % 5) {
    case 0:
      for (long long i = -n / 2; i < trips(n) / 2; ++i) add(i);
      break;
    case 1:
      for (int i = n - 1; i > -1; --i) add(i);
      break;
    case 2:
      for (long long i = trips(n); i >= -n; i -= 2) add(i);
      break;
    case 3:
      for (unsigned i = trips(n); i-- > threadIdx.x;) add(i);
      break;
    default:
      for (auto i = static_cast<int>(threadIdx.x); i < -n; ++i) add(i);
  }
  out[thread_id()] += digest;
}

/// In each, a step more than the loop takes would overflow the index. One index does wrap round.
SHAPE(bounds_at_limits) {
  unsigned digest = 1;
  const auto add = [&](auto i) { digest = mix(digest + static_cast<unsigned>(i)); };
  const auto int_step = static_cast<int>(UINT_MAX / trips(n));
  const wide wide_step = ULLONG_MAX / trips(n);
  switch (blockIdx.x % 7) {
    case 0:
      for (int i = INT_MAX - 7 * n; i < INT_MAX; i += 7) add(i);
      break;
    case 1:
      for (int i = INT_MAX; i > INT_MIN + int_step; i -= int_step) add(i);
      break;
    case 2:
      for (wide i = 3; i < ULLONG_MAX - wide_step; i += wide_step) add(i);
      break;
    case 3:
      for (unsigned i = 0U - trips(n) / 2; i != trips(n) / 2; ++i) add(i);
      break;
    case 4:
      for (unsigned i = UINT_MAX - trips(n); i <= UINT_MAX - 1; ++i) add(i);
      break;
    case 5:
      for (int i = INT_MIN; i < INT_MAX - int_step; i += int_step) add(i);
      break;
    default:
      for (int round = 0; round <= n / 50; ++round) {
        for (auto i = static_cast<std::uint8_t>(threadIdx.x % 5); i < 251; i += 5) add(i);
      }
  }
  out[thread_id()] += digest;
}

/// A while loop, in which thread 5 is the last by far.
SHAPE(until_small) {
  const unsigned id = thread_id();
  unsigned steps = id == 5 ? trips(n) : id * 97 % (trips(n) / 4);
  double x = 1 + id;
  unsigned digest = 0;
  while (steps-- != 0) {
    x = (x + 2 / x) / 2 + steps;
    digest = digest * 3 + static_cast<unsigned>(__double_as_longlong(x));
  }
  out[id] += digest + steps;
}

/// A write before the loop, and a body that changes the memory from which the bounds came.
SHAPE(write_first) {
  const unsigned id = thread_id();
  unsigned* const progress = &out[grid_threads() + id];
  out[id] = mix(out[id] + id);
  const unsigned done = *progress;
  for (unsigned i = done * 3; i < trips(n) - done; i += 1 + done % 3) {
    ++*progress;
    out[id] = mix(out[id] + i);
  }
}

/// Iterations become a hundred times dearer.
SHAPE(dearer_later) {
  unsigned digest = thread_id();
  for (int i = 0; i < n; ++i) digest = churn(digest + trips(i), i < n / 2 ? 1 : 100);
  out[thread_id()] += digest;
}

/// The outer loop has one iteration. The inner one has a step of 0, and ends only by giving up
/// after `n` iterations. With a negative `n` it is endless.
SHAPE(stuck_inner_loop) {
  const unsigned step = out[thread_id()];
  const unsigned wear = n < 0 ? 0 : 1;
  unsigned patience = trips(n);
  unsigned digest = thread_id();
  for (unsigned round = 0; round <= step; ++round) {
    for (unsigned j = 0; j < 10 && patience != 0; j += step, patience -= wear)
      digest = mix(digest + j);
  }
  out[thread_id()] = digest;
}

}  // namespace unedited
