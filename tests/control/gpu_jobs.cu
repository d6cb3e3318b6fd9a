#include <control/gpu_jobs.hpp>
#include <support/gpu_operations.cuh>
#include <support/range_counter.cuh>

#include <chunked/chunked.cuh>

#include <type_traits>

namespace test {
namespace {

constexpr unsigned threads = 1024;

struct count_slowly {
  unsigned* counters;

  __device__ void operator()(std::uint64_t index) const {
    spend(100'000);
    if (index % threads == 0) atomicAdd(&counters[index / threads], 1U);
  }
};

template <class Slice>
__global__ void count_blocks(count_slowly count, Slice slice = {}) {
  slice.enter();
  std::uint64_t block = blockIdx.x;
  if constexpr (std::is_same_v<Slice, chunked::compact_slice>) block = slice.block_index().x;
  count(block * threads + threadIdx.x);
}

__global__ void run_on(volatile int* runs, chunked::slice slice = {}) {
  slice.enter();
  *runs = 1;
  slice.loop(0, 1 << 30, [](int) { spend(10'000); });
}

__global__ void delay() { spend(100'000'000); }

}  // namespace

chunked::report add_one(entry_point way, const chunked::options& options, cudaStream_t stream,
                        unsigned* counters, std::uint64_t size) {
  const chunked::launch_shape shape{size, threads, 0, stream};
  const count_slowly count{counters};
  switch (way) {
    case entry_point::slice:
      return chunked_launch(shape, options, count_blocks<chunked::slice>, count);
    case entry_point::compact_slice:
      return chunked_launch(shape, options, count_blocks<chunked::compact_slice>, count);
    case entry_point::for_each:
      return chunked::for_each({size * threads, stream}, options, count);
    default:
      return chunked::for_each_range({size, stream}, options, range_counter(counters, stream));
  }
}

chunked::report run_for_hours(const chunked::launch_shape& shape, const chunked::options& options,
                              int* runs) {
  return chunked_launch(shape, options, run_on, runs);
}

void queue_delay(cudaStream_t stream) { delay<<<1, 1, 0, stream>>>(); }

}  // namespace test
