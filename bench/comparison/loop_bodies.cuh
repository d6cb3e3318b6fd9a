#pragma once

#include "block_costs.hpp"
#include "kernel_workload.cuh"

#include <curand_kernel.h>

// The loops that are measured. Each has
//
//     state start(block)               what a thread has before its loop,
//     void or bool step(i, state&)     an iteration, which may return whether to break,
//     void finish(state, block, out)   and what comes after the loop.

namespace bench {

__device__ inline unsigned thread_in(unsigned block) { return block * blockDim.x + threadIdx.x; }

struct loop_defaults {
  static constexpr unsigned threads = 256;
  static constexpr bool has_barrier = false;
  /// The loop is in a function that is not inlined.
  static constexpr bool in_helper = false;
  /// The loop's index runs over the grid's threads, in strides of their number.
  static constexpr bool strides = false;
  /// The shared memory that outlasts an iteration, in floats for each thread.
  static constexpr unsigned shared_floats = 0;
};

/// Unit steps in random directions, from cuRAND.
struct random_walk : loop_defaults {
  struct state {
    curandState random;
    float2 place;
  };

  [[nodiscard]] __device__ static state start(unsigned block) {
    state own{};
    curand_init(thread_in(block), 0, 0, &own.random);
    return own;
  }

  __device__ static void step(int /*i*/, state& own) {
    const float angle = 6.2831853F * curand_uniform(&own.random);
    own.place.x += __cosf(angle);
    own.place.y += __sinf(angle);
  }

  __device__ static void finish(const state& own, unsigned block, digest out) {
    out.add(thread_in(block), own.place.x + own.place.y);
  }
};

/// The Mandelbrot set, in 2048 by 2048 pixels.
struct escape_time : loop_defaults {
  static constexpr unsigned side = 2048;

  struct state {
    float2 z;
    unsigned count;
  };

  float2 c{};

  [[nodiscard]] __device__ state start(unsigned block) {
    const unsigned row = thread_in(block) / side;
    c = {static_cast<float>(thread_in(block) % side) * (2.5F / side) - 2,
         static_cast<float>(row) * (2.5F / side) - 1.25F};
    return {};
  }

  __device__ bool step(int /*i*/, state& own) const {
    const float2 z = own.z;
    if (z.x * z.x + z.y * z.y > 4) return true;
    own.z = {z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y};
    ++own.count;
    return false;
  }

  __device__ static void finish(const state& own, unsigned block, digest out) {
    out.add(thread_in(block), own.count);
  }
};

/// Each run of 32 items costs 1 to 1000 rounds, evenly on a logarithmic scale.
struct uneven_items : loop_defaults {
  static constexpr bool strides = true;
  using state = float;

  [[nodiscard]] __device__ static state start(unsigned /*block*/) { return 0; }

  __device__ static void step(int i, state& sum) {
    const auto place = static_cast<float>(scramble(static_cast<unsigned>(i) / 32)) * 0x1p-32F;
    const int rounds = static_cast<int>(exp2f(place * 9.966F));
    float x = static_cast<float>(i % 1024) * 0x1p-10F;
    for (int round = 0; round < rounds; ++round) {
      for (int k = 0; k < 20; ++k) x = fmaf(x, x, -1.9F);
    }
    sum += x;
  }

  __device__ static void finish(state sum, unsigned block, digest out) {
    out.add(thread_in(block), sum);
  }
};

/// The pull on one body of all others, a tile in shared memory at a time.
struct body_tiles : loop_defaults {
  static constexpr bool has_barrier = true;
  static constexpr bool in_helper = true;
  using state = float3;

  float4 own{};

  [[nodiscard]] __device__ static float4 body(unsigned index) {
    const unsigned bits = scramble(index);
    return {static_cast<float>(bits % 1024), static_cast<float>(bits >> 10 & 1023),
            static_cast<float>(bits >> 20), 1 + static_cast<float>(index % 3)};
  }

  [[nodiscard]] __device__ state start(unsigned block) {
    own = body(thread_in(block));
    return {};
  }

  __device__ void step(int i, state& pull) const {
    __shared__ float4 tile[threads];
    tile[threadIdx.x] = body(static_cast<unsigned>(i) * threads + threadIdx.x);
    __syncthreads();
    float3 sum = pull;
    for (const float4 other : tile) {
      const float3 d{other.x - own.x, other.y - own.y, other.z - own.z};
      const float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 1);
      const float force = other.w * inverse * inverse * inverse;
      sum = {sum.x + d.x * force, sum.y + d.y * force, sum.z + d.z * force};
    }
    pull = sum;
    __syncthreads();
  }

  __device__ static void finish(state pull, unsigned block, digest out) {
    out.add(thread_in(block), pull.x + pull.y + pull.z);
  }
};

/// A ring of coupled chaotic maps, whose state is all in shared memory.
struct shared_lattice : loop_defaults {
  static constexpr bool has_barrier = true;
  static constexpr unsigned shared_floats = 4;
  static constexpr unsigned size = shared_floats * threads;
  struct state {};

  [[nodiscard]] __device__ static float* shared() {
    __shared__ float cells[size];
    return cells;
  }

  [[nodiscard]] __device__ static state start(unsigned block) {
    for (unsigned k = 0; k < shared_floats; ++k) {
      const unsigned at = k * threads + threadIdx.x;
      shared()[at] = static_cast<float>(scramble(block * size + at)) * 0x1p-32F;
    }
    return {};
  }

  __device__ static void step(int /*i*/, state& /*own*/) {
    float* const cells = shared();
    float next[shared_floats];
    __syncthreads();
    for (unsigned k = 0; k < shared_floats; ++k) {
      const unsigned at = k * threads + threadIdx.x;
      const float x = 0.8F * cells[at] + 0.1F * (cells[(at + 1) % size] + cells[(at - 1) % size]);
      next[k] = 3.9F * x * (1 - x);
    }
    __syncthreads();
    for (unsigned k = 0; k < shared_floats; ++k) cells[k * threads + threadIdx.x] = next[k];
  }

  __device__ static void finish(state /*own*/, unsigned block, digest out) {
    out.add(thread_in(block), shared()[threadIdx.x]);
  }
};

/// 128 multiply-adds an iteration.
struct short_chain : loop_defaults {
  using state = float;

  [[nodiscard]] __device__ static state start(unsigned block) {
    return static_cast<float>(thread_in(block) % (1U << 20)) * 0x1p-20F;
  }

  __device__ static void step(int /*i*/, state& x) {
#pragma unroll
    for (int k = 0; k < 128; ++k) x = fmaf(x, x, -1.9F);
  }

  __device__ static void finish(state x, unsigned block, digest out) {
    out.add(thread_in(block), x);
  }
};

/// Runge-Kutta steps of the Lorenz system. Two warps a block leave nothing to hide latency behind.
struct lorenz : loop_defaults {
  static constexpr unsigned threads = 64;
  using state = float3;

  [[nodiscard]] __device__ static state start(unsigned block) {
    return {1, static_cast<float>(thread_in(block)) * 0x1p-12F, 20};
  }

  __device__ static void step(int /*i*/, state& p) {
    constexpr float h = 0.005F;
    const float3 k1 = slope(p);
    const float3 k2 = slope(moved(p, k1, h / 2));
    const float3 k3 = slope(moved(p, k2, h / 2));
    const float3 k4 = slope(moved(p, k3, h));
    p = moved(moved(moved(moved(p, k1, h / 6), k2, h / 3), k3, h / 3), k4, h / 6);
  }

  __device__ static void finish(state p, unsigned block, digest out) {
    out.add(thread_in(block), p.x);
  }

 private:
  __device__ static float3 slope(float3 p) {
    return {10 * (p.y - p.x), fmaf(p.x, 28 - p.z, -p.y), fmaf(p.x, p.y, -8.0F / 3 * p.z)};
  }

  __device__ static float3 moved(float3 p, float3 by, float time) {
    return {fmaf(by.x, time, p.x), fmaf(by.y, time, p.y), fmaf(by.z, time, p.z)};
  }
};

/// The same until the orbit has crossed x = 0 so many times.
struct lorenz_crossings : loop_defaults {
  static constexpr unsigned threads = lorenz::threads;

  struct state {
    float3 place;
    unsigned crossings;
  };

  unsigned wanted{};

  [[nodiscard]] __device__ static state start(unsigned block) { return {lorenz::start(block), 0}; }

  __device__ bool step(int /*i*/, state& own) const {
    if (own.crossings == wanted) return true;
    const bool was_left = own.place.x < 0;
    lorenz::step(0, own.place);
    if (was_left != (own.place.x < 0)) ++own.crossings;
    return false;
  }

  __device__ static void finish(const state& own, unsigned block, digest out) {
    lorenz::finish(own.place, block, out);
  }
};

/// A block of 1024 threads may have 64 registers for each, and this state takes most of them.
struct wide_state : loop_defaults {
  static constexpr unsigned threads = 1024;
  static constexpr unsigned size = 52;

  struct state {
    float x[size];
  };

  [[nodiscard]] __device__ static state start(unsigned block) {
    state own;
    own.x[0] = static_cast<float>(scramble(thread_in(block))) * 0x1p-32F;
#pragma unroll
    for (unsigned k = 1; k < size; ++k) own.x[k] = fmaf(own.x[k - 1], own.x[k - 1], -1.9F);
    return own;
  }

  __device__ static void step(int /*i*/, state& own) {
#pragma unroll
    for (unsigned k = 0; k < size; ++k) {
      const float mixed = fmaf(own.x[(k + 5) % size] - own.x[k], 0.01F, own.x[k]);
      own.x[k] = fmaf(mixed, mixed, -1.9F);
    }
  }

  __device__ static void finish(const state& own, unsigned block, digest out) {
    float sum = 0;
#pragma unroll
    for (const float x : own.x) sum += x;
    out.add(thread_in(block), sum);
  }
};

}  // namespace bench
