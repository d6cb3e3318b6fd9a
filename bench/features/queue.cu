// Queued jobs beside plain launches, by the host's clock. `edited` says whether the kernel has a
// slice. Each figure is a median.

#include "whole_jobs.hpp"

#include <device_array.hpp>
#include <launch_timer.hpp>

#include <chunked/chunked.cuh>

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

namespace bench::queue {
namespace {

using chunked::duration;
using example::check;
using host_clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr unsigned threads = 256;
constexpr unsigned full_device = 1056;

__device__ float wave_step(float x, int i) {
  for (int k = 0; k < 32; ++k) x = __sinf(x) + static_cast<float>(i);
  return x;
}

__global__ void wave(float* values, int steps) {
  auto x = static_cast<float>(threadIdx.x);
  for (int i = 0; i < steps; ++i) x = wave_step(x, i);
  values[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

__global__ void edited_wave(float* values, int steps, chunked::slice slice = {}) {
  slice.enter();
  auto x = static_cast<float>(threadIdx.x);
  slice.loop(0, steps, [](int i, float& kept) { kept = wave_step(kept, i); }, x);
  values[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

__global__ void urgent_work() {}

class stream {
 public:
  explicit stream(int priority = 0) {
    check(cudaStreamCreateWithPriority(&handle_, cudaStreamNonBlocking, priority), "no stream");
  }
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;
  ~stream() { cudaStreamDestroy(handle_); }

  [[nodiscard]] cudaStream_t get() const { return handle_; }

 private:
  cudaStream_t handle_{};
};

/// One of the two kernels, with a stream and an output of its own.
class waves {
 public:
  waves(bool is_edited, unsigned blocks)
      : is_edited_(is_edited), blocks_(blocks), values_(std::size_t{blocks} * threads) {}

  void launch(int steps) const {
    if (is_edited_) {
      edited_wave<<<blocks_, threads, 0, on()>>>(values_.data(), steps);
    } else {
      wave<<<blocks_, threads, 0, on()>>>(values_.data(), steps);
    }
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): the handle may be dropped
  chunked::queued_job enqueue(const chunked::options& options, int steps) const {
    const chunked::launch_shape shape{blocks_, threads, 0, on()};
    return is_edited_ ? chunked::enqueue(shape, options, edited_wave, values_.data(), steps)
                      : chunked::enqueue(shape, options, wave, values_.data(), steps);
  }

  void run(const chunked::options& options, int steps) const {
    const chunked::launch_shape shape{blocks_, threads, 0, on()};
    is_edited_ ? chunked_launch(shape, options, edited_wave, values_.data(), steps)
               : chunked_launch(shape, options, wave, values_.data(), steps);
  }

  /// Clears the output.
  [[nodiscard]] std::vector<float> take_result() const {
    std::vector<float> found = values_.to_vector();
    check(cudaMemset(values_.data(), 0, found.size() * sizeof(float)), "cannot clear");
    return found;
  }

  [[nodiscard]] cudaStream_t on() const { return stream_.get(); }

 private:
  bool is_edited_;
  unsigned blocks_;
  example::device_array<float> values_;
  stream stream_;
};

/// Until the device is idle again.
template <class Work>
duration time_once(const Work& work) {
  check(cudaDeviceSynchronize(), "earlier work failed");
  const auto start = host_clock::now();
  work();
  check(cudaDeviceSynchronize(), "the work failed");
  return host_clock::now() - start;
}

duration median_of(std::vector<duration> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Of five runs, after one that loads and allocates.
template <class Work>
duration time_warm(const Work& work) {
  time_once(work);
  std::vector<duration> times(5);
  for (duration& time : times) time = time_once(work);
  return median_of(times);
}

void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

double resident_kilobytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1024;
}

double free_device_kilobytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cannot examine the memory");
  return static_cast<double>(free) / 1024;
}

void twenty_streams(benchmark::State& state) {
  const auto blocks = static_cast<unsigned>(state.range(1));
  const int steps = blocks < full_device ? 60'000 : 10'000;
  std::vector<std::unique_ptr<waves>> all(20);
  for (auto& one : all) one = std::make_unique<waves>(state.range(0) != 0, blocks);
  for ([[maybe_unused]] auto iteration : state) {
    const duration plain = time_warm([&] {
      for (const auto& one : all) one->launch(steps);
    });
    const std::vector<float> expected = all[0]->take_result();
    for (const auto& one : all) static_cast<void>(one->take_result());
    const auto queue_all = [&] {
      for (const auto& one : all) one->enqueue({16ms}, steps);
    };
    chunked::free_idle_memory();
    all[0]->enqueue({16ms}, steps).wait();
    state.counters["first_ratio"] = time_once(queue_all) / plain;
    for (const auto& one : all) static_cast<void>(one->take_result());
    const duration queued = time_warm(queue_all);
    for (const auto& one : all) require(one->take_result() == expected, "the results differ");
    state.SetIterationTime(queued.count());
    state.counters["plain_ms"] = plain / 1ms;
    state.counters["time_ratio"] = queued / plain;
  }
}

void thousand_jobs(benchmark::State& state) {
  const waves work(state.range(0) != 0, static_cast<unsigned>(state.range(1)));
  constexpr int jobs = 1000;
  const int steps = state.range(1) == 1 ? 1 : 16;
  for ([[maybe_unused]] auto iteration : state) {
    const duration plain = time_warm([&] {
      for (int job = 0; job < jobs; ++job) work.launch(steps);
    });
    const std::vector<float> expected = work.take_result();
    duration calls{};
    const duration queued = time_warm([&] {
      const auto start = host_clock::now();
      for (int job = 0; job < jobs; ++job) work.enqueue({}, steps);
      calls = host_clock::now() - start;
    });
    require(work.take_result() == expected, "the results differ");
    state.SetIterationTime(queued.count());
    state.counters["plain_us"] = plain / 1us / jobs;
    state.counters["extra_us"] = (queued - plain) / 1us / jobs;
    state.counters["call_us"] = calls / 1us / jobs;
  }
}

/// How memory grows over 100,000 jobs, once 10,000 have run. Each has a control of its own.
void many_jobs(benchmark::State& state) {
  const waves work(state.range(0) != 0, 1);
  const auto queue = [&](int jobs) {
    return time_once([&] {
      for (int job = 0; job < jobs; ++job) work.enqueue({}, job % 1000 == 0 ? 20'000 : 1);
    });
  };
  for ([[maybe_unused]] auto iteration : state) {
    queue(10'000);
    const double host = resident_kilobytes();
    const double device = free_device_kilobytes();
    state.SetIterationTime(queue(100'000).count());
    state.counters["host_kB"] = resident_kilobytes() - host;
    state.counters["device_kB"] = device - free_device_kilobytes();
  }
}

/// For about 0.2 s.
int long_job_steps(std::int64_t blocks) { return static_cast<int>(100'000'000 / blocks); }

/// Beside chunked_launch. Then again, with one urgent kernel after another on another stream.
void long_job(benchmark::State& state) {
  const waves work(state.range(0) != 0, static_cast<unsigned>(state.range(1)));
  const int steps = long_job_steps(state.range(1));
  const chunked::options options{std::chrono::milliseconds(state.range(2))};
  const stream urgent(-5);
  urgent_work<<<1, threads, 0, urgent.get()>>>();
  for ([[maybe_unused]] auto iteration : state) {
    time_once([&] { work.launch(steps); });
    const std::vector<float> expected = work.take_result();
    const duration blocking = time_warm([&] { work.run(options, steps); });
    static_cast<void>(work.take_result());
    const duration queued = time_warm([&] { work.enqueue(options, steps).wait(); });
    require(work.take_result() == expected, "the results differ");

    duration longest_wait{};
    for (const chunked::queued_job job = work.enqueue(options, steps); !job.done();) {
      const auto start = host_clock::now();
      urgent_work<<<1, threads, 0, urgent.get()>>>();
      check(cudaStreamSynchronize(urgent.get()), "the urgent kernel failed");
      longest_wait = std::max<duration>(longest_wait, host_clock::now() - start);
      std::this_thread::sleep_for(1ms);
    }
    state.SetIterationTime(queued.count());
    state.counters["over_blocking"] = queued / blocking;
    state.counters["urgent_ms"] = longest_wait / 1ms;
  }
}

/// From cancel() until a kernel behind the job has run, at the default budget.
void cancel_delay(benchmark::State& state) {
  const waves work(state.range(0) != 0, static_cast<unsigned>(state.range(1)));
  work.enqueue({}, 1).wait();
  for ([[maybe_unused]] auto iteration : state) {
    std::vector<duration> delays(20);
    auto running = 10ms;
    for (duration& delay : delays) {
      const chunked::options options;
      urgent_work<<<1, threads, 0, work.on()>>>();
      chunked::queued_job job = work.enqueue(options, INT32_MAX);
      urgent_work<<<1, threads, 0, work.on()>>>();
      std::this_thread::sleep_for(running += 3ms);
      const auto start = host_clock::now();
      options.control.cancel();
      check(cudaStreamSynchronize(work.on()), "the job failed");
      delay = host_clock::now() - start;
      require(job.wait().outcome == chunked::outcome::cancelled, "the job was not cancelled");
    }
    state.SetIterationTime(median_of(delays).count());
    state.counters["worst_ms"] = *std::max_element(delays.begin(), delays.end()) / 1ms;
  }
}

/// Of three long jobs, as CUPTI sees them.
void longest_launch(benchmark::State& state) {
  const waves work(state.range(0) != 0, static_cast<unsigned>(state.range(1)));
  const chunked::options options{std::chrono::milliseconds(state.range(2))};
  for ([[maybe_unused]] auto iteration : state) {
    chunked::free_idle_memory();  // The job's graph is to be made while CUPTI watches.
    std::uint64_t slices = 0;
    const launch_times times = time_launches([&] {
      for (int job = 0; job < 3; ++job) {
        slices += work.enqueue(options, long_job_steps(state.range(1))).wait().slices;
      }
      check(cudaDeviceSynchronize(), "the jobs failed");
    });
    require(times.launches.size() == slices, "CUPTI did not see each slice");
    state.SetIterationTime(times.longest.count());
  }
}

void as_long_jobs(benchmark::internal::Benchmark* family) {
  family->ArgNames({"edited", "blocks", "budget_ms"})
      ->ArgsProduct({{0, 1}, {full_device, 20'000, 1'000'000}, {100, 16}})
      ->Apply(as_whole_jobs);
}

BENCHMARK(twenty_streams)
    ->Name("queue/twenty_streams")
    ->ArgNames({"edited", "blocks"})
    ->ArgsProduct({{0, 1}, {6, full_device}})
    ->Apply(as_whole_jobs);
BENCHMARK(thousand_jobs)
    ->Name("queue/thousand_jobs")
    ->ArgNames({"edited", "blocks"})
    ->ArgsProduct({{0, 1}, {1, full_device}})
    ->Apply(as_whole_jobs);
BENCHMARK(many_jobs)
    ->Name("queue/many_jobs")
    ->ArgName("edited")
    ->Arg(0)
    ->Arg(1)
    ->Apply(as_whole_jobs);
BENCHMARK(long_job)->Name("queue/long_job")->Apply(as_long_jobs);
BENCHMARK(cancel_delay)
    ->Name("queue/cancel_delay")
    ->ArgNames({"edited", "blocks"})
    ->ArgsProduct({{0, 1}, {1, std::int64_t{2} * full_device, 1'000'000}})
    ->Apply(as_whole_jobs);
// The last, since CUPTI slows the host's calls.
BENCHMARK(longest_launch)->Name("queue/longest_launch")->Apply(as_long_jobs);

}  // namespace
}  // namespace bench::queue
