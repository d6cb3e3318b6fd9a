#pragma once

// Kernels with the shapes of the real programs that slicing slows most. Their inner loops are short
// in fact, but mostly not provably so.

#include <cooperative_groups.h>

#include "common.cuh"

namespace unedited {

/// A size that a real program would read from its input, so that no compiler knows it.
__device__ __forceinline__ unsigned from_input(const unsigned* in, unsigned size) {
  return in[0] != in[1] ? size : in[2];
}

/// Each warp walks an octree as one, with a stack in shared memory. It opens a cell unless that is
/// far from the bodies of all its lanes. For blocks of up to 256 threads.
SHAPE(tree_walk) {
  constexpr int deepest = 5;
  __shared__ unsigned cells[8][deepest];
  __shared__ unsigned next_children[8][deepest];
  const unsigned warp = threadIdx.x / 32;
  const bool is_leader = threadIdx.x % 32 == 0;
  for (unsigned body = thread_id(); body < trips(n) * grid_threads(); body += grid_threads()) {
    const float x = to_fraction(mix(body / 32)) + to_fraction(mix(body)) * 0.02F;
    const float y = to_fraction(mix(~body / 32)) + to_fraction(mix(~body)) * 0.02F;
    float2 pull{0, 0};
    if (is_leader) cells[warp][0] = next_children[warp][0] = 0;
    __syncwarp();
    for (int depth = 0; depth >= 0; --depth) {
      unsigned cell = cells[warp][depth];
      unsigned child = next_children[warp][depth];
      while (child < 8) {
        const unsigned node = 8 * cell + ++child;
        const unsigned place = in[node & input_mask];
        if (place % 16 == 0) break;
        const float dx = to_fraction(place) - x;
        const float dy = to_fraction(place << 12U) - y;
        const float square = fmaf(dx, dx, fmaf(dy, dy, 1e-4F));
        if (depth == deepest - 1 || __all_sync(all_lanes, static_cast<int>(square > 0.15F)) != 0) {
          const float inverse = rsqrtf(square);
          const float force = inverse * inverse * inverse;
          pull = {fmaf(dx, force, pull.x), fmaf(dy, force, pull.y)};
        } else {
          __syncwarp();
          if (is_leader) {
            cells[warp][depth] = cell;
            next_children[warp][depth] = child;
          }
          __syncwarp();
          ++depth;
          cell = node;
          child = 0;
        }
      }
    }
    __syncwarp();
    out[thread_id()] += __float_as_uint(pull.x) ^ __float_as_uint(pull.y);
  }
}

/// Adds up a value of each thread in a cooperative grid, and gives all the total.
__device__ __forceinline__ unsigned sum_over_grid(unsigned* total, unsigned value) {
  __shared__ unsigned parts[32];
  for (unsigned half = 16; half > 0; half /= 2) value += __shfl_down_sync(all_lanes, value, half);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) value += parts[warp];
    atomicAdd(total, value);
  }
  sync_whole(cooperative_groups::this_grid());
  return *total;
}

/// The steps of a conjugate gradient method, in integers: a sparse product, two dot products and
/// two updates, each a grid-stride loop of one or two trips. For whole warps.
SHAPE(solver) {
  const auto grid = cooperative_groups::this_grid();
  const unsigned rows = grid_threads() - 5;
  const unsigned longest_row = from_input(in, 3);
  unsigned* const direction = out;
  unsigned* const product = out + rows;
  unsigned* const totals = out + std::size_t{2} * grid_threads();
  for (unsigned row = thread_id(); row < rows; row += grid_threads()) direction[row] = mix(row);
  sync_whole(grid);
  for (int step = 0; step < n; ++step) {
    for (unsigned row = thread_id(); row < rows; row += grid_threads()) {
      const unsigned first = row * 4 & input_mask;
      const unsigned end = first + 2 + (in[first] & longest_row);
      unsigned sum = 0;
      for (unsigned k = first; k < end; ++k) {
        sum += in[k & input_mask] * direction[min(row + k - first, rows - 1)];
      }
      product[row] = sum;
    }
    sync_whole(grid);
    unsigned dot = 0;
    for (unsigned row = thread_id(); row < rows; row += grid_threads()) {
      dot += direction[row] * product[row];
    }
    const unsigned length = sum_over_grid(&totals[0], dot) | 1U;
    for (unsigned row = thread_id(); row < rows; row += grid_threads()) {
      product[row] = mix(product[row] * length);
    }
    dot = 0;
    for (unsigned row = thread_id(); row < rows; row += grid_threads()) {
      dot += product[row] * product[row];
    }
    const unsigned turn = sum_over_grid(&totals[1], dot);
    for (unsigned row = thread_id(); row < rows; row += grid_threads()) {
      direction[row] = direction[row] * turn + product[row];
    }
    sync_whole(grid);
  }
}

/// Particles collide until they are absorbed. Each collision searches a table, sums over nuclides,
/// and draws a direction by rejection. The tallies take most of a thread's 128 registers.
SHAPE_WITH(__launch_bounds__(128, 4), transport) {
  constexpr int moments = 44;
  double tallies[moments] = {};
  unsigned seed = mix(thread_id());
  const auto draw = [&] { return static_cast<double>(to_fraction(seed = mix(seed))); };
  const unsigned grid_points = from_input(in, 3000);
  const unsigned most_nuclides = from_input(in, 7);
  for (int particle = 0; particle < n; ++particle) {
    double3 place{0, 0, 0};
    double energy = draw();
    double weight = 1;
    while (weight > 0.05) {
      unsigned low = 0;
      unsigned high = grid_points;
      while (high - low > 1) {
        const unsigned middle = (low + high) / 2;
        (static_cast<float>(middle) + to_fraction(in[middle]) < energy * grid_points ? low : high) =
            middle;
      }
      double total = 0;
      const unsigned nuclides = 3 + (in[low] & most_nuclides);
      for (unsigned k = 0; k < nuclides; ++k) {
        const double section = to_fraction(in[(low + 37 * k) & input_mask]);
        total = fma(energy, section, total + 0.1);
      }
      double2 turn{};
      double square = 0;
      do {
        turn = {fma(2.0, draw(), -1.0), fma(2.0, draw(), -1.0)};
        square = fma(turn.x, turn.x, turn.y * turn.y);
      } while (square > 1);
      const double flight = -log(draw() + 1e-9) / total;
      place = {fma(flight, turn.x, place.x), fma(flight, turn.y, place.y),
               fma(flight, square, place.z)};
#pragma unroll
      for (int k = 0; k < moments; ++k) {
        tallies[k] = fma(tallies[(k + 1) % moments], 0.25, fma(tallies[k], 0.5, weight));
      }
      tallies[0] += place.x - place.y + place.z;
      energy = draw();
      weight *= draw();
    }
  }
  double sum = 0;
#pragma unroll
  for (const double tally : tallies) sum += tally;
  out[thread_id()] = __float_as_uint(static_cast<float>(sum)) + seed;
}

/// Fills a band of an edit-distance table by diagonals, with a barrier after each. It has too few
/// warps to hide any latency. For blocks of up to 64 threads.
SHAPE(sweep) {
  __shared__ unsigned diagonals[2][65];
  const unsigned row = threadIdx.x;
  const unsigned letter = in[thread_id() & input_mask] % 4;
  diagonals[0][row + 1] = diagonals[1][row + 1] = row;
  if (row == 0) diagonals[0][0] = diagonals[1][0] = 0;
  __syncthreads();
  unsigned left = row;
  unsigned corner = row;
  unsigned digest = 0;
  for (int step = 0; step < n; ++step) {
    const unsigned above = diagonals[step % 2][row];
    const unsigned differs = (trips(step) - row) * 0x9E3779B1U >> 30U != letter ? 1 : 0;
    left = min(min(left, above) + 1, corner + differs);
    corner = above;
    diagonals[1 - step % 2][row + 1] = left;
    digest = digest * 3 + left;
    __syncthreads();
  }
  out[thread_id()] = digest;
}

}  // namespace unedited
