#pragma once

#include "workload.hpp"

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdint>
#include <utility>

// How long the blocks of a job take, in microseconds on a full H100. The GPU and the simulation
// share these.

namespace bench {

__host__ __device__ inline unsigned scramble(unsigned bits) {
  bits = (bits ^ (bits >> 16)) * 0x9E3779B1U;
  bits = (bits ^ (bits >> 15)) * 0x85EBCA6BU;
  return bits ^ (bits >> 16);
}

struct even_cost {
  float microseconds;
  __host__ __device__ float operator()(unsigned /*block*/) const { return microseconds; }
};

struct cliff_cost {
  unsigned first_dear;
  __host__ __device__ float operator()(unsigned block) const {
    return block < first_dear ? 5 : 1000;
  }
};

struct ramp_cost {
  float slope;
  __host__ __device__ float operator()(unsigned block) const {
    return 10 + slope * static_cast<float>(block);
  }
};

/// Pareto's distribution with shape 1, from 20 microseconds and cut off at 1500.
struct heavy_tailed_cost {
  __host__ __device__ float operator()(unsigned block) const {
    return fminf(20 * 0x1p32F / static_cast<float>(scramble(block) | 1), 1500);
  }
};

/// Calls `add(name, targets, shape)` for each job. `shape(wave)` returns the number of blocks and
/// their cost, for about 0.2 s on a device that runs `wave` blocks at once.
template <class Add>
void for_each_block_job(const Add& add) {
  const auto even = [](unsigned microseconds) {
    return [=](unsigned wave) {
      return std::pair(200'000 / microseconds * wave, even_cost{static_cast<float>(microseconds)});
    };
  };
  add("even_4us", short_block_targets, even(4));
  add("even_50us", long_block_targets, even(50));
  add("even_1ms", long_block_targets, even(1000));
  add("cliff", long_block_targets,
      [](unsigned wave) { return std::pair(8160 * wave, cliff_cost{8000 * wave}); });
  add("ramp", long_block_targets, [](unsigned wave) {
    return std::pair(400 * wave, ramp_cost{990 / static_cast<float>(400 * wave)});
  });
  add("heavy_tail", long_block_targets,
      [](unsigned wave) { return std::pair(1900 * wave, heavy_tailed_cost{}); });
}

}  // namespace bench
