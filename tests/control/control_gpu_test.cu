// A control over the three entry points that use the GPU.

#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/meddler.hpp>
#include <support/observer.hpp>
#include <support/range_job.cuh>
#include <support/stream.hpp>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <atomic>
#include <future>
#include <numeric>
#include <stdexcept>
#include <thread>

// In this file, nvcc 13.0 hangs on the `nv_diagnostic push` and `pop` around each test case.
#undef CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#undef CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION

namespace test {
namespace {

using namespace std::chrono_literals;
using chunked::outcome;

struct count_slowly {
  unsigned* visits;
  std::uint64_t size;

  __device__ void operator()(std::uint64_t index) const {
    spend(100'000);
    if (index % 1024 == 0) atomicAdd(&visits[index / 1024 % size], 1U);
  }
};

/// Says that it runs, and then runs for hours.
__global__ void run_on(volatile int* runs, chunked::slice slice = {}) {
  slice.enter();
  *runs = 1;
  slice.loop(0, 1 << 30, [](int) { spend(10'000); });
}

__global__ void delay() { spend(100'000'000); }

/// Jobs of some tens of milliseconds that add one to each counter.
class any_job {
 public:
  void add_one(const chunked::options& options, outcome expected = outcome::finished) const {
    const chunked::report report = run(options);
    CHECK(report.outcome == expected);
    CHECK(is_drained());
  }

  [[nodiscard]] chunked::report run(const chunked::options& options) const {
    const chunked::launch_shape shape{size_, 1024, 0, own_.get()};
    unsigned* const visits = visits_.data();
    const block_cost cost{100'000};
    switch (kind_) {
      case 0:
        return chunked_launch(shape, options, count_visits<chunked::slice>, visits, cost);
      case 1:
        return chunked_launch(shape, options, count_visits<chunked::compact_slice>, visits, cost);
      case 2:
        return chunked::for_each({size_ * 1024, own_.get()}, options, count_slowly{visits, size_});
      default:
        return chunked::for_each_range({size_, own_.get()}, options,
                                       range_counter(visits, own_.get()));
    }
  }

  [[nodiscard]] bool is_drained() const { return cudaStreamQuery(own_.get()) == cudaSuccess; }

  /// In the jobs that have finished.
  [[nodiscard]] bool ran_times(unsigned times) const {
    return all_equal(visits_.to_vector(), times * (kind_ < 2 ? 1024 : 1));
  }

  [[nodiscard]] double mean_count() const {
    const std::vector<unsigned> visits = visits_.to_vector();
    return std::accumulate(visits.begin(), visits.end(), 0.0) / static_cast<double>(size_) /
           (kind_ < 2 ? 1024 : 1);
  }

 private:
  static int each_kind() { return GENERATE(range(0, 4)); }

  backend gpu_;
  int kind_ = each_kind();
  std::uint64_t size_ = kind_ == 3 ? 5000 : gpu_.multiprocessors() * 1000;
  stream own_;
  buffer<unsigned> visits_{size_};
};

TEST_CASE("pauses from another thread drain the stream and lose no work") {
  const any_job job;
  chunked::options options = quiet(GENERATE(chunked::duration{1ms}, 50ms));
  if (GENERATE(false, true)) {
    options.on_progress = [](const chunked::progress&) { std::this_thread::sleep_for(300us); };
  }
  std::atomic<bool> was_busy{false};
  {
    const meddler other(options.control, 1, 2ms, [&] { was_busy = was_busy || !job.is_drained(); });
    job.add_one(options);
  }
  CHECK(!was_busy);
  CHECK(job.ran_times(1));
}

TEST_CASE("a callback can pause its job and read the buffers") {
  const any_job job;
  chunked::options options = quiet(5ms);
  options.on_progress = [&](const chunked::progress&) {
    options.control.pause();
    CHECK(job.is_drained());
    options.control.resume();
  };
  job.add_one(options);
  CHECK(job.ran_times(1));
  CHECK(options.control.progress().slices < 400);
}

TEST_CASE("a cancelled job reports what it did, and the next one is whole") {
  const any_job job;
  chunked::options options = quiet(3ms);
  options.on_progress = [&](const chunked::progress& update) {
    if (update.slices == 3) options.control.cancel();
  };
  job.add_one(options, outcome::cancelled);
  const double part = job.mean_count();
  CHECK(part < 1);
  CHECK(std::abs(options.control.progress().fraction - part) < 0.001);

  options.control.reset();
  options.on_progress = {};
  options.duty_cycle = 0.5;
  job.add_one(options);
  CHECK(std::abs(job.mean_count() - part - 1) < 1e-9);
}

TEST_CASE("a cancel from a new thread cuts a slice of an hour short, on any of many streams") {
  const backend gpu;
  int* runs = nullptr;
  REQUIRE(cudaHostAlloc(&runs, sizeof(int), cudaHostAllocMapped) == cudaSuccess);
  const std::array<stream, 40> streams;
  for (const stream& own : streams) {
    const chunked::options options = quiet(1h);
    *runs = 0;
    std::thread other([&] {
      while (*static_cast<volatile int*>(runs) == 0) std::this_thread::yield();
      options.control.cancel();
    });
    const chunked::report report =
        chunked_launch({gpu.wave(), 32, 0, own.get()}, options, run_on, runs);
    other.join();
    CHECK(report.outcome == outcome::cancelled);
  }
  REQUIRE(cudaFreeHost(runs) == cudaSuccess);
}

TEST_CASE("a cancel reaches a first slice that waits behind the stream's earlier work") {
  require_gpu();
  // The first job of a context also has to set up the word that a cancel writes to.
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  const stream own;
  const buffer<int> runs(1);
  for (int job = 0; job < 2; ++job) {
    const chunked::options options = quiet(1h);
    delay<<<1, 1, 0, own.get()>>>();
    std::thread other([&] {
      std::this_thread::sleep_for(50ms);
      options.control.cancel();
    });
    const chunked::report report =
        chunked_launch({1, 1, 0, own.get()}, options, run_on, runs.data());
    other.join();
    CHECK(report.outcome == outcome::cancelled);
  }
}

}  // namespace
}  // namespace test
