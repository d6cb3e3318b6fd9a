// A program that needs only <chunked/launch.cuh>. Without a GPU, it expects a refusal.

#include <chunked/launch.cuh>

namespace {

__global__ void count_up(unsigned* total, unsigned steps, chunked::compact_slice slice = {}) {
  slice.enter();
  slice.loop(0U, steps, [=](unsigned /*i*/) { atomicAdd(total, 1U); });
}

}  // namespace

int main() {
  unsigned* total = nullptr;
  const bool has_gpu = cudaMallocManaged(&total, sizeof *total) == cudaSuccess;
  try {
    if (has_gpu) *total = 0;
    chunked_launch({3, 5}, count_up, total, 7U);
    chunked::free_idle_memory();
    return *total == 105 ? 0 : 1;
  } catch (const chunked::error& problem) {
    return !has_gpu && problem.kind() == chunked::failure::no_device ? 0 : 2;
  }
}
