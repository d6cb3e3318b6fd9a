// Queued jobs of a rewritten kernel on streams, on the interpreter.

#include <ptx/job_comparison.hpp>
#include <queue/queued_program.hpp>
#include <support/matchers.hpp>

#include <chunked/detail/queue/steering_kernel.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

namespace test::stream_tests {
namespace {

using namespace std::chrono_literals;
using chunked::outcome;

TEST_CASE_METHOD(queued_program, "enqueue returns before its job, and a stream keeps its order") {
  unsigned* const out = make_output();
  enqueue(out, 900, quiet(30us));
  enqueue(out, 7, stressed());
  // Behind these, a first slice stands before its loop.
  for (int job = 0; job < 6; ++job) enqueue(out, 2, {});
  enqueue(out, 6000, quiet(30us));
  chunked::queued_job last = enqueue(out, 500, quiet(1s));
  CHECK(read(out) == plain_result({}));
  CHECK(!last.done());
  CHECK(last.wait().outcome == outcome::finished);
  CHECK(last.done());
  CHECK(read(out) == plain_result({900, 7, 2, 2, 2, 2, 2, 2, 6000, 500}));
}

TEST_CASE_METHOD(queued_program, "queued jobs on several streams take turns, and stay apart") {
  std::vector<unsigned*> outputs;
  std::vector<chunked::queued_job> jobs;
  for (unsigned stream = 0; stream < 4; ++stream) {
    outputs.push_back(make_output());
    jobs.push_back(enqueue(outputs.back(), 6000, quiet(30us), stream_number(stream)));
  }
  for (unsigned stream = 0; stream < 4; ++stream) {
    CHECK(jobs[stream].wait().slices > 3);
    CHECK(read(outputs[stream]) == plain_result({6000}));
  }
}

TEST_CASE_METHOD(queued_program,
                 "queued jobs share memory on one stream, and on one after another") {
  unsigned* const out = make_output();
  const std::size_t before = cuda.allocated_bytes();
  const auto queue_some = [&](unsigned stream) {
    for (int job = 0; job < 20; ++job) enqueue(out, 1, {}, stream_number(stream));
    graphs.synchronize();
  };
  enqueue(out, 1, {}).wait();
  const std::size_t for_one = cuda.allocated_bytes();
  for (unsigned stream = 0; stream < 4; ++stream) queue_some(stream);
  CHECK(cuda.allocated_bytes() == for_one);
  CHECK(graphs.instances() == 2);
  CHECK(graphs.markers() <= 21);

  cuda.free_idle_memory();
  CHECK(cuda.allocated_bytes() - before <= std::size_t{1} << 16);
  CHECK(graphs.instances() == 0);
  CHECK(enqueue(out, 1, {}).wait().outcome == outcome::finished);
}

TEST_CASE(
    "a queued job's last copy of its kernel goes only when a call waits for the device anyway") {
  queued_program program;
  auto kept = std::make_shared<int>();
  const std::weak_ptr<int> watched = kept;
  program.kept_by_next_job = std::move(kept);
  unsigned* const out = program.make_output();
  program.enqueue(out, 1, {}).wait();
  program.enqueue(out, 1, {}).wait();
  CHECK(!watched.expired());
  SECTION("free_idle_memory") { program.cuda.free_idle_memory(); }
  SECTION("a kernel's first job") {
    program.kernel().compiled.reset();
    program.enqueue(out, 1, {}).wait();
  }
  CHECK(watched.expired());
}

TEST_CASE_METHOD(queued_program, "a queued job keeps its budget, and follows a change of it") {
  const chunked::options options = quiet(400us);
  cuda.gpu().ns_per_round = 2;
  chunked::queued_job job = enqueue(make_output(), 0, options);
  const auto longest_of_next = [&](std::uint64_t slices) {
    cuda.launches().clear();
    slices += options.control.progress().slices;
    while (options.control.progress().slices < slices) graphs.step();
    chunked::duration longest{};
    for (const interpreted_launch& one : cuda.launches()) longest = std::max(longest, one.length);
    return longest;
  };
  CHECK(longest_of_next(1) < 200us);
  const chunked::duration usual = longest_of_next(2);
  CHECK((usual > 300us && usual <= 400us));
  options.control.set_budget(100us);
  longest_of_next(1);
  const chunked::duration shorter = longest_of_next(3);
  CHECK((shorter > 50us && shorter <= 100us));
  options.control.cancel();
  CHECK(job.wait().slices_over_budget == 0);
}

TEST_CASE_METHOD(queued_program, "a queued job's callbacks run inside wait, from copies") {
  observer seen;
  std::optional<chunked::options> options = seen.options(150us);
  const chunked::control control = options->control;
  chunked::queued_job job = enqueue(make_output(), 6000, *options);
  options.reset();
  CHECK(control.progress().fraction == 0);
  while (control.progress().slices < 2) graphs.step();
  CHECK(control.progress().fraction > 0);
  CHECK(seen.updates.empty());

  const chunked::report report = job.wait();
  REQUIRE(seen.updates.size() > 3);
  check_rises_to_one(seen.updates);
  CHECK(seen.updates.front().remaining > 0s);
  CHECK(seen.updates.back().remaining == 0s);
  CHECK(seen.updates.back().slices == report.slices);
  const std::size_t updates = seen.updates.size();
  CHECK(job.wait().slices == report.slices);
  CHECK(seen.updates.size() == updates);

  CHECK(control.progress().fraction == 1);
  control.reset();
  CHECK(control.progress().fraction == 0);
}

TEST_CASE_METHOD(queued_program, "an exception from a callback leaves a queued job running") {
  unsigned* const out = make_output();
  chunked::options options = quiet(30us);
  options.on_progress = [](const chunked::progress& update) {
    if (update.slices == 1) throw std::range_error("from the callback");
  };
  chunked::queued_job job = enqueue(out, 900, options);
  CHECK_THROWS_AS(job.wait(), std::range_error);
  CHECK(job.wait().outcome == outcome::finished);
  CHECK(read(out) == plain_result({900}));
}

TEST_CASE_METHOD(queued_program, "what needs the host between slices is refused a queued job") {
  unsigned* const out = make_output();
  if (GENERATE(false, true)) cuda.watchdog.limit = 2s;
  chunked::options options;
  SECTION("a checkpoint") { options.checkpoint.path = "unused"; }
  SECTION("a share") { options.share = chunked::work_share::between_threads(1).front(); }
  SECTION("a duty cycle") { options.duty_cycle = 0.5; }
  SECTION("a pause") { options.control.pause(); }
  check_misuse("chunked_launch", [&] { enqueue(out, 1, options); });
  CHECK(!graphs.step());
  CHECK(read(out) == plain_result({}));
}

TEST_CASE_METHOD(queued_program, "a control cannot pause until its queued jobs have ended") {
  const chunked::options options = quiet(30us);
  enqueue(make_output(), 900, options);
  check_misuse("chunked_launch", [&] { options.control.pause(); });
  enqueue(make_output(), 1, options);
  graphs.synchronize();
  CHECK_NOTHROW(options.control.pause());
}

TEST_CASE_METHOD(queued_program, "enqueue runs the job itself where it must") {
  unsigned* const out = make_output();
  const auto check_runs = [&] {
    chunked::queued_job job = enqueue(out, 900, quiet(30us));
    return read(out) == plain_result({900}) && job.done() && job.wait().slices > 1;
  };
  bool has_run = false;
  SECTION("under a watchdog") {
    cuda.watchdog.limit = 2s;
    has_run = check_runs();
  }
  SECTION("without loops in graphs") {
    graphs.can_loop = false;
    has_run = check_runs();
  }
  SECTION("inside an item, which must not count as done before") {
    chunked::for_each_cpu(1, quiet(1s), [&](std::uint64_t /*item*/) { has_run = check_runs(); });
  }
  CHECK(has_run);
  CHECK(graphs.instances() == 0);
}

TEST_CASE_METHOD(queued_program, "a failure of CUDA reaches enqueue or wait") {
  unsigned* const out = make_output();
  const chunked::options options = quiet(30us);
  graphs.refuses_launches = true;
  check_error(chunked::failure::cuda, "launching a graph", [&] { enqueue(out, 5, options); });
  CHECK_NOTHROW(options.control.pause());
  options.control.resume();

  graphs.refuses_launches = false;
  chunked::queued_job job = enqueue(out, 900, options);
  graphs.device_error = cudaErrorIllegalAddress;
  CHECK(job.done());
  check_error(chunked::failure::kernel_fault, "running a queued job", [&] { job.wait(); });
  graphs.device_error = cudaSuccess;
  job.wait();
  CHECK(read(out) == plain_result({900}));
}

TEST_CASE("a queued kernel that cannot be sliced is one launch, which can be cancelled before") {
  job_comparison jobs(kernel_text(repeated()), main_kernel(12, 1, 10'000));
  jobs.module.register_kernel("main", {{{kernel_text(repeated())}, "--novel"}});
  observer seen;
  CHECK(jobs.check_queued_job(seen.options(200us)) == 1);
  CHECK(jobs.module.report().slices_over_budget == 1);
  CHECK_THAT(seen.said(chunked::warning_cause::long_block), ContainsSubstring("option novel"));
  check_rises_to_one(seen.updates);
  CHECK(jobs.check_queued_job(stressed()) == 1);

  const chunked::options options;
  jobs.module.after_queueing = [&] { options.control.cancel(); };
  CHECK(jobs.module.run_queued_job(main_kernel(12, 1, 10), options) == words(12));
  CHECK(jobs.module.report().outcome == outcome::cancelled);
}

TEST_CASE("ptxas takes the steering kernel") {
  assembler::check_alone(chunked::detail::steering_ptx());
}

}  // namespace
}  // namespace test::stream_tests
