// Kernels that are sliced between blocks.

#include "block_costs.hpp"
#include "gpu_workloads.hpp"
#include "kernel_workload.cuh"

#include <chunked/chunked.cuh>

namespace bench {
namespace {

constexpr unsigned threads = 256;

/// A chain of multiply-adds, as long as `cost` says.
template <class Cost>
struct arithmetic {
  Cost cost;

  __device__ void operator()(unsigned block, digest out) const {
    constexpr float rounds_per_microsecond = 3.5F;
    const int rounds = static_cast<int>(cost(block) * rounds_per_microsecond);
    float x = static_cast<float>(block % 4096 * threads + threadIdx.x) * 0x1p-20F;
    for (int round = 0; round < rounds; ++round) {
      for (int i = 0; i < 32; ++i) x = fmaf(x, x, -1.9F);
    }
    // Every thread has to compute its value, but only one in 512 reports it.
    if (__float_as_uint(x) % 0x8000 < 64) out.add(block, x);
  }
};

/// Sums 256 KiB of a buffer that is far larger than the cache.
struct streaming {
  static constexpr unsigned loads = 64;
  static constexpr unsigned pieces = 4096;
  const uint4* data;

  __device__ void operator()(unsigned block, digest out) const {
    const uint4* const piece = data + std::size_t{block % pieces} * loads * threads;
    unsigned sum = 0;
    for (unsigned i = 0; i < loads; ++i) {
      const uint4 value = piece[i * threads + threadIdx.x];
      sum += value.x + value.y + value.z + value.w;
    }
    if (sum % 256 == 0) out.add(block, sum);
  }
};

__global__ void fill_kernel(unsigned* words) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  words[index] = scramble(index);
}

template <class Work>
__global__ void plain_kernel(Work work, digest out) {
  work(blockIdx.x, out);
}

template <class Work>
__global__ void split_kernel(Work work, digest out, unsigned first) {
  work(first + blockIdx.x, out);
}

template <class Work>
__global__ void sliced_kernel(Work work, digest out, chunked::slice slice = {}) {
  slice.enter();
  work(blockIdx.x, out);
}

template <class Work>
__global__ void compact_kernel(Work work, digest out, chunked::compact_slice slice = {}) {
  slice.enter();
  work(slice.block_index().x, out);
}

template <class Work>
class block_workload : public digest_workload {
 public:
  block_workload(unsigned blocks, Work work) : work_(work), blocks_(blocks) {}

  void queue_whole() final { plain_kernel<<<blocks_, threads>>>(work_, output()); }

  chunked::report run_sliced(std::size_t way, const chunked::options& options) final {
    const chunked::launch_shape shape{blocks_, threads};
    return way == 0 ? chunked_launch(shape, options, sliced_kernel<Work>, work_, output())
                    : chunked_launch(shape, options, compact_kernel<Work>, work_, output());
  }

  chunked::report run_rewritten(const chunked::options& options) final {
    return chunked_launch({blocks_, threads}, options, plain_kernel<Work>, work_, output());
  }

  [[nodiscard]] int added_registers(std::size_t way) const final {
    return (way == 0 ? registers_of(sliced_kernel<Work>) : registers_of(compact_kernel<Work>)) -
           registers_of(plain_kernel<Work>);
  }

  [[nodiscard]] std::vector<split> splits() final {
    const auto launch = [this](unsigned first, unsigned count) {
      split_kernel<<<count, threads>>>(work_, output(), first);
    };
    return {split_by_waves(blocks_, wave_of(split_kernel<Work>, threads), launch)};
  }

 protected:
  Work work_;

 private:
  unsigned blocks_;
};

class streaming_workload final : public block_workload<streaming> {
 public:
  streaming_workload() : block_workload(560 * streaming::pieces, {}) {
    fill_kernel<<<static_cast<unsigned>(words_.size() / threads), threads>>>(words_.data());
    work_.data = reinterpret_cast<const uint4*>(words_.data());
  }

 private:
  example::device_array<unsigned> words_{std::size_t{4} * streaming::pieces * streaming::loads *
                                         threads};
};

template <class Cost>
std::unique_ptr<workload> make_arithmetic(unsigned blocks, Cost cost) {
  return std::make_unique<block_workload<arithmetic<Cost>>>(blocks, arithmetic<Cost>{cost});
}

unsigned full_wave() { return wave_of(plain_kernel<arithmetic<even_cost>>, threads); }

}  // namespace

void add_block_workloads(std::vector<workload_entry>& entries) {
  const std::vector<std::string> ways{"slice", "compact_slice"};
  for_each_block_job([&](const char* name, const targets& aims, auto shape) {
    entries.push_back({name, ways, aims,
                       [shape] {
                         const auto job = shape(full_wave());
                         return make_arithmetic(job.first, job.second);
                       },
                       kernel_kind::other});
  });
  entries.push_back({"memory_bound", ways, long_block_targets,
                     [] { return std::make_unique<streaming_workload>(); }, kernel_kind::other});
  entries.push_back({"even_50us_x10",
                     {"", "compact_slice"},
                     long_block_targets,
                     [] { return make_arithmetic(40'000 * full_wave(), even_cost{50}); },
                     kernel_kind::other,
                     false,
                     1});
}

}  // namespace bench
