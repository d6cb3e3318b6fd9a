#pragma once

// The cases of for_each that run on the GPU and in the block simulator.

#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace test {

using namespace std::chrono_literals;

struct count_item {
  unsigned* visits;
  block_cost cost{};

  __device__ void operator()(std::uint64_t index) const {
    spend(index < cost.cliff ? cost.before_ns : cost.after_ns);
    atomicAdd(&visits[index], 1U);
  }
};

struct find_item {
  std::uint64_t wanted;
  unsigned* hits;

  __device__ void operator()(std::uint64_t index, chunked::loop_break stop) const {
    spend(1000);
    if (index != wanted) return;
    atomicAdd(hits, 1U);
    return stop();
  }
};

struct change_self {
  unsigned* out;
  unsigned calls{};

  __device__ void operator()(std::uint64_t&& index) { out[index++] = ++calls; }
};

TEST_CASE("for_each visits each index once however it is sliced") {
  const backend gpu;
  const std::uint64_t count = GENERATE_COPY(1UL, 31UL, 1000UL, 70 * round_of(gpu) + 5);
  buffer<unsigned> visits(count);
  const auto check = [&](const backend& on, const chunked::options& options) {
    const chunked::report report = on.for_each(count, options, count_item{visits.data(), {20'000}});
    CHECK(report.outcome == chunked::outcome::finished);
    if (count > 1000 && options.budget != 1s) CHECK(report.slices > 1);
  };
  check(gpu, quiet(1s));
  check(gpu, quiet(300us));
  check(gpu, stressed());
  gpu.interrupted(quiet(1s), check);
  CHECK(all_equal(visits.to_vector(), 4));
}

TEST_CASE("stop ends a for_each that could never finish") {
  const backend gpu;
  buffer<unsigned> hits(1);
  const std::uint64_t wanted = GENERATE_COPY(0UL, 100 * round_of(gpu));
  const chunked::report report =
      gpu.for_each(UINT64_MAX, quiet(1h), find_item{wanted, hits.data()});
  CHECK(report.outcome == chunked::outcome::stopped_early);
  CHECK(hits.to_vector()[0] == 1);
}

TEST_CASE("what a function changes in itself or its index reaches no other item") {
  const backend gpu;
  buffer<unsigned> out(40 * round_of(gpu));
  CHECK(gpu.for_each(40 * round_of(gpu), quiet(1s), change_self{out.data()}).slices > 0);
  CHECK(all_equal(out.to_vector(), 1));
}

}  // namespace test
