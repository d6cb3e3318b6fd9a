// What every job can do, with a rewritten kernel.

#include "job_checks.hpp"

#include <support/free_device_bytes.hpp>
#include <support/stream.hpp>

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

namespace unedited {
namespace {

shape_run quick_run(std::string_view name) {
  const shape& listed = shape_named(name);
  return {listed, listed.sizes.quick};
}

/// Returns when the job has had some slices, or has ended.
void wait_for_slices(const chunked::control& control, const std::future<chunked::report>& job) {
  while (control.progress().slices < 3 && job.wait_for(1ms) == std::future_status::timeout) {
  }
}

TEST_CASE_METHOD(on_gpu, "a cancel ends an endless kernel and the next job works", "[jobs]") {
  for (const auto& [kernel, cause] : {std::pair{special.endless_count, "a step of 0"},
                                      std::pair{special.endless_countdown, "an index that wraps"},
                                      std::pair{special.endless_loop, "a loop with no exit"}}) {
    INFO(cause);
    // The second grid has more blocks than are resident.
    for (const unsigned blocks : {test_blocks, 20'000U}) {
      CAPTURE(blocks);
      const shape_run run = run_of(kernel, {blocks, test_threads, 10});
      const chunked::options options = test::quiet(16ms);
      auto job = std::async(std::launch::async, [&] { return run.job(options); });
      wait_for_slices(options.control, job);
      options.control.cancel();
      CHECK(job.get().outcome == chunked::outcome::cancelled);
      check_job(quick_run("pass_round"));
    }
  }
}

TEST_CASE_METHOD(on_gpu, "a kernel whose job was cancelled starts afresh in the next", "[jobs]") {
  const shape& listed = shape_named("small_tile");
  const shape_run run(listed, listed.sizes.lengthy);
  chunked::options options = test::quiet(2ms);
  test::cancel_after(options, 3);
  CHECK(run.job(options).outcome == chunked::outcome::cancelled);
  check_job(run, test::quiet(16ms));
}

TEST_CASE_METHOD(on_gpu, "a paused kernel stands still and then goes on", "[jobs]") {
  const device_words counts{words(all_threads)};
  const device_words stop{words{0}};
  const chunked::options options = test::quiet(4ms);
  auto job = std::async(std::launch::async, [&] {
    return chunked_launch({test_blocks, test_threads}, options, special.count_until_told,
                          counts.data(), stop.data());
  });
  wait_for_slices(options.control, job);
  options.control.pause();
  const words at_pause = counts.to_vector();
  std::this_thread::sleep_for(30ms);
  CHECK_FALSE(test::all_equal(at_pause, 0));
  check_same(counts.to_vector(), at_pause);

  check(cudaMemset(stop.data(), 1, sizeof(unsigned)), "cannot set the flag");
  options.control.resume();
  check_sliced(job.get());
}

TEST_CASE_METHOD(on_gpu, "a duty cycle leaves a rewritten kernel's bits alone", "[jobs]") {
  chunked::options options = test::quiet(2ms);
  options.duty_cycle = 0.25;
  check_job(run_of(special.same_template, {test_blocks, test_threads, 20 * test_steps}), options);
}

TEST_CASE_METHOD(on_gpu, "a rewritten kernel's progress rises to one", "[jobs]") {
  const shape& listed = shape_named("blocks_50us");
  test::observer seen;
  check_job(shape_run(listed, listed.sizes.lengthy), seen.options(4ms));
  REQUIRE(seen.updates.size() > 2);
  CHECK(std::is_sorted(seen.updates.begin(), seen.updates.end(),
                       [](const auto& a, const auto& b) { return a.fraction < b.fraction; }));
  CHECK(seen.half_way().fraction < 1);
  CHECK(seen.updates.back().fraction == 1);
}

TEST_CASE_METHOD(on_gpu, "a rewritten kernel runs after its stream's earlier work", "[jobs]") {
  // Each launch of this shape starts from what the one before has written.
  const shape& listed = shape_named("update_after_helper");
  const shape_run run(listed, {test_blocks, test_threads, 10 * test_steps});
  for (int launch = 0; launch < 3; ++launch) run.queue_plain();
  const words expected = run.result();

  // The first job compiles the kernel, which would give the earlier work time to end.
  const test::stream stream;
  run.job(test::quiet(4ms), stream.get());
  run.clear();
  run.queue_plain(stream.get());
  check_sliced(run.job(test::quiet(4ms), stream.get()));
  run.queue_plain(stream.get());
  check(cudaStreamSynchronize(stream.get()), "the stream failed");
  check_same(run.result(), expected);
}

TEST_CASE_METHOD(on_gpu, "two threads run one rewritten kernel at once", "[jobs]") {
  const shape& listed = shape_named("pass_round");
  const shape_run runs[] = {{listed, {8, 64, test_steps}}, {listed, {13, 64, test_steps / 2}}};
  const words expected[] = {runs[0].plain_result(), runs[1].plain_result()};
  const test::stream streams[2];
  // In the first round, both need the kernel compiled.
  for (int round = 0; round < 3; ++round) {
    CAPTURE(round);
    for (const shape_run& run : runs) run.clear();
    const auto start = [&](std::size_t index) {
      return std::async(std::launch::async, [&, index] {
        return runs[index].job(test::quiet(1ms), streams[index].get());
      });
    };
    std::future<chunked::report> jobs[] = {start(0), start(1)};
    for (std::size_t index = 0; index < 2; ++index) {
      check_sliced(jobs[index].get());
      check_same(runs[index].result(), expected[index]);
    }
  }
}

TEST_CASE_METHOD(on_gpu, "a rewritten kernel works again after a reset of the device", "[jobs]") {
  for (unsigned round = 0; round < 3; ++round) {
    CAPTURE(round);
    check(cudaDeviceReset(), "cannot reset the device");
    // It moves the variables to other addresses than they had before.
    const device_words ballast(std::size_t{1 + round} << 22U);
    write_variable(special.factor, 3 + 2 * round);
    check_job(run_of(special.use_variables));
    CHECK(read_variable<unsigned>(special.visits) == 2 * all_threads);
  }
}

TEST_CASE_METHOD(on_gpu, "a rewritten kernel with no loop takes no pool", "[jobs]") {
  constexpr std::size_t allowance = std::size_t{16} << 20U;
  const shape_run run = run_of(special.large_without_loop, {20'000, 256, 0});
  const words expected = run.plain_result();
  run.clear();
  chunked::free_idle_memory();
  const std::size_t before = test::free_device_bytes();
  CHECK(run.job(test::quiet(1ms)).outcome == chunked::outcome::finished);
  CHECK(test::free_device_bytes() + allowance >= before);
  check_same(run.result(), expected);
}

}  // namespace
}  // namespace unedited
