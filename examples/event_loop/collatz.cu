#include <device_array.hpp>
#include <event_loop/collatz.hpp>

#include <chunked/chunked.cuh>

#include <cstdio>
#include <exception>

namespace {

/// Keeps the steps in the upper half of `best`, and the start's complement in the lower.
struct follow_chain {
  unsigned long long* best;

  __device__ void operator()(std::uint64_t start) const {
    // No chain that starts below 2^32 leaves 64 bits.
    unsigned long long steps = 0;
    for (std::uint64_t n = start; n > 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) ++steps;
    const unsigned long long mark = steps << 32 | (UINT32_MAX - start);
    if (mark > *best) atomicMax(best, mark);
  }
};

}  // namespace

extern "C" void longest_collatz_chain(int device, cudaStream_t stream, std::uint64_t limit,
                                      const chunked::options* options, collatz_result* result) {
  *result = {};
  try {
    // The current device belongs to the thread, so a worker has to choose it too.
    example::check(cudaSetDevice(device), "cannot use the GPU");
    const example::device_array<unsigned long long> best(1);
    example::check(cudaMemsetAsync(best.data(), 0, sizeof *best.data(), stream), "cannot clear");
    const chunked::report report =
        chunked::for_each({limit, stream}, *options, follow_chain{best.data()});

    const unsigned long long mark = best.to_vector()[0];
    result->start = UINT32_MAX - (mark & UINT32_MAX);
    result->steps = static_cast<unsigned>(mark >> 32);
    if (report.outcome == chunked::outcome::cancelled) result->status = collatz_result::cancelled;
  } catch (const std::exception& problem) {
    result->status = collatz_result::failed;
    static_cast<void>(std::snprintf(result->error, sizeof result->error, "%s", problem.what()));
  }
}
