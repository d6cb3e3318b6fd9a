// A job leaves the rest of the program alone.

#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/stream.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <future>
#include <stdexcept>

namespace test {
namespace {

using namespace std::chrono_literals;

/// A job of a few milliseconds and many slices.
class counting_job {
 public:
  explicit counting_job(const backend& gpu) : blocks_(gpu.wave() * 40), visits_(blocks_) {}

  chunked::report run(cudaStream_t on, const chunked::options& options = quiet(500us)) const {
    return chunked_launch({blocks_, 1, 0, on}, options, count_visits<chunked::slice>,
                          visits_.data(), block_cost{50'000});
  }

  [[nodiscard]] bool ran_times(unsigned times) const {
    return all_equal(visits_.to_vector(), times);
  }

 private:
  unsigned blocks_;
  buffer<unsigned> visits_;
};

/// Runs until the host sets the flag. It gives up after ten seconds, so that nothing hangs.
__global__ void wait_for_flag(const volatile int* flag) {
  for (int turn = 0; turn < 10'000 && *flag == 0; ++turn) spend(1'000'000);
}

__global__ void write_late(unsigned* value) {
  spend(500'000'000);
  *value = 41;
}

__global__ void increment(unsigned* value, chunked::slice slice = {}) {
  slice.enter();
  ++*value;
}

__global__ void fail(chunked::slice slice = {}) {
  slice.enter();
  __trap();
}

TEST_CASE("a job runs on default streams and on created ones") {
  const backend gpu;
  const counting_job job(gpu);
  const stream blocking(cudaStreamDefault);
  const stream independent;
  for (cudaStream_t on : {cudaStream_t{}, cudaStreamPerThread, blocking.get(), independent.get()}) {
    CHECK(job.run(on).slices > 1);
    CHECK(cudaStreamQuery(on) == cudaSuccess);
  }
  CHECK(job.ran_times(4));
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("a job comes after earlier work on its stream and does not count that time") {
  require_gpu();
  const stream own;
  const buffer<unsigned> value(1);
  write_late<<<1, 1, 0, own.get()>>>(value.data());
  const chunked::report report = chunked_launch({1, 1, 0, own.get()}, increment, value.data());
  CHECK(value.to_vector()[0] == 42);
  CHECK(report.longest_slice < report.elapsed / 2);
}

TEST_CASE("a job does not wait for another stream even when it has to allocate") {
  const backend gpu;
  const counting_job job(gpu);
  const stream own;
  const stream inner;
  const stream other;
  // CUDA puts the first launch of any kernel behind all running work, and a job has two kernels.
  // This loads them, and leaves one workspace, so the inner job below has to allocate its own.
  job.run(own.get());
  int* flag = nullptr;
  REQUIRE(cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped) == cudaSuccess);
  *flag = 0;
  wait_for_flag<<<1, 1, 0, other.get()>>>(flag);

  chunked::options options = quiet(500us);
  options.on_progress = [&](const chunked::progress& update) {
    if (update.slices == 1) job.run(inner.get());
  };
  job.run(own.get(), options);
  CHECK(cudaStreamQuery(other.get()) == cudaErrorNotReady);

  *static_cast<volatile int*>(flag) = 1;
  REQUIRE(cudaStreamSynchronize(other.get()) == cudaSuccess);
  REQUIRE(cudaFreeHost(flag) == cudaSuccess);
  CHECK(job.ran_times(3));
}

TEST_CASE("jobs on several threads run side by side") {
  const backend gpu;
  const bool share_a_stream = GENERATE(false, true);
  const counting_job job(gpu);
  const stream shared;
  std::array<std::future<void>, 4> threads;
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int turn = 0; turn < 3; ++turn) {
        job.run(share_a_stream ? shared.get() : cudaStreamPerThread);
      }
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  CHECK(job.ran_times(12));
}

TEST_CASE("after an exception nothing is in flight and the next job works") {
  const backend gpu;
  const stream own;
  chunked::options options = quiet(500us);
  options.on_progress = [](const chunked::progress&) { throw std::logic_error("from the user"); };
  const counting_job broken_off(gpu);
  CHECK_THROWS_AS(broken_off.run(own.get(), options), std::logic_error);
  CHECK(cudaStreamQuery(own.get()) == cudaSuccess);

  const counting_job next(gpu);
  next.run(own.get());
  CHECK(next.ran_times(1));
}

TEST_CASE("jobs work after cudaDeviceReset and leave the device flags alone") {
  const backend gpu;
  for (int turn = 0; turn < 3; ++turn) {
    {
      const counting_job job(gpu);
      unsigned before = 0;
      unsigned after = 0;
      REQUIRE(cudaGetDeviceFlags(&before) == cudaSuccess);
      job.run(nullptr);
      REQUIRE(cudaGetDeviceFlags(&after) == cudaSuccess);
      CHECK(job.ran_times(1));
      CHECK(before == after);
    }
    REQUIRE(cudaDeviceReset() == cudaSuccess);
  }
}

TEST_CASE("a capturing stream is refused and other streams work during the capture",
          "[api_error]") {
  const backend gpu;
  const counting_job job(gpu);
  const stream capturing(cudaStreamDefault);
  const stream other;
  REQUIRE(cudaStreamBeginCapture(capturing.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  check_misuse("capturing a graph", [&] { job.run(capturing.get()); });
  check_misuse("capturing a graph", [&] { job.run(cudaStreamLegacy); });
  job.run(other.get());
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamEndCapture(capturing.get(), &graph) == cudaSuccess);
  REQUIRE(cudaGraphDestroy(graph) == cudaSuccess);
  CHECK(job.ran_times(1));
}

// The fault ends CUDA for the process, so this test is hidden and CTest runs it by itself.
TEST_CASE("a kernel that faults is reported as such", "[.trap][fault]") {
  require_gpu();
  check_error(chunked::failure::kernel_fault, "compute-sanitizer",
              [] { chunked_launch({1, 1}, fail); });
}

}  // namespace
}  // namespace test
