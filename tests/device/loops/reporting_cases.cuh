#pragma once

// Progress, warnings and early stops of jobs with loops. For the GPU and the block simulator.

#include <device/loops/shape_check.cuh>
#include <support/matchers.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <climits>
#include <cmath>
#include <string>

namespace test {

/// Iterations take `before_ns` up to `cliff`, and `after_ns` from there on.
struct loop_cost {
  int iterations{};
  word before_ns{};
  int cliff = INT_MAX;
  word after_ns{};
  word set_up_ns{};
};

template <class Slice>
__global__ void count_iterations(unsigned* counts, loop_cost cost, Slice given) {
  given.enter();
  spend(cost.set_up_ns);
  unsigned* const own = counts + block_number(given);
  given.loop(0, cost.iterations, [=](int i) {
    spend(i < cost.cliff ? cost.before_ns : cost.after_ns);
    if (threadIdx.x == 0) ++*own;
  });
}

TEMPLATE_TEST_CASE("progress rises smoothly through a job of one wave", "", slice, compact_slice) {
  const backend gpu;
  buffer<unsigned> counts(2);
  observer seen;
  const chunked::report report = gpu.launch({2, 3}, seen.options(2ms), count_iterations<TestType>,
                                            counts.data(), loop_cost{2000, 20'000});
  REQUIRE(seen.updates.size() == report.slices);
  double fraction = 0;
  for (const chunked::progress& update : seen.updates) {
    CHECK(update.fraction > fraction);
    // Even a slice that used all of its budget could do only a twentieth of the job.
    CHECK(update.fraction - fraction < 0.06);
    fraction = update.fraction;
  }
  CHECK(fraction == 1);
  CHECK(seen.updates.back().remaining == 0s);
}

template <class Slice>
__global__ void repeat_times(int times, Slice given) {
  given.enter();
  given.repeat(
      [](int& left, loop_break stop) {
        spend(20'000);
        if (--left == 0) return stop();
      },
      times);
}

TEST_CASE("progress stays at 0 in a repeat loop and the time left is unknown") {
  const backend gpu;
  observer seen;
  gpu.launch({1, 1}, seen.options(1ms), repeat_times<slice>, 200);
  REQUIRE(seen.updates.size() > 2);
  CHECK(seen.updates[1].fraction == 0);
  CHECK(std::isinf(seen.updates[1].remaining.count()));
  CHECK(seen.updates.back().fraction == 1);
}

/// Threads from `silent` on say nothing, and the others are the later the higher their number.
template <class Pace>
__global__ void repeat_and_tell(unsigned* counts, unsigned silent, slice given) {
  given.enter();
  const unsigned quota = threadIdx.x == 0 ? 500 : 1000;
  unsigned done = 0;
  Pace::of(given).repeat(
      [=](unsigned& count, loop_break stop) {
        spend(20'000);
        if (++count == quota) return stop();
        if (threadIdx.x >= silent) return;
        stop.set_progress(static_cast<float>(count) / static_cast<float>(quota));
      },
      done);
  counts[threadIdx.x] = done;
}

TEMPLATE_TEST_CASE("a repeat loop that says how far it is has steady progress", "", by_block,
                   by_warp) {
  const backend gpu;
  buffer<unsigned> counts(3);
  observer seen;
  gpu.launch({1, 3}, seen.options(2ms), repeat_and_tell<TestType>, counts.data(), GENERATE(2U, 3U));
  CHECK(counts.to_vector() == std::vector<unsigned>{500, 1000, 1000});
  check_rises_to_one(seen.updates);
  CHECK(seen.half_way().fraction < 0.62);
  CHECK(std::isfinite(seen.half_way().remaining.count()));
}

template <class Slice>
__global__ void tell_nonsense(unsigned* count, float fraction, Slice given) {
  given.enter();
  given.repeat([=](loop_break stop) {
    spend(20'000);
    stop.set_progress(fraction);
    if (++*count == 200) return stop();
  });
}

TEST_CASE("no value of set_progress ends a loop or takes the fraction out of its range") {
  const backend gpu;
  buffer<unsigned> count(1);
  observer seen;
  const float fraction = GENERATE(-1.0F, 0.0F, 1.0F, 1e30F, std::nanf(""));
  gpu.launch({1, 1}, seen.options(1ms), tell_nonsense<slice>, count.data(), fraction);
  CHECK(count.to_vector()[0] == 200);
  CHECK(seen.updates.front().fraction < 1);
  CHECK((seen.updates.front().fraction > 0.99) == (fraction >= 1));
}

TEMPLATE_TEST_CASE("an iteration longer than the budget names a budget that would do", "", slice,
                   compact_slice) {
  const backend gpu;
  const auto warnings_at = [&](chunked::duration budget) {
    buffer<unsigned> counts(2);
    observer seen;
    gpu.launch({2, 2}, seen.options(budget), count_iterations<TestType>, counts.data(),
               loop_cost{6, 20'000'000});
    CHECK(all_equal(counts.to_vector(), 6));
    return seen;
  };
  const std::string advice = warnings_at(16ms).said(chunked::warning_cause::long_iteration);
  const std::string lead = "use a budget of ";
  REQUIRE_THAT(advice, ContainsSubstring("one iteration") && ContainsSubstring(lead));
  const int named = std::stoi(advice.substr(advice.find(lead) + lead.size()));
  CHECK(named >= 40);
  if (backend::is_simulated) {
    CHECK(named <= 41);
    CHECK(warnings_at(named * 1ms).warnings.empty());
  }
}

TEST_CASE("costly code before the loop draws a warning that names resumed") {
  const backend gpu;
  buffer<unsigned> counts(1);
  observer seen;
  gpu.launch({1, 1}, seen.options(10ms), count_iterations<slice>, counts.data(),
             loop_cost{200, 100'000, INT_MAX, 0, 5'000'000});
  CHECK(counts.to_vector()[0] == 200);
  CHECK_THAT(seen.said(chunked::warning_cause::slow_resume), ContainsSubstring("resumed()"));
}

TEMPLATE_TEST_CASE("loops finish at a budget of a nanosecond", "", slice, compact_slice) {
  const backend gpu;
  buffer<unsigned> counts(20);
  gpu.launch({20, 2}, quiet(1ns), count_iterations<TestType>, counts.data(), loop_cost{100, 2000});
  CHECK(all_equal(counts.to_vector(), 100));
}

/// Nothing but stop_early() ends these loops. After the hit, blocks that resume return at once.
template <class Slice, class Pace>
__global__ void search_for_ever(unsigned* hit, Slice given) {
  given.enter();
  if (*hit != 0) return;
  const bool is_lucky = block_number(given) == 1 && threadIdx.x == 33;
  unsigned tries = 0;
  Pace::of(given).repeat(
      [=](unsigned& count, loop_break /*stop*/) {
        spend(10'000);
        if (++count == 300 && is_lucky) {
          *hit = count;
          given.stop_early();
        }
      },
      tries);
}

struct by_grid {
  template <class Slice>
  __device__ static auto of(const Slice& given) {
    return given.per_grid();
  }
};

TEMPLATE_TEST_CASE("stop_early ends endless loops at every pacing", "[cooperative]", by_block,
                   by_warp, by_grid) {
  const backend gpu;
  const chunked::duration budget = GENERATE(chunked::duration{1ms}, 1h);
  const launch_size size{2, 34, 0, 0, std::is_same_v<TestType, by_grid>};
  buffer<unsigned> hit(1);
  const chunked::report report =
      gpu.launch(size, quiet(budget), search_for_ever<compact_slice, TestType>, hit.data());
  CHECK(report.outcome == chunked::outcome::stopped_early);
  CHECK(hit.to_vector()[0] == 300);
}

/// Block 0 has its hit while block 1 resumes, and only some of that block's threads see it.
template <class Slice>
__global__ void leave_on_hit(unsigned leaving, Slice given) {
  given.enter();
  if (given.resumed() && block_number(given) == 1 && threadIdx.x < leaving) return;
  given.loop(0, 1000, [=](int i) {
    spend(100'000);
    if (i == 2) given.stop_early();
  });
}

TEMPLATE_TEST_CASE("threads may leave out the loop in the slice that stops early", "", slice,
                   compact_slice) {
  const backend gpu;
  const unsigned leaving = GENERATE(1U, 3U);
  observer seen;
  chunked::options options = seen.options(10s);
  options.stress = true;
  const chunked::report report = gpu.launch({2, 3}, options, leave_on_hit<TestType>, leaving);
  CHECK(report.outcome == chunked::outcome::stopped_early);
  CHECK(report.slices >= 3);
  CHECK(seen.updates.back().fraction < 0.51);
}

template <class Slice>
__global__ void stop_before_sync(unsigned* arrived, Slice given) {
  if (blockIdx.x != 0) spend(1'000'000);
  given.enter();
  given.stop_early();
  grid_sync();
  atomicAdd(arrived, 1U);
}

TEST_CASE("all blocks of a cooperative launch enter however late", "[cooperative]") {
  const backend gpu;
  buffer<unsigned> arrived(1);
  gpu.launch(cooperative(2, 1), quiet(1ns), stop_before_sync<slice>, arrived.data());
  CHECK(arrived.to_vector()[0] == 2);
}

}  // namespace test
