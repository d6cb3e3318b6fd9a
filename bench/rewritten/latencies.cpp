#include "measurements.hpp"

#include <unedited/shape_run.hpp>

#include <algorithm>
#include <chrono>
#include <future>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

using host_clock = std::chrono::steady_clock;

template <class Call>
double median_microseconds(const Call& call) {
  std::vector<std::chrono::duration<double, std::micro>> times(2001);
  for (auto& time : times) {
    const auto start = host_clock::now();
    call();
    time = host_clock::now() - start;
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2].count();
}

figures tiny_job(const char* name) {
  constexpr unsigned warp = 32;
  const unedited::shape_kernel kernel = unedited::find_kernel(name);
  const unedited::words zeros(unedited::input_words);
  const example::device_array<unsigned> in(zeros);
  const example::device_array<unsigned> once(zeros);
  const example::device_array<unsigned> in_jobs(zeros);

  unsigned* out = once.data();
  const unsigned* input = in.data();
  int n = 1;
  void* arguments[] = {static_cast<void*>(&out), static_cast<void*>(&input), &n};
  const double plain = median_microseconds([&] {
    cudaLaunchKernel(reinterpret_cast<const void*>(kernel), 1, warp, arguments, 0, nullptr);
    cudaStreamSynchronize(nullptr);
  });
  const double job =
      median_microseconds([&] { chunked_launch({1, warp}, kernel, in_jobs.data(), input, n); });
  if (in_jobs.to_vector() != once.to_vector()) throw std::runtime_error("the results differ");
  return {{{"plain_us", plain}, {"extra_us", job - plain}}, {}};
}

/// From the call of cancel() to the return of chunked_launch, at the default budget.
figures cancel_delay(unsigned blocks, unsigned threads) {
  const unedited::shape& stuck = unedited::shape_named("stuck_inner_loop");
  const unedited::shape_run endless(stuck, {blocks, threads, -1});
  const unedited::shape_run finite(stuck, {blocks, threads, 1000});
  const unedited::words expected = finite.plain_result();
  const auto check_next_job = [&] {
    finite.clear();
    finite.job({});
    if (finite.result() != expected) throw std::runtime_error("the next job's result differs");
  };

  check_next_job();
  std::vector<std::chrono::duration<double, std::milli>> delays;
  for (int trial = 0; trial < 20; ++trial) {
    const chunked::options options;
    endless.clear();
    auto cancelled_at = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(10 + 3 * trial));
      const auto now = host_clock::now();
      options.control.cancel();
      return now;
    });
    const chunked::report report = endless.job(options);
    const auto ended_at = host_clock::now();
    delays.emplace_back(ended_at - cancelled_at.get());
    if (report.outcome != chunked::outcome::cancelled) throw std::runtime_error("not cancelled");
    check_next_job();
  }
  std::sort(delays.begin(), delays.end());
  return {{{"median_ms", delays[delays.size() / 2].count()}, {"worst_ms", delays.back().count()}},
          {}};
}

}  // namespace

std::vector<measurement> latency_measurements() {
  return {{"tiny_job/no_loop", [] { return tiny_job("no_loop"); }},
          {"tiny_job/with_loop", [] { return tiny_job("every_thread"); }},
          {"cancel/one_warp", [] { return cancel_delay(1, 32); }},
          {"cancel/full_device", [] { return cancel_delay(2112, 256); }}};
}

}  // namespace bench
