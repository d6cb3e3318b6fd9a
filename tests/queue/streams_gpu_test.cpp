// Queued jobs of rewritten kernels on streams, on the GPU.

#include <ptx/ptx_text.hpp>
#include <support/free_device_bytes.hpp>
#include <support/stream.hpp>
#include <unedited/job_checks.hpp>

#include <chunked/chunked.hpp>

#include <array>
#include <future>
#include <numeric>
#include <thread>
#include <vector>

namespace unedited::stream_tests {
namespace {

using chunked::outcome;

/// Its result depends on what its output held before, and so on the order of its jobs.
const std::string chained_ptx =
    test::kernel_text("ld.global.u32 %r0, [%mine]; add.u32 %x, %x, %r0;" + test::repeated());

words chained_result(words values, const std::vector<int>& counts) {
  for (const int count : counts) {
    for (unsigned id = 0; id < values.size(); ++id) {
      unsigned x = id + 1 + values[id];
      for (int i = 0; i < count; ++i) x = x * 1664525 + 1013904223;
      values[id] += x;
    }
  }
  return values;
}

TEST_CASE_METHOD(on_gpu, "enqueue returns at once, and later work and events wait for its job") {
  const test::stream own;
  const test::stream other;
  const device_words counts{words(all_threads)};
  const device_words stop{words(1)};
  const device_words copy{words(all_threads)};
  cudaEvent_t after = nullptr;
  check(cudaEventCreate(&after), "cannot create an event");
  chunked::options options = test::quiet(2ms);
  chunked::queued_job job = chunked::enqueue({test_blocks, test_threads, 0, own.get()}, options,
                                             special.count_until_told, counts.data(), stop.data());
  check(cudaMemcpyAsync(copy.data(), counts.data(), all_threads * sizeof(unsigned),
                        cudaMemcpyDeviceToDevice, own.get()),
        "cannot copy");
  check(cudaEventRecord(after, own.get()), "cannot record");
  while (options.control.progress().slices < 5) std::this_thread::yield();
  CHECK(!job.done());
  CHECK(cudaEventQuery(after) == cudaErrorNotReady);
  check(cudaMemsetAsync(stop.data(), 1, sizeof(unsigned), other.get()), "cannot stop the kernel");
  check(cudaEventSynchronize(after), "the job failed");
  CHECK(job.done());
  check_sliced(job.wait());
  check_same(copy.to_vector(), counts.to_vector());
  check(cudaEventDestroy(after), "cannot destroy an event");
}

TEST_CASE_METHOD(on_gpu, "thousands of queued jobs keep their arguments, in the memory of one") {
  const chunked::ptx_kernel kernel(chained_ptx, "main");
  const device_words out{words(64)};
  std::vector<int> counts;
  const auto queue_many = [&] {
    for (int job = 0; job < 3000; ++job) {
      counts.push_back(job % 500 == 0 ? 1'000'000 : 1 + job % 97);
      chunked::enqueue({2, 32}, test::quiet(1ms), kernel, out.data(), out.data(), counts.back());
    }
    check(cudaDeviceSynchronize(), "a job failed");
  };
  queue_many();
  const std::size_t before = test::free_device_bytes();
  queue_many();
  CHECK(test::free_device_bytes() == before);
  check_same(out.to_vector(), chained_result(words(64), counts));
}

TEST_CASE_METHOD(on_gpu,
                 "threads queue jobs on one stream, on their own, and on short-lived ones") {
  const chunked::ptx_kernel kernel(chained_ptx, "main");
  const test::stream common;
  const device_words shared_out{words(32)};
  constexpr int rounds = 60;
  constexpr int steps = 20'000;
  const auto work = [&] {
    const device_words out{words(32)};
    const device_words unordered{words(std::size_t{32} * rounds)};
    for (int round = 0; round < rounds; ++round) {
      const auto queue = [&](cudaStream_t stream, unsigned* target) {
        chunked::enqueue({1, 32, 0, stream}, test::quiet(100us), kernel, target, target, steps);
      };
      queue(common.get(), shared_out.data());
      queue(cudaStreamPerThread, out.data());
      cudaStream_t brief = nullptr;
      check(cudaStreamCreate(&brief), "cannot create a stream");
      queue(brief, unordered.data() + std::ptrdiff_t{32} * round);
      check(cudaStreamDestroy(brief), "cannot destroy a stream");
    }
    check(cudaDeviceSynchronize(), "a job failed");
    return std::pair(out.to_vector(), unordered.to_vector());
  };
  std::array<std::future<std::pair<words, words>>, 4> threads;
  for (auto& one : threads) one = std::async(std::launch::async, work);
  const words once = chained_result(words(32), {steps});
  words each_once;
  for (int round = 0; round < rounds; ++round)
    each_once.insert(each_once.end(), once.begin(), once.end());
  for (auto& one : threads) {
    const auto [out, unordered] = one.get();
    check_same(out, chained_result(words(32), std::vector<int>(rounds, steps)));
    check_same(unordered, each_once);
  }
  check_same(shared_out.to_vector(),
             chained_result(words(32), std::vector<int>(threads.size() * rounds, steps)));
}

TEST_CASE_METHOD(on_gpu, "a cancel ends an endless queued kernel and those behind it") {
  const shape_run endless = run_of(special.endless_loop, {2112, 256, 1});
  const shape_run finite = run_of(special.same_name);
  const words expected = finite.plain_result();
  finite.queue({}).wait();
  const shape_run behind = run_of(special.same_name);
  finite.clear();

  const chunked::options options = test::quiet(5ms);
  chunked::queued_job running = endless.queue(options);
  chunked::queued_job waiting = behind.queue(options);
  chunked::queued_job other = finite.queue({});
  while (options.control.progress().slices < 3) std::this_thread::yield();
  test::check_misuse("chunked_launch", [&] { options.control.pause(); });
  std::async(std::launch::async, [&] { options.control.cancel(); }).get();
  options.control.reset();
  CHECK(running.wait().outcome == outcome::cancelled);
  CHECK(waiting.wait().outcome == outcome::cancelled);
  CHECK(other.wait().outcome == outcome::finished);
  check_same(finite.result(), expected);
  CHECK(test::all_equal(behind.result(), 0));
}

TEST_CASE_METHOD(on_gpu,
                 "a cancel ends an endless job for which another kernel's first job waits") {
  const shape_run endless = run_of(special.endless_loop);
  const chunked::ptx_kernel kernel(chained_ptx, "main");
  const device_words out{words(32)};
  const chunked::options options = test::quiet(5ms);
  chunked::queued_job running = endless.queue(options);
  auto canceller = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(1s);
    options.control.cancel();
  });
  chunked::enqueue({1, 32}, kernel, out.data(), out.data(), 9).wait();
  canceller.get();
  CHECK(running.wait().outcome == outcome::cancelled);
  check_same(out.to_vector(), chained_result(words(32), {9}));
}

TEST_CASE_METHOD(on_gpu, "the first jobs of forty streams do not wait for one that is running") {
  const std::array<test::stream, 40> streams;
  const device_words counts{words(32)};
  const device_words stop{words(1)};
  for (const test::stream& one : streams) {
    chunked::enqueue({1, 32, 0, one.get()}, special.count_until_told, counts.data(), stop.data());
  }
  CHECK(cudaStreamQuery(streams[0].get()) == cudaErrorNotReady);
  int highest = 0;
  cudaStream_t urgent = nullptr;
  check(cudaDeviceGetStreamPriorityRange(nullptr, &highest), "cannot examine the device");
  check(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, highest), "no stream");
  const unsigned set = 1;
  check(cudaMemcpyAsync(stop.data(), &set, sizeof set, cudaMemcpyHostToDevice, urgent), "no copy");
  check(cudaDeviceSynchronize(), "a job failed");
  check(cudaStreamDestroy(urgent), "cannot destroy a stream");
}

TEST_CASE_METHOD(on_gpu, "queued jobs see the constants that their own streams have set") {
  constexpr unsigned rounds = 500;
  const std::array<test::stream, 8> streams;
  const device_words sums{words(streams.size())};
  words values(rounds);
  std::iota(values.begin(), values.end(), 1U);
  const device_words source(values);
  for (unsigned round = 0; round < rounds; ++round) {
    for (unsigned own = 0; own < streams.size(); ++own) {
      check(cudaMemcpyToSymbolAsync(special.settings, source.data() + round, sizeof(unsigned),
                                    own * sizeof(unsigned), cudaMemcpyDeviceToDevice,
                                    streams[own].get()),
            "cannot set a constant");
      chunked::enqueue({1, 1, 0, streams[own].get()}, special.add_setting, sums.data(), own);
    }
  }
  check(cudaDeviceSynchronize(), "a job failed");
  check_same(sums.to_vector(), words(streams.size(), rounds * (rounds + 1) / 2));
}

TEST_CASE_METHOD(on_gpu, "a queued job keeps its ptx_kernel, and the stream goes on without it") {
  const device_words out{words(32)};
  for (int round = 0; round < 3; ++round) {
    chunked::enqueue({1, 32}, test::quiet(1ms), chunked::ptx_kernel(chained_ptx, "main"),
                     out.data(), out.data(), 2'000'000);
    check(cudaDeviceSynchronize(), "a job failed");
  }
  check_same(out.to_vector(), chained_result(words(32), std::vector<int>(3, 2'000'000)));
}

TEST_CASE_METHOD(on_gpu, "a queued job's handle and control outlast a reset of the device") {
  const chunked::options options = test::stressed();
  const auto queue = [&] {
    const shape_run run = run_of(special.same_name);
    return run.queue(options);
  };
  chunked::queued_job job = queue();
  check(cudaDeviceReset(), "cannot reset");
  options.control.cancel();
  options.control.reset();
  check_sliced(job.wait());
  check_sliced(queue().wait());
}

TEST_CASE_METHOD(on_gpu, "a program exits with an endless job in its stream", "[.][exit]") {
  const chunked::options options = test::quiet(2ms);
  void* out = nullptr;
  check(cudaMalloc(&out, all_threads * sizeof(unsigned)), "cannot allocate");
  chunked::enqueue({test_blocks, test_threads}, options, special.endless_loop,
                   static_cast<unsigned*>(out), nullptr, 1);
  while (options.control.progress().slices < 3) std::this_thread::yield();
  CHECK(cudaStreamQuery(nullptr) == cudaErrorNotReady);
}

TEST_CASE_METHOD(on_gpu, "a queued kernel's stray access reaches wait", "[.][stray]") {
  chunked::queued_job job = chunked::enqueue({1, 32}, special.same_name, nullptr, nullptr, 1);
  test::check_error(chunked::failure::kernel_fault, "running a queued job", [&] { job.wait(); });
  CHECK(job.done());
}

}  // namespace
}  // namespace unedited::stream_tests
