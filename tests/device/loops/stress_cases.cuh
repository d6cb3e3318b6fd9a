#pragma once

// Mistakes that only stress shows in a short job. For the GPU and the block simulator.

#include <device/loops/shape_check.cuh>
#include <support/matchers.hpp>
#include <support/scoped_variable.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <vector>

namespace test {

/// Checks that a kernel sets every block's counter to `right` in a short job, but not under stress.
template <class Slice>
void check_stress_exposes(void (*kernel)(unsigned*, Slice), unsigned right) {
  const backend gpu;
  const unsigned blocks = GENERATE(2U, 9U);
  const auto is_right = [&](const chunked::options& options) {
    buffer<unsigned> out(blocks);
    gpu.launch({blocks, 1}, options, kernel, out.data());
    return all_equal(out.to_vector(), right);
  };
  CHECK(is_right(quiet(10s)));
  CHECK(!is_right(stressed()));
  const scoped_variable variable("CHUNKED_STRESS", "1");
  CHECK(!is_right(quiet(10s)));
}

/// Only the last block forgets the guard.
template <class Slice>
__global__ void unguarded_write(unsigned* out, Slice given) {
  given.enter();
  unsigned* const own = out + block_number(given);
  if (!given.resumed() || block_number(given) + 1 == grid_of(given).x) *own = 10;
  given.loop(0, 2, [=](int /*i*/) { ++*own; });
}

TEMPLATE_TEST_CASE("stress exposes an unguarded write before the loop", "", slice, compact_slice) {
  check_stress_exposes(unguarded_write<TestType>, 12);
}

template <class Slice>
__global__ void forgotten_local(unsigned* out, Slice given) {
  given.enter();
  unsigned sum = 0;
  given.loop(1U, 5U, [&](unsigned i) { sum += i; });
  out[block_number(given)] = sum;
}

TEMPLATE_TEST_CASE("stress exposes a local captured by reference", "", slice, compact_slice) {
  check_stress_exposes(forgotten_local<TestType>, 10);
}

template <class Slice>
__global__ void raw_block_index(unsigned* out, Slice given) {
  given.enter();
  atomicAdd(&out[blockIdx.x], 1U);
}

TEST_CASE("stress exposes a raw blockIdx under compact_slice") {
  check_stress_exposes(raw_block_index<compact_slice>, 1);
}

/// Writes the iterations at which each block resumed.
template <class Slice>
__global__ void trace_resumes(word* out, int length, Slice given) {
  given.enter();
  const bool resumed = given.resumed();
  bool first = true;
  word* const own = out + block_number(given);
  given.loop(0, length, [&](int i) {
    if (resumed && first) mix(*own, i);
    first = false;
  });
}

TEMPLATE_TEST_CASE("stress suspends every block of a wave and the same way each time", "", slice,
                   compact_slice) {
  const backend gpu;
  const auto trace = [&] {
    buffer<word> out(gpu.multiprocessors());
    gpu.launch({gpu.multiprocessors(), 1}, stressed(), trace_resumes<TestType>, out.data(), 30);
    return out.to_vector();
  };
  const std::vector<word> first = trace();
  CHECK(std::count(first.begin(), first.end(), 0) == 0);
  CHECK(trace() == first);
}

TEMPLATE_TEST_CASE("stress ends after a bounded number of slices", "[many_blocks]", slice,
                   compact_slice) {
  const backend gpu;
  const unsigned blocks = gpu.wave() * 40;
  buffer<unsigned> visits(blocks);
  const chunked::report report =
      gpu.launch({blocks, 1}, stressed(), count_visits<TestType>, visits.data(), block_cost{});
  CHECK(all_equal(visits.to_vector(), 1));
  CHECK(report.slices > 40);
  CHECK(report.slices <= 44);
}

}  // namespace test
