#pragma once

// The jobs that the tests of checkpoints and of sharing both restart. For the GPU and the block
// simulator.

#include <support/kernels.cuh>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace test {

/// Each of a block's two threads adds one to its counter.
inline auto visits_job(unsigned blocks, bool compact) {
  return [=](const backend& on, const chunked::options& options, unsigned* visits) {
    const block_cost cost{30'000};
    return compact
               ? on.launch({blocks, 2}, options, count_visits<chunked::compact_slice>, visits, cost)
               : on.launch({blocks, 2}, options, count_visits<chunked::slice>, visits, cost);
  };
}

/// Each thread adds 1 + 2 + ... + `length` to its block's counter twice: as it goes, and at the
/// end.
template <class Slice>
__global__ void sum_twice(unsigned* sums, unsigned length, Slice slice = {}) {
  slice.enter();
  unsigned* const own = &sums[block_number(slice)];
  unsigned sum = 0;
  slice.loop(
      1U, length + 1,
      [=](unsigned i, unsigned& kept) {
        spend(15'000);
        kept += i;
        atomicAdd(own, i);
      },
      sum);
  atomicAdd(own, sum);
}

/// Runs sum_twice in blocks of three threads.
inline auto sums_job(unsigned blocks, bool compact, unsigned length) {
  return [=](const backend& on, const chunked::options& options, unsigned* sums) {
    return compact
               ? on.launch({blocks, 3}, options, sum_twice<chunked::compact_slice>, sums, length)
               : on.launch({blocks, 3}, options, sum_twice<chunked::slice>, sums, length);
  };
}

/// Fixture files hold this name, so it cannot change.
struct add_index {
  unsigned* values;

  __device__ void operator()(std::uint64_t index) const {
    spend(60'000);
    values[index] += static_cast<unsigned>(index) + 1;
  }
};

inline bool counts_from_one(const std::vector<unsigned>& values) {
  unsigned expected = 0;
  return std::all_of(values.begin(), values.end(), [&](unsigned v) { return v == ++expected; });
}

struct find_index {
  std::uint64_t wanted;

  __device__ void operator()(std::uint64_t index, chunked::loop_break stop) const {
    spend(20'000);
    if (index == wanted) return stop();
  }
};

/// Fixture files hold this name, so it cannot change. Its state has cells of each kind, and threads
/// that have returned.
template <class Slice>
__global__ void fixture_kernel(unsigned* out, int length, float scale, Slice slice = {}) {
  slice.enter();
  if (threadIdx.x % 5 == 0) return;
  std::uint8_t count = 0;
  double sum = 0;
  slice.loop(
      length, 0, -1,
      [=](int i, std::uint8_t& kept_count, double& kept_sum) {
        ++kept_count;
        kept_sum += static_cast<float>(i) * scale;
      },
      count, sum);
  atomicAdd(&out[block_number(slice)], static_cast<unsigned>(sum) + count);
}

}  // namespace test
