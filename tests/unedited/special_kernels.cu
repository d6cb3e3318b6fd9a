#include "shapes/common.cuh"
#include "special_kernels.hpp"
#include "twin_template.cuh"

#include <cstddef>
#include <cstdio>
#include <new>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define GRID_CONSTANT
#else
#define GRID_CONSTANT __grid_constant__
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define IN_CLUSTERS __cluster_dims__(2, 1, 1)
#else
#define IN_CLUSTERS
#endif

namespace unedited {
namespace {

struct stepper {
  [[nodiscard]] __device__ virtual unsigned advance(unsigned x, int n) const = 0;
  [[nodiscard]] __device__ virtual unsigned label() const { return 1; }

  unsigned seed{};
};

struct churner : stepper {
  [[nodiscard]] __device__ unsigned advance(unsigned x, int n) const override {
    return churn(x + seed, trips(n));
  }
};

struct summer : stepper {
  [[nodiscard]] __device__ unsigned advance(unsigned x, int n) const override {
    return damped_sum(x % 1000, n) + seed;
  }
  [[nodiscard]] __device__ unsigned label() const override { return blockIdx.x + 2; }
};

struct short_churner : churner {
  [[nodiscard]] __device__ unsigned advance(unsigned x, int /*n*/) const override {
    return mix(x ^ seed);
  }
};

__global__ void make_objects(object_slot* slots, int n) {
  const unsigned id = thread_id();
  void* const slot = &slots[id];
  stepper* made = nullptr;
  if (id % 3 == 0) {
    made = new (slot) churner;
  } else if (id % 3 == 1) {
    made = new (slot) summer;
  } else {
    made = new (slot) short_churner;
  }
  made->seed = churn(id, trips(n));
}

__global__ void use_objects(const object_slot* slots, unsigned* out, int n) {
  unsigned x = thread_id();
  for (unsigned round = 0; round < 3; ++round) {
    const auto* const object =
        reinterpret_cast<const stepper*>(&slots[(thread_id() + round) % grid_threads()]);
    x = object->advance(x, n) + object->label();
  }
  out[thread_id()] = x;
}

__device__ unsigned churn_step(unsigned x, int steps) { return churn(x, trips(steps)); }

__device__ unsigned sum_step(unsigned x, int steps) {
  return damped_sum(x % 1000, steps) + blockIdx.x;
}

__device__ step_function chosen_steps[2] = {churn_step, sum_step};

__global__ void call_steps(step_function given, unsigned* out, int n) {
  const unsigned first = chosen_steps[threadIdx.x % 2](thread_id(), n);
  out[thread_id()] = given(first + chosen_steps[1 - threadIdx.x % 2](first, n), n);
}

__global__ void exchange_steps() {
  const bool churns_first = chosen_steps[0] == churn_step;
  chosen_steps[0] = churns_first ? sum_step : churn_step;
  chosen_steps[1] = churns_first ? churn_step : sum_step;
}

__device__ __noinline__ unsigned weigh(const weights* table, unsigned x) {
  for (int i = 0; i < table->steps; ++i) x = mix(x + table->values[x % 16]);
  return x;
}

__global__ void read_grid_constant(const GRID_CONSTANT weights table, unsigned* out) {
  out[thread_id()] = weigh(&table, thread_id());
}

__global__ void take_arguments(char letter, padded_argument padded, short number,
                               const unsigned& input, unsigned& total) {
  unsigned x = thread_id() + static_cast<unsigned>(letter + number);
  for (unsigned i = 0; i < input; ++i) {
    padded.list[i % 3] ^= static_cast<unsigned short>(x);
    x = mix(x + padded.list[x % 3]);
  }
  padded.out[thread_id()] = x + padded.small + static_cast<unsigned>(padded.real);
  atomicAdd(&total, x);
}

__device__ unsigned offset;
__constant__ unsigned factor;
__device__ unsigned visits;

__global__ void use_variables(unsigned* out, const unsigned* /*in*/, int n) {
  out[thread_id()] = churn(thread_id() + offset, trips(n)) * factor;
  atomicAdd(&visits, 1);
}

__constant__ unsigned settings[4096];

__global__ void add_setting(unsigned* sums, unsigned index) { sums[index] += settings[index]; }

__global__ void print_rounds(unsigned* out, const unsigned* /*in*/, int n) {
  unsigned x = thread_id();
  for (int round = 0; round < 4; ++round) {
    x = churn(x, trips(n));
    out[thread_id()] = x;
    if (thread_id() == 0) printf("round %d\n", round);
  }
}

__global__ void count_until_told(unsigned* out, const volatile unsigned* stop) {
  while (*stop == 0) atomicAdd(&out[thread_id()], 1);
}

__global__ void endless_count(unsigned* out, const unsigned* /*in*/, int n) {
  const auto step = static_cast<int>(out[thread_id()]);
  unsigned x = thread_id();
  for (int i = 0; i < n; i += step) x = mix(x);
  out[thread_id()] = x;
}

__global__ void endless_countdown(unsigned* out, const unsigned* /*in*/, int n) {
  const unsigned last = out[thread_id()];
  unsigned x = thread_id();
  for (unsigned i = trips(n); i >= last; --i) x = mix(x + i);
  out[thread_id()] = x;
}

__global__ void endless_loop(unsigned* out, const unsigned* /*in*/, int /*n*/) {
  for (;;) atomicAdd(&out[thread_id()], 1);
}

/// For blocks of 256 threads.
__global__ void large_without_loop(unsigned* out, const unsigned* in, int n) {
  constexpr unsigned tile_words = 12'000;
  __shared__ unsigned tile[tile_words];
  unsigned stack[256];
  const unsigned x = mix(thread_id());
  const unsigned place = in[x & input_mask] % 256;
  stack[place] = x;
  tile[std::size_t{threadIdx.x} * 46] = x;
  __syncthreads();
  // `n` is 0, which the compiler does not know.
  out[thread_id()] = stack[place + trips(n)] + tile[std::size_t{threadIdx.x ^ 1U} * 46];
}

__global__ void IN_CLUSTERS in_clusters(unsigned* out, const unsigned* /*in*/, int n) {
  out[thread_id()] = churn(thread_id(), trips(n));
}

}  // namespace

// NOLINTNEXTLINE(misc-use-anonymous-namespace): that would give it a name of its own
static __global__ void same_name(unsigned* out, const unsigned* in, int n) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned x = in[id % 64];
  for (int i = 0; i < n; ++i) x = (x ^ (x >> 15U)) * 0x846CA68BU + 1;
  out[id] += x;
}

const special_kernel_table special{make_objects,
                                   use_objects,
                                   call_steps,
                                   exchange_steps,
                                   &chosen_steps,
                                   read_grid_constant,
                                   take_arguments,
                                   use_variables,
                                   &offset,
                                   &factor,
                                   &visits,
                                   add_setting,
                                   &settings,
                                   print_rounds,
                                   count_until_told,
                                   endless_count,
                                   endless_countdown,
                                   endless_loop,
                                   large_without_loop,
                                   in_clusters,
                                   same_name,
                                   same_template<77>};

}  // namespace unedited
