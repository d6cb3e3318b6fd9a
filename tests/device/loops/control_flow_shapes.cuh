#pragma once

// Which threads reach a loop, and how often they go round it. For the GPU and the block simulator.

#include <device/loops/shape_check.cuh>

#include <catch2/generators/catch_generators.hpp>

#include <climits>
#include <cstdint>

namespace test {

template <class Loops>
__device__ word damped_sum(const Loops& loops, const trial& run, unsigned id, int length) {
  auto x = static_cast<float>(id);
  word digest = 0;
  loops.loop(
      0, length,
      [=](int i, float& value, word& seen) {
        run.pause();
        value = value * 0.999F + static_cast<float>(i);
        mix(seen, value);
      },
      x, digest);
  return digest;
}

template <class Slice, class Pace>
__global__ void __launch_bounds__(1024) every_thread(trial run, Slice given) {
  const unsigned id = enter(given, run);
  run.out[id] += damped_sum(Pace::of(given), run, id, run.length);
}

TEST_CASE("loops run in blocks and grids of any shape", "[shape]") {
  const backend gpu;
  const launch_size size = GENERATE(launch_size{3, 1}, launch_size{2, 98}, launch_size{1, 1024},
                                    launch_size{dim3(2, 3, 2), dim3(2, 2, 3)});
  shape_check(gpu, size).compare(BOTH_SLICES_AND_PACINGS(every_thread));
}

/// Blocks differ in length, so that they do not all end together at a deadline.
template <class Slice, class Pace>
__global__ void uneven_blocks(trial run, Slice given) {
  const unsigned id = enter(given, run);
  const int length = run.length * static_cast<int>(4 + block_number(given) % 5) / 8;
  run.out[id] += damped_sum(Pace::of(given), run, id, length);
}

TEST_CASE("loops run in far more blocks than are resident", "[shape][many_blocks]") {
  const backend gpu;
  shape_check(gpu, {gpu.wave() * 12 + 1, 2}, 12).compare(BOTH_SLICES_AND_PACINGS(uneven_blocks));
}

template <class Slice, class Pace>
__global__ void return_first(trial run, Slice given) {
  const unsigned id = enter(given, run);
  const std::uint64_t block = block_number(given);
  if (block == 1 || threadIdx.x % 3 == 0 || (block == 2 && threadIdx.x < 67)) return;
  run.out[id] += damped_sum(Pace::of(given), run, id, run.length);
}

TEST_CASE("threads and warps and blocks may return before the loop", "[shape]") {
  shape_check(backend(), {3, 70}).compare(BOTH_SLICES_AND_PACINGS(return_first));
}

template <class Slice, class Pace>
__global__ void __launch_bounds__(1024) last_thread_only(trial run, Slice given) {
  const unsigned id = enter(given, run);
  if (threadIdx.x + 1 != blockDim.x) return;
  run.out[id] += damped_sum(Pace::of(given), run, id, run.length);
}

TEST_CASE("blocks that crowd in where warps have returned are all saved", "[shape][many_blocks]") {
  const backend gpu;
  shape_check(gpu, {gpu.wave() * 3, backend::is_simulated ? 33 : 256})
      .compare(BOTH_SLICES_AND_PACINGS(last_thread_only));
}

template <class Slice, class Pace>
__global__ void inside_if(trial run, Slice given) {
  const unsigned id = enter(given, run);
  if (id > 0 && id < 77) {
    run.out[id] += damped_sum(Pace::of(given), run, id, run.length);
  }
}

TEST_CASE("a loop and all that follows may sit inside an if", "[shape]") {
  shape_check(backend(), {3, 40}).compare(BOTH_SLICES_AND_PACINGS(inside_if));
}

template <class Slice, class Pace>
__global__ void either_loop(trial run, Slice given) {
  const unsigned id = enter(given, run);
  if (id % 2 == 0) {
    run.out[id] += damped_sum(Pace::of(given), run, id, run.length);
  } else {
    Pace::of(given).loop(0, run.length / 2, [=](int i) { mix(run.out[id], i); });
  }
}

TEST_CASE("the threads of a warp may run different loops", "[shape][split_block]") {
  shape_check(backend(), {2, 34}).compare(BOTH_SLICES_AND_PACINGS(either_loop));
}

template <class Slice, class Pace>
__global__ void grid_stride(trial run, Slice given) {
  const unsigned id = enter(given, run);
  const unsigned threads = grid_of(given).x * blockDim.x;
  const std::size_t count = std::size_t{threads} * static_cast<unsigned>(run.length) * (id % 5) / 4;
  word digest = 1;
  Pace::of(given).loop(
      id, count, threads,
      [=](std::size_t i, word& seen, loop_break stop) {
        run.pause();
        if (i % 3 == 0) return;
        if (id % 7 == 0 && i > count / 2) return stop();
        mix(seen, i);
      },
      digest);
  run.out[id] += digest;
}

TEST_CASE("bounds may differ per thread and a body may continue and break", "[shape]") {
  shape_check(backend(), {2, 40}).compare(BOTH_SLICES_AND_PACINGS(grid_stride));
}

struct mix_index {
  trial run;

  template <class Index>
  __device__ void operator()(Index i, word& digest) const {
    run.pause();
    mix(digest, i);
  }
};

/// Each block has other types and bounds.
template <class Slice>
__global__ void mixed_bounds(trial run, Slice given) {
  const unsigned id = enter(given, run);
  const int n = run.length;
  const mix_index body{run};
  word digest = 1;
  // clang-format off
  switch (block_number(given)) {
    case 0: given.loop(-n / 2, static_cast<unsigned>(n / 2), body, digest); break;
    case 1: given.loop(n - 1, -1, -1, body, digest); break;
    case 2: given.loop(static_cast<unsigned>(n), -n, -2, body, digest); break;
    default: given.loop(threadIdx.x, -n, body, digest);
  }
  // clang-format on
  run.out[id] += digest;
}

TEST_CASE("bounds may mix types and count down and be empty", "[shape]") {
  shape_check(backend(), {4, 3}).compare(BOTH_SLICES(mixed_bounds));
}

template <class Slice>
__global__ void bounds_at_limits(trial run, Slice given) {
  const unsigned id = enter(given, run);
  const int n = run.length;
  const mix_index body{run};
  word digest = 1;
  // clang-format off
  switch (block_number(given)) {
    case 0: given.loop(INT_MAX - 7 * n, INT_MAX, 7 + 6 * static_cast<int>(id), body, digest); break;
    case 1: given.loop(INT_MAX, INT_MIN, -(INT_MAX / n * 2), body, digest); break;
    case 2: given.loop(word{3}, ~word{0}, ~word{0} / static_cast<word>(n), body, digest); break;
    default: given.loop(std::uint8_t{3}, std::uint8_t{255}, 5LL, body, digest);
  }
  // clang-format on
  run.out[id] += digest;
}

TEST_CASE("the last step of a loop may overflow its index", "[shape]") {
  shape_check(backend(), {4, 3}).compare(BOTH_SLICES(bounds_at_limits));
}

/// Thread 5 is the last by far.
template <class Slice, class Pace>
__global__ void until_small(trial run, Slice given) {
  const unsigned id = enter(given, run);
  int left = id == 5 ? run.length : static_cast<int>(id) % (run.length / 4);
  double x = 1 + id;
  Pace::of(given).repeat(
      [=](int& steps, double& value, loop_break stop) {
        if (steps-- == 0) return stop();
        run.pause();
        value = (value + 2 / value) / 2 + steps;
      },
      left, x);
  mix(run.out[id], x);
  mix(run.out[id], left);
}

TEST_CASE("a while loop may end many slices earlier in some threads", "[shape]") {
  shape_check(backend(), {2, 40}).compare(BOTH_SLICES_AND_PACINGS(until_small));
}

template <class Slice>
__device__ __attribute__((noinline)) word sum_in_helper(Slice given, trial run, unsigned id) {
  return damped_sum(given, run, id, id % 4 == 3 ? 0 : run.length);
}

template <class Slice>
__global__ void update_after_helper(trial run, Slice given) {
  const unsigned id = enter(given, run);
  if (id < 50) mix(run.out[id], sum_in_helper(given, run, id));
}

TEST_CASE("a loop may be in a helper whose caller then updates memory in place", "[shape]") {
  shape_check(backend(), {2, 33}).compare(BOTH_SLICES(update_after_helper));
}

template <class Slice, class Pace>
__global__ void write_first(trial run, Slice given) {
  const unsigned id = enter(given, run);
  if (!given.resumed()) mix(run.out[id], id);
  // The body counts in scratch, so on a resume these bounds are later, and the stride may be 0.
  const auto done = static_cast<int>(run.scratch[id]);
  Pace::of(given).loop(done * 3, run.length - done, 1 - done % 3, [=](int i) {
    run.pause();
    ++run.scratch[id];
    mix(run.out[id], i);
  });
  mix(run.out[id], given.resumed());
}

TEST_CASE("a guarded write happens once and the saved position wins over new bounds", "[shape]") {
  shape_check(backend(), {3, 5}).compare(BOTH_SLICES_AND_PACINGS(write_first));
}

template <class Slice, class Pace>
__global__ void dearer_later(trial run, Slice given) {
  const unsigned id = enter(given, run);
  word digest = 0;
  Pace::of(given).loop(
      0, run.length,
      [=](int i, word& seen) {
        spend(i < run.length / 2 ? run.pause_ns / 50 : run.pause_ns * 2);
        mix(seen, i);
      },
      digest);
  run.out[id] += digest;
}

TEST_CASE("iterations may become a hundred times dearer", "[shape]") {
  shape_check(backend(), {2, 5}).compare(BOTH_SLICES_AND_PACINGS(dearer_later));
}

/// Unrolled, each addition would be fused with the multiplication of the iteration before.
template <class Slice>
__global__ void add_then_scale(float* out, float scale, Slice given) {
  given.enter();
  auto x = static_cast<float>(threadIdx.x);
  given.loop(0, 3000, [=](int /*i*/, float& value) { value = (value + 0.37F) * scale; }, x);
  out[threadIdx.x] = x;
}

TEST_CASE("rounding does not depend on where strips end", "[shape]") {
  const backend gpu;
  buffer<float> once(64);
  buffer<float> in_slices(64);
  gpu.launch_unsliced({1, 64}, add_then_scale<slice>, once.data(), 1.0013F);
  CHECK(gpu.launch({1, 64}, stressed(), add_then_scale<slice>, in_slices.data(), 1.0013F).slices >
        20);
  CHECK(in_slices.to_vector() == once.to_vector());
}

}  // namespace test
