// A new user's first program. Without a GPU, it runs the same job on the CPU.

#ifdef COPIED_SINGLE_FILE
#include "chunked.cuh"
#else
#include <chunked/chunked.cuh>
#endif

#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

namespace {

constexpr unsigned blocks = 8;
constexpr unsigned threads = 32;
constexpr unsigned count = blocks * threads;

__global__ void triangle_numbers(unsigned* numbers, chunked::slice slice = {}) {
  slice.enter();
  const unsigned n = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned total = 0;
  slice.loop(0U, n + 1, [](unsigned i, unsigned& sum) { sum += i; }, total);
  numbers[n] = total;
}

bool run_job() {
  chunked::options options;
  options.stress = true;
  std::vector<unsigned> numbers(count);
  chunked::report report;
  if (chunked::devices().empty()) {
    report = chunked::for_each_cpu(count, options, [&](std::uint64_t n) {
      for (unsigned i = 0; i <= n; ++i) numbers[n] += i;
    });
  } else {
    unsigned* on_device = nullptr;
    cudaMalloc(&on_device, count * sizeof(unsigned));
    report = chunked_launch({blocks, threads}, options, triangle_numbers, on_device);
    cudaMemcpy(numbers.data(), on_device, count * sizeof(unsigned), cudaMemcpyDeviceToHost);
  }
  for (unsigned n = 0; n < count; ++n) {
    if (numbers[n] != n * (n + 1) / 2) return false;
  }
  return report.slices > 1;
}

}  // namespace

int main() {
  try {
    return run_job() ? 0 : 1;
  } catch (const std::exception& problem) {
    std::puts(problem.what());
    return 2;
  }
}
