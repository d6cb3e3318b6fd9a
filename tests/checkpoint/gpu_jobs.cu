#include <checkpoint/gpu_jobs.hpp>
#include <support/gpu_operations.cuh>
#include <support/range_counter.cuh>

#include <device_array.hpp>

#include <chunked/chunked.cuh>

namespace test {
namespace {

__device__ unsigned variable[4];

__global__ void shared_count(unsigned* counters, chunked::slice slice = {}) {
  slice.enter();
  __shared__ unsigned steps[1024];
  unsigned& own = steps[threadIdx.x * 31UL];
  own = 0;
  slice.loop(0, 100, [&own](int /*i*/) {
    spend(20'000);
    ++own;
  });
  if (threadIdx.x == blockIdx.x % blockDim.x) counters[blockIdx.x] += own == 100 ? 1 : 1000;
}

__global__ void write_late(std::uint64_t nanoseconds, unsigned* target, unsigned value) {
  spend(nanoseconds);
  *target = value;
}

__global__ void stray_write(unsigned* counters, unsigned bad_block, chunked::slice slice = {}) {
  slice.enter();
  spend(200'000);
  counters[blockIdx.x == bad_block ? std::size_t{1} << 38 : blockIdx.x] = 1;
}

}  // namespace

chunked::report count_in_shared(unsigned* counters, unsigned blocks, cudaStream_t stream,
                                const chunked::options& options, bool crowded) {
  example::check(cudaFuncSetAttribute(shared_count, cudaFuncAttributePreferredSharedMemoryCarveout,
                                      crowded ? 5 : 100),
                 "setting the carve-out");
  return chunked_launch({blocks, 32, 0, stream}, options, shared_count, counters);
}

void count_on_stream(unsigned* counters, std::uint64_t begin, std::uint64_t end,
                     cudaStream_t stream) {
  range_counter(counters, stream)(begin, end);
}

void write_after(chunked::duration wait, unsigned* target, unsigned value, cudaStream_t stream) {
  write_late<<<1, 1, 0, stream>>>(static_cast<std::uint64_t>(wait.count() * 1e9), target, value);
}

unsigned* device_variable() { return variable; }

unsigned* address_of_device_variable() {
  void* address = nullptr;
  example::check(cudaGetSymbolAddress(&address, variable), "finding a variable");
  return static_cast<unsigned*>(address);
}

chunked::report write_out_of_bounds(unsigned* counters, unsigned blocks, unsigned bad_block,
                                    const chunked::options& options) {
  return chunked_launch({blocks, 1}, options, stray_write, counters, bad_block);
}

}  // namespace test
