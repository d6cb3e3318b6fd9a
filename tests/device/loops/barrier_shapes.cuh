#pragma once

// Loops whose threads wait for one another. For the GPU and the block simulator.

#include <device/loops/shape_check.cuh>

namespace test {

constexpr unsigned tile_threads = 64;

struct exchange_tile {
  unsigned values[tile_threads];
};

__device__ inline unsigned reduce_block(unsigned value) {
  unsigned* const values = static_shared<exchange_tile>().values;
  __syncthreads();
  values[threadIdx.x] = value;
  for (unsigned half = tile_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) values[threadIdx.x] += 3 * values[threadIdx.x + half];
  }
  __syncthreads();
  return values[0];
}

template <class Slice>
__global__ void pass_round(trial run, Slice given) {
  const unsigned id = enter(given, run);
  unsigned* const values = static_shared<exchange_tile>().values;
  unsigned own = id;
  given.loop(
      0U, run.length * 2,
      [=](unsigned i, unsigned& value, loop_break stop) {
        if (threadIdx.x == i % tile_threads) run.pause();
        values[threadIdx.x] = value;
        __syncthreads();
        value = value * 5 + values[(threadIdx.x + i) % tile_threads];
        value += __shfl_xor_sync(~0U, value, 1 << (i % 5)) / 3;
        __syncthreads();
        if (i == static_cast<unsigned>(run.length)) return stop();
      },
      own);
  mix(run.out[id], own);
  mix(run.out[id], reduce_block(own));
}

TEST_CASE("a body may hold barriers and shuffles before a reduction", "[shape][shared_shape]") {
  shape_check(backend(), {2, tile_threads, sizeof(exchange_tile)}).compare(BOTH_SLICES(pass_round));
}

template <class Slice, class Pace>
__global__ void uneven_warps(trial run, Slice given) {
  const unsigned id = enter(given, run);
  unsigned own = id;
  Pace::of(given).loop(
      0, id / 32 % 3 == 0 ? run.length : 3,
      [=](int i, unsigned& value) {
        run.pause();
        value = value * 5 + __shfl_xor_sync(~0U, value, 1 << (i % 5));
      },
      own);
  mix(run.out[id], reduce_block(own));
}

TEST_CASE("a reduction after the loop waits for the slowest warp", "[shape][shared_shape]") {
  shape_check(backend(), {2, tile_threads, sizeof(exchange_tile)})
      .compare(BOTH_SLICES_AND_PACINGS(uneven_warps));
}

/// Each sweep reads what a thread of another block wrote in the one before.
template <class Slice>
__global__ void relax(trial run, Slice given) {
  const unsigned id = enter(given, run);
  const unsigned threads = grid_of(given).x * blockDim.x;
  if (!given.resumed()) run.scratch[id] = id;
  grid_sync();
  word own = id;
  given.per_grid().loop(
      0U, run.length,
      [=](unsigned sweep, word& value) {
        if (id == sweep % threads) run.pause();
        mix(value, run.scratch[(id + blockDim.x + sweep) % threads]);
        grid_sync();
        run.scratch[id] = value;
        grid_sync();
      },
      own);
  grid_sync();
  run.out[id] += own ^ run.scratch[threads - 1 - id];
}

TEST_CASE("a solver may call grid sync in each iteration", "[shape][cooperative]") {
  const backend gpu;
  shape_check(gpu, cooperative(gpu.multiprocessors(), 5)).compare(BOTH_SLICES(relax));
}

template <class Slice>
__global__ void uneven_grid(trial run, Slice given) {
  const unsigned id = enter(given, run);
  int left = block_number(given) == 1 ? run.length : static_cast<int>(id % 3);
  word digest = 1;
  given.per_grid().repeat(
      [=](int& steps, word& seen, loop_break stop) {
        if (steps-- == 0) return stop();
        run.pause();
        mix(seen, steps);
      },
      left, digest);
  run.scratch[id] = digest;
  grid_sync();
  run.out[id] += run.scratch[blockDim.x] + digest;
}

TEST_CASE("a grid sync after the loop waits for the slowest block", "[shape][cooperative]") {
  const backend gpu;
  shape_check(gpu, cooperative(gpu.multiprocessors(), 3)).compare(BOTH_SLICES(uneven_grid));
}

}  // namespace test
