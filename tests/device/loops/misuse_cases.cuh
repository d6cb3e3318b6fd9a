#pragma once

// Mistakes that a job reports. For the GPU and the block simulator.

#include <device/loops/shape_check.cuh>
#include <support/matchers.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cstdint>
#include <string>

namespace test {

template <class Loops>
__device__ __attribute__((noinline)) void idle_loop(Loops loops, int length = 100) {
  loops.loop(0, length, [](int /*i*/) { spend(20'000); });
}

enum class slip {
  in_sequence,
  nested,
  nested_in_one_thread,
  second_after_resume,
  zero_stride,
  wide_range,
  mixed_pacing,
  no_enter,
  no_enter_on_resume,
  fewer_threads,
  more_threads,
  swapped_threads,
  no_threads,
  other_loop,
  per_grid,
};

/// Whether this thread returns before the loop, in this slice.
__device__ inline bool stays_away(slip what, bool resumed) {
  // clang-format off
  switch (what) {
    case slip::fewer_threads:   return resumed && threadIdx.x == 2;
    case slip::more_threads:    return !resumed && threadIdx.x == 2;
    case slip::swapped_threads: return threadIdx.x == (resumed ? 1U : 2U);
    case slip::no_threads:      return resumed;
    default:                    return false;
  }
  // clang-format on
}

/// Only the job's last block makes the mistake.
template <class Slice>
__global__ void make_slip(slip what, Slice given) {
  const bool is_last = block_number(given) + 1 == grid_of(given).x;
  const bool again = given.resumed();
  if (is_last && what == slip::no_enter_on_resume && again) return;
  if (!is_last || what != slip::no_enter) given.enter();
  if (!is_last) return idle_loop(given);
  if (stays_away(what, again)) return;

  const unsigned thread = threadIdx.x;
  int kept = 0;
  switch (what) {
    case slip::in_sequence:
      idle_loop(given, 0);
      break;
    case slip::nested:
      return given.loop(0, 9, [=](int /*i*/) { idle_loop(given); });
    case slip::nested_in_one_thread:
      return given.loop(0, 90, [=](int i) {
        spend(20'000);
        if (i == 60 && thread == 33) idle_loop(given);
      });
    case slip::second_after_resume:
      idle_loop(given);
      break;
    case slip::zero_stride:
      return given.loop(0, 9, thread, [](int /*i*/) {});
    case slip::wide_range:
      return given.loop(-1, ~word{0}, [](long long /*i*/) {});
    case slip::mixed_pacing:
      if (thread >= 32) return idle_loop(given.per_warp());
      break;
    case slip::other_loop:
      if (again) return given.loop(0, 9, [](int /*i*/, int& /*kept*/) {}, kept);
      break;
    case slip::per_grid:
      return idle_loop(given.per_grid());
    default:
      break;
  }
  idle_loop(given);
}

TEMPLATE_TEST_CASE("a mistake in a loop is misuse and the next job works", "[split_block]", slice,
                   compact_slice) {
  const backend gpu;
  const auto mistake = GENERATE(table<slip, std::string>({
      {slip::in_sequence, "block 2 began a second resumable loop"},
      {slip::nested, "flatten"},
      {slip::nested_in_one_thread, "second resumable loop"},
      {slip::second_after_resume, "second resumable loop"},
      {slip::zero_stride, "stride of 0"},
      {slip::wide_range, "2^64 or more apart"},
      {slip::mixed_pacing, "one pacing"},
      {slip::no_enter, "loop without enter()"},
      {slip::no_enter_on_resume, "block 2 did not call enter() when it resumed"},
      {slip::fewer_threads, "block 2 resumed, other threads reached its loop"},
      {slip::more_threads, "other threads reached its loop"},
      {slip::swapped_threads, "other threads reached its loop"},
      {slip::no_threads, "block 2 resumed, no thread reached its loop"},
      {slip::other_loop, "another loop"},
      {slip::per_grid, ".cooperative()"},
  }));
  check_misuse(std::get<1>(mistake), [&] {
    gpu.launch({3, 34}, quiet(500us), make_slip<TestType>, std::get<0>(mistake));
  });
  buffer<unsigned> visits(3);
  gpu.launch({3, 2}, {}, count_visits<TestType>, visits.data(), block_cost{});
  CHECK(all_equal(visits.to_vector(), 2));
}

template <class Slice>
__global__ void repeat_without_enter(Slice given) {
  given.repeat([](loop_break /*stop*/) { spend(1000); });
}

TEMPLATE_TEST_CASE("an endless loop without enter does not run", "", slice, compact_slice) {
  const backend gpu;
  check_misuse("without enter()", [&] {
    gpu.launch({gpu.wave() * 3, 2}, quiet(1ms), repeat_without_enter<TestType>);
  });
}

struct large_array {
  unsigned values[4096];
};

template <class Slice>
__global__ void keep_global(large_array* array, Slice given) {
  given.enter();
  given.loop(0, 3, [](int i, large_array& kept) { ++kept.values[i]; }, *array);
}

TEMPLATE_TEST_CASE("state too large to save is refused before any iteration", "", slice,
                   compact_slice) {
  const backend gpu;
  buffer<large_array> array(1);
  check_misuse("too large to save: 16404 bytes for each thread",
               [&] { gpu.launch({1, 1}, {}, keep_global<TestType>, array.data()); });
  CHECK(array.to_vector()[0].values[0] == 0);
}

enum class grid_slip {
  endless_block_loop,
  warp_loop,
  loop_in_one_block,
  block_returns,
  block_returns_from_search,
  zero_stride,
  nested_in_one_block,
  block_returns_on_resume,
};

/// In each case, blocks that left alone would keep the others in grid_sync() for ever.
template <class Slice>
__global__ void make_grid_slip(grid_slip what, Slice given) {
  given.enter();
  const bool is_first = block_number(given) == 0;
  const auto sync = [](int /*i*/) {
    spend(20'000);
    grid_sync();
  };
  switch (what) {
    case grid_slip::endless_block_loop:
      return given.repeat([](loop_break /*stop*/) { grid_sync(); });
    case grid_slip::warp_loop:
      return given.per_warp().loop(0, 9, sync);
    case grid_slip::loop_in_one_block:
      if (is_first) idle_loop(given);
      return grid_sync();
    case grid_slip::block_returns:
      if (!is_first) idle_loop(given.per_grid());
      return;
    case grid_slip::block_returns_from_search:
      if (is_first) return;
      return given.per_grid().repeat([=](loop_break /*stop*/) { given.stop_early(); });
    case grid_slip::zero_stride:
      return given.per_grid().loop(0, 9, is_first ? 0 : 1, sync);
    case grid_slip::nested_in_one_block:
      return given.per_grid().loop(0, 1000, [=](int i) {
        if (is_first) idle_loop(given.per_grid(), 2);
        sync(i);
      });
    case grid_slip::block_returns_on_resume:
      if (is_first && given.resumed()) return;
      return given.per_grid().loop(0, 1000, sync);
  }
}

TEMPLATE_TEST_CASE("a mistake in a cooperative launch is misuse and does not hang",
                   "[cooperative][split_block]", slice, compact_slice) {
  const backend gpu;
  const auto mistake = GENERATE(table<grid_slip, std::string>({
      {grid_slip::endless_block_loop, "slice.per_grid().repeat"},
      {grid_slip::warp_loop, "slice.per_grid().loop"},
      {grid_slip::loop_in_one_block, "slice.per_grid().loop"},
      {grid_slip::block_returns, "only 1 of 2 blocks"},
      {grid_slip::block_returns_from_search, "only 1 of 2 blocks"},
      {grid_slip::zero_stride, "stride of 0"},
      {grid_slip::nested_in_one_block, "second resumable loop"},
      {grid_slip::block_returns_on_resume, "only 1 of 2 blocks"},
  }));
  check_misuse(std::get<1>(mistake), [&] {
    gpu.launch(cooperative(2, 3), quiet(1ms), make_grid_slip<TestType>, std::get<0>(mistake));
  });
}

}  // namespace test
