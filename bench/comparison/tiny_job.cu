#include "tiny_job.hpp"

#include <device_array.hpp>

#include <chunked/chunked.cuh>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <vector>

namespace bench {
namespace {

__global__ void plain_store(unsigned* out) { out[threadIdx.x] = threadIdx.x; }

__global__ void sliced_store(unsigned* out, chunked::slice slice = {}) {
  slice.enter();
  out[threadIdx.x] = threadIdx.x;
}

template <class Call>
double median_microseconds(const Call& call) {
  std::vector<std::chrono::duration<double, std::micro>> times(2001);
  for (auto& time : times) {
    const auto start = std::chrono::steady_clock::now();
    call();
    time = std::chrono::steady_clock::now() - start;
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2].count();
}

void tiny_job(benchmark::State& state) {
  constexpr unsigned warp = 32;
  const example::device_array<unsigned> out(warp);
  for ([[maybe_unused]] auto iteration : state) {
    const double plain = median_microseconds([&] {
      plain_store<<<1, warp>>>(out.data());
      cudaStreamSynchronize(nullptr);
    });
    const double sliced =
        median_microseconds([&] { chunked_launch({1, warp}, sliced_store, out.data()); });
    state.counters["plain_us"] = plain;
    state.counters["extra_us"] = sliced - plain;
  }
}

}  // namespace

void register_tiny_job() { benchmark::RegisterBenchmark(tiny_job_name, tiny_job)->Iterations(1); }

}  // namespace bench
