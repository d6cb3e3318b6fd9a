// Makes 100,000 launches of a few microseconds each. It prints a checksum, and on stderr their
// time, and that of all but the first 1,000.
//
//   same      a kernel with no loop, and the same arguments each time
//   counted   a grid-stride loop, with the launch's number as an argument
//   by_data   a loop that ends when its data says so, with the same arguments each time
//   both      that loop, with the launch's number as an argument

#include <chrono>
#include <cstdio>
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
  const auto began = std::chrono::steady_clock::now();
  auto warmed_up = began;
  for (unsigned i = 0; i < 100'000; ++i) {
    if (i == 1000) warmed_up = std::chrono::steady_clock::now();
    const unsigned amount = changes ? i : 1;
    if (is_plain) {
      step<<<blocks, threads>>>(on_device, amount);
    } else if (is_strided) {
      strided_step<<<blocks, threads>>>(on_device, amount, count);
    } else {
      repeated_step<<<blocks, threads>>>(on_device, amount);
    }
  }
  cudaMemcpy(values.data(), on_device, sizeof(unsigned) * count, cudaMemcpyDefault);
  const auto ended = std::chrono::steady_clock::now();
  using milliseconds = std::chrono::duration<double, std::milli>;
  static_cast<void>(std::fprintf(stderr, "work_ms %f\nwarm_ms %f\n",
                                 milliseconds(ended - began).count(),
                                 milliseconds(ended - warmed_up).count()));
  std::printf("%u\n", std::accumulate(values.begin(), values.end(), 0U));
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
