#pragma once

// What a loop carries from one slice to the next. For the GPU and the block simulator.

#include <device/loops/shape_check.cuh>

// NOLINTBEGIN(readability-identifier-naming)
#ifndef __CUDACC__
// For the host, cuRAND declares these itself, with other types.
#define blockDim curand_block_size
#define threadIdx curand_thread_index
#endif
#include <curand_kernel.h>
#undef blockDim
#undef threadIdx
// NOLINTEND(readability-identifier-naming)

#include <cstdint>

namespace test {

template <class Slice, class Pace>
__global__ void register_array(trial run, Slice given) {
  const unsigned id = enter(given, run);
  float cells[9];
  for (unsigned k = 0; k < 9; ++k) cells[k] = static_cast<float>(id + k);
  Pace::of(given).loop(
      0, run.length,
      [=](int i, float (&ring)[9]) {
        run.pause();
        for (int k = 0; k < 9; ++k)
          ring[k] = (ring[(k + 1) % 9] + ring[k]) / 2.01F + static_cast<float>(i);
      },
      cells);
  for (const float value : cells) mix(run.out[id], value);
}

TEST_CASE("a loop keeps an array in registers", "[shape]") {
  shape_check(backend(), {2, 33}).compare(BOTH_SLICES_AND_PACINGS(register_array));
}

template <class Slice, class Pace>
__global__ void random_walk(trial run, Slice given) {
  const unsigned id = enter(given, run);
  curandState generator;
  if (!given.resumed()) curand_init(7, id, 0, &generator);
  float position = 0;
  Pace::of(given).loop(
      0, run.length,
      [=](int /*i*/, float& x, curandState& random) {
        run.pause();
        x += curand_normal(&random);
      },
      position, generator);
  mix(run.out[id], position);
  mix(run.out[id], curand(&generator));
}

TEST_CASE("a loop keeps a cuRAND generator", "[shape]") {
  shape_check(backend(), {2, 7}).compare(BOTH_SLICES_AND_PACINGS(random_walk));
}

template <class Slice>
__device__ __attribute__((noinline)) word histogram_in_helper(const Slice& given, const trial& run,
                                                              unsigned id) {
  unsigned counts[256] = {};
  word digest = id;
  given.loop(
      0, run.length,
      [=](int i, unsigned* bins, word& seen) {
        run.pause();
        mix(seen, bins[seen % 256] += static_cast<unsigned>(i));
      },
      counts, digest);
  for (const unsigned count : counts) mix(digest, count);
  return digest;
}

template <class Slice>
__global__ void local_array(trial run, Slice given) {
  const unsigned id = enter(given, run);
  run.out[id] += histogram_in_helper(given, run, id);
}

TEST_CASE("a loop keeps a kilobyte of local array", "[shape]") {
  shape_check(backend(), {2, 35}).compare(BOTH_SLICES(local_array));
}

struct three_bytes {
  std::uint8_t bytes[3];
};

template <class Slice, class Pace>
__global__ void dozen_kept(trial run, Slice given) {
  const unsigned id = enter(given, run);
  bool flag = false;
  std::uint8_t small = 1;
  std::uint16_t medium = 2;
  unsigned large = id;
  word huge = 4;
  float single = 5;
  double twice = 6;
  three_bytes odd{{7, 8, 9}};
  float4 aligned{10, 11, 12, 13};
  std::uint8_t text[7] = {14};
  word* pointer = run.out + id;
  int fixed = 15;
  Pace::of(given).loop(
      0U, run.length,
      [=](unsigned i, bool& a, auto& b, auto& c, unsigned& d, word& e, float& f, double& g,
          three_bytes& h, float4& j, std::uint8_t* k, word*& l, const int& m) {
        run.pause();
        a = !a;
        ++b;
        ++c;
        d = d * 3 + i;
        mix(e, d);
        f = f / 2 + static_cast<float>(i);
        g += f;
        h.bytes[i % 3] ^= b;
        j = {j.y, j.z, j.w, j.x + f};
        k[i % 7] ^= b;
        mix(*l, m);
      },
      flag, small, medium, large, huge, single, twice, odd, aligned, text, pointer, fixed);
  const auto mix_each = [=](auto... values) { (mix(*pointer, values), ...); };
  mix_each(flag, small, medium, large, twice, single, aligned.x, aligned.w);
  mix(*pointer, huge);
  mix(*pointer, odd);
  for (const std::uint8_t letter : text) mix(*pointer, letter);
}

TEST_CASE("a loop keeps a dozen variables of odd sizes", "[shape]") {
  shape_check(backend(), {2, 7}).keeping_a_pointer().compare(BOTH_SLICES_AND_PACINGS(dozen_kept));
}

struct odd_tile {
  std::uint8_t bytes[37];
};

/// The tile is set without a guard, so it also has to be restored at the loop. Thread 0 leaves it
/// to the others to save.
template <class Slice, class Pace>
__global__ void static_tile(trial run, Slice given) {
  const unsigned id = enter(given, run);
  std::uint8_t* const tile = static_shared<odd_tile>().bytes;
  tile[threadIdx.x] = static_cast<std::uint8_t>(id);
  __syncthreads();
  if (threadIdx.x % 4 == 0) return;
  Pace::of(given).loop(0, run.length, [=](int i) {
    run.pause();
    tile[threadIdx.x] = static_cast<std::uint8_t>(tile[threadIdx.x] * 5 + i);
  });
  mix(run.out[id], tile[threadIdx.x]);
  mix(run.out[id], tile[threadIdx.x & ~3U]);
}

TEST_CASE("a loop keeps static shared memory and no variable", "[shape][shared_shape]") {
  shape_check(backend(), {3, 37, sizeof(odd_tile)}).compare(BOTH_SLICES_AND_PACINGS(static_tile));
}

/// Neither needs keeping, but naming them must do no harm: each is changed by several threads.
template <class Slice, class Pace>
__global__ void keep_what_others_change(trial run, Slice given) {
  const unsigned id = enter(given, run);
  auto& tile = static_shared<odd_tile>();
  tile.bytes[threadIdx.x] = 1;
  auto& tally = reinterpret_cast<unsigned&>(run.out[1]);
  Pace::of(given).loop(
      0, run.length,
      [=](int i, odd_tile& shared, unsigned& global) {
        shared.bytes[threadIdx.x] = static_cast<std::uint8_t>(shared.bytes[threadIdx.x] * 5 + i);
        run.pause();
        atomicAdd(&global, 1U);
      },
      tile, tally);
  if (id != 1) mix(run.out[id], tile.bytes[threadIdx.x]);
}

TEST_CASE("shared and global variables may be passed as kept", "[shape]") {
  shape_check(backend(), {2, 37, sizeof(odd_tile)})
      .compare(BOTH_SLICES_AND_PACINGS(keep_what_others_change));
}

struct odd_header {
  std::uint8_t step;
  std::uint8_t unused[4];
};

template <unsigned Bytes>
struct dynamic_tile {
  template <class Slice>
  __device__ static void run(const trial& run, const Slice& given) {
    const unsigned id = enter(given, run);
    auto& header = static_shared<odd_header>();
    auto* const tile = static_cast<std::uint8_t*>(dynamic_shared_memory());
    if (!given.resumed()) {
      if (threadIdx.x == 0) header.step = static_cast<std::uint8_t>(id + 3);
      for (unsigned i = threadIdx.x; i < Bytes; i += blockDim.x)
        tile[i] = static_cast<std::uint8_t>(i * 7);
    }
    __syncthreads();
    const unsigned step = header.step;
    given.loop(0U, run.length, [=](unsigned i) {
      run.pause();
      const unsigned back = threadIdx.x + i * 97 % (Bytes / blockDim.x) * blockDim.x;
      tile[Bytes - 1 - back] ^= static_cast<std::uint8_t>(i + step);
    });
    __syncthreads();
    word digest = 0;
    for (unsigned i = threadIdx.x; i < Bytes; i += blockDim.x) mix(digest, tile[i]);
    run.out[id] += digest;
  }
};

constexpr unsigned small_tile_bytes = 101;
constexpr unsigned large_tile_bytes = 50'003;

template <class Slice>
__global__ void small_tile(trial run, Slice given) {
  dynamic_tile<small_tile_bytes>::run(run, given);
}

template <class Slice>
__global__ void large_tile(trial run, Slice given) {
  dynamic_tile<large_tile_bytes>::run(run, given);
}

TEST_CASE("a loop keeps static and dynamic shared memory of odd sizes", "[shape][shared_shape]") {
  shape_check(backend(), {3, 3, sizeof(odd_header), small_tile_bytes})
      .compare(BOTH_SLICES(small_tile));
}

TEST_CASE("a loop keeps over 48 KiB of shared memory", "[shape][shared_shape]") {
  const backend gpu;
  shape_check(gpu, {2, backend::is_simulated ? 33 : 256, sizeof(odd_header), large_tile_bytes})
      .compare(BOTH_SLICES(large_tile));
}

TEST_CASE("loops keep shared memory in far more blocks than are resident", "[shape][many_blocks]") {
  const backend gpu;
  shape_check(gpu, {gpu.wave() * 7, 2, sizeof(odd_header), small_tile_bytes}, 7)
      .compare(BOTH_SLICES(small_tile));
}

}  // namespace test
