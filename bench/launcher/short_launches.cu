// Makes 100,000 launches of a few microseconds each. It prints a checksum. It stops after
// each 10,000, as paced_program.hpp describes.
//
//   same      a kernel with no loop, and the same arguments each time
//   counted   a grid-stride loop, with the launch's number as an argument
//   by_data   a loop that ends when its data says so, with the same arguments each time
//   both      that loop, with the launch's number as an argument

#include <iostream>
#include <numeric>
#include <string_view>
#include <vector>

namespace {

constexpr unsigned blocks = 64;
constexpr unsigned threads = 256;
constexpr unsigned count = blocks * threads;

__global__ void step(unsigned* values, unsigned amount) {
  unsigned& own = values[blockIdx.x * blockDim.x + threadIdx.x];
  own = own * 3 + amount;
}

__global__ void strided_step(unsigned* values, unsigned amount, int size) {
  const auto stride = static_cast<int>(gridDim.x * blockDim.x);
  for (auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); i < size; i += stride)
    values[i] = values[i] * 3 + amount;
}

__global__ void repeated_step(unsigned* values, unsigned amount) {
  unsigned& own = values[blockIdx.x * blockDim.x + threadIdx.x];
  unsigned value = own * 5 + amount;
  while (value % 4 == 0) value = value / 4 + 1;
  own = value;
}

void wait_for_turn() {
  cudaDeviceSynchronize();
  std::cout << "ready\n" << std::flush;
  std::cin.ignore();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc == 2 ? argv[1] : "same";
  std::vector<unsigned> values(count);
  std::iota(values.begin(), values.end(), 0U);
  unsigned* on_device = nullptr;
  cudaMalloc(&on_device, sizeof(unsigned) * count);
  cudaMemcpy(on_device, values.data(), sizeof(unsigned) * count, cudaMemcpyDefault);

  const bool is_plain = kind == "same";
  const bool is_strided = kind == "counted";
  const bool changes = is_strided || kind == "both";
  for (unsigned i = 0; i < 100'000; ++i) {
    if (i % 10'000 == 0) wait_for_turn();
    const unsigned amount = changes ? i : 1;
    if (is_plain) {
      step<<<blocks, threads>>>(on_device, amount);
    } else if (is_strided) {
      strided_step<<<blocks, threads>>>(on_device, amount, count);
    } else {
      repeated_step<<<blocks, threads>>>(on_device, amount);
    }
  }
  wait_for_turn();
  cudaMemcpy(values.data(), on_device, sizeof(unsigned) * count, cudaMemcpyDefault);
  std::cout << std::accumulate(values.begin(), values.end(), 0U) << '\n';
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
