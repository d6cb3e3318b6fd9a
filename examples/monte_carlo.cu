// Integrates exp(-x^2 - y^2) over the unit square. The grid fits on the GPU at once, so the job
// is sliced by suspending the threads in their loop.

#include <device_array.hpp>
#include <example_main.hpp>

#include <chunked/chunked.cuh>

#include <curand_kernel.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

namespace {

constexpr unsigned blocks = 64;
constexpr unsigned threads = 128;
constexpr int samples = 1 << 20;

__global__ void integrate(double* means) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  curandState generator;
  curand_init(1, id, 0, &generator);
  double total = 0;
  for (int sample = 0; sample < samples; ++sample) {
    const float x = curand_uniform(&generator);
    const float y = curand_uniform(&generator);
    total += expf(-x * x - y * y);
  }
  means[id] = total / samples;
}

bool run() {
  const example::device_array<double> device_means(std::size_t{blocks} * threads);
  chunked::options options;
  options.budget = std::chrono::milliseconds(16);
  options.on_progress = chunked::progress_bar("sampling");
  chunked_launch({blocks, threads}, options, integrate, device_means.data());

  const std::vector<double> means = device_means.to_vector();
  const double estimate = std::accumulate(means.begin(), means.end(), 0.0) / blocks / threads;
  const double exact = std::atan(1.0) * std::erf(1.0) * std::erf(1.0);
  std::printf("estimate %.7f, exact %.7f\n", estimate, exact);
  // Five standard errors. The integrand's standard deviation is under 0.22.
  return std::abs(estimate - exact) < 5 * 0.22 / std::sqrt(1.0 * samples * blocks * threads);
}

}  // namespace

int main() { return example::exit_status(run); }
