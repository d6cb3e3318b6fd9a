// Cancels of queued jobs, and of the jobs behind them, on the interpreter.

#include <queue/queued_program.hpp>
#include <support/matchers.hpp>
#include <support/scratch_folder.hpp>

#include <chunked/detail/control/job_link.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

namespace test::cancel_tests {
namespace {

using namespace std::chrono_literals;
using chunked::outcome;

TEST_CASE_METHOD(queued_program,
                 "a cancel ends a control's queued jobs, and their stream goes on") {
  unsigned* const spoiled = make_output();
  unsigned* const untouched = make_output();
  unsigned* const out = make_output();
  const chunked::options options = quiet(50us);
  chunked::queued_job endless = enqueue(spoiled, 0, options);
  chunked::queued_job waiting = enqueue(untouched, 5, options);
  chunked::queued_job other = enqueue(out, 700, quiet(30us));
  while (options.control.progress().slices < 3) graphs.step();
  options.control.cancel();
  SECTION("while it holds") {
    observer seen;
    chunked::options late = seen.options(1s);
    late.control = options.control;
    CHECK(enqueue(untouched, 5, late).wait().outcome == outcome::cancelled);
    CHECK(!seen.said(chunked::warning_cause::started_cancelled).empty());
  }
  options.control.reset();
  chunked::queued_job after_reset = enqueue(out, 9, options);

  CHECK(endless.wait().outcome == outcome::cancelled);
  CHECK(waiting.wait().outcome == outcome::cancelled);
  CHECK(other.wait().outcome == outcome::finished);
  CHECK(after_reset.wait().outcome == outcome::finished);
  CHECK(read(untouched) == plain_result({}));
  CHECK(read(out) == plain_result({700, 9}));
}

TEST_CASE_METHOD(queued_program, "a cancel ends queued jobs also while CUDA holds up its copy") {
  unsigned* const untouched = make_output();
  const chunked::options options = quiet(50us);
  chunked::queued_job endless = enqueue(make_output(), 0, options);
  chunked::queued_job waiting = enqueue(untouched, 5, options);
  while (options.control.progress().slices < 2) graphs.step();
  graphs.holds_up_copies = true;
  options.control.cancel();
  CHECK(endless.wait().slices == 3);
  CHECK(waiting.wait().outcome == outcome::cancelled);
  CHECK(read(untouched) == plain_result({}));
}

TEST_CASE_METHOD(queued_program, "a control is free of its jobs once their context has failed") {
  const chunked::options options = quiet(50us);
  graphs.begin_capture(stream_number(1));
  enqueue(make_output(), 0, options, stream_number(GENERATE(0U, 1U)));
  graphs.device_error = cudaErrorContextIsDestroyed;
  CHECK_NOTHROW(options.control.pause());
  options.control.resume();
  const auto cancel = [&](std::uint64_t /*item*/) { options.control.cancel(); };
  CHECK(chunked::for_each_cpu(1, options, cancel).outcome == outcome::finished);
}

TEST_CASE_METHOD(queued_program, "a new control is not cancelled by one that it has replaced") {
  unsigned* const out = make_output();
  for (int round = 0; round < 3; ++round) {
    const chunked::options options = quiet(1s);
    CHECK(enqueue(out, 4, options).wait().outcome == outcome::finished);
    options.control.set_budget(1ns);
    options.control.cancel();
  }
  CHECK(enqueue(out, 3000, quiet(100us)).wait().slices < 20);
}

TEST_CASE_METHOD(queued_program, "a recorded job passes its cancel on to the jobs in its stream") {
  unsigned* const untouched = make_output();
  const chunked::options options = quiet(50us);
  graphs.begin_capture(stream_number(1));
  enqueue(make_output(), 0, options, stream_number(1));
  graphs.launch_as_body(graphs.end_capture(stream_number(1)), stream_number(0), 1);
  chunked::queued_job waiting = enqueue(untouched, 5, options);
  while (options.control.progress().slices < 2) graphs.step();
  graphs.holds_up_copies = true;
  options.control.cancel();
  if (GENERATE(false, true)) options.control.reset();
  CHECK(waiting.wait().outcome == outcome::cancelled);
  CHECK(read(untouched) == plain_result({}));
}

TEST_CASE_METHOD(queued_program, "a queued job has finished only if it had ended before a cancel") {
  unsigned* const out = make_output();
  const chunked::options options = quiet(1s);
  chunked::queued_job before = enqueue(out, 5, options);
  graphs.synchronize();
  // As on a second device, which gets the cancel later than that of the job's input.
  chunked::queued_job after = enqueue(out, 6, options);
  graphs.holds_up_copies = true;
  options.control.cancel();
  CHECK(before.wait().outcome == outcome::finished);
  CHECK(after.wait().outcome == outcome::cancelled);
  CHECK(read(out) == plain_result({5, 6}));
}

TEST_CASE_METHOD(queued_program,
                 "a first slice that may follow a cancelled queued job is not counted or saved") {
  const scratch_folder folder;
  unsigned* const out = make_output();
  chunked::options options = quiet(200us);
  const bool follows = GENERATE(false, true);
  const bool is_short = GENERATE(false, true);
  if (follows) enqueue(out, 0, options);
  options.checkpoint.path = folder.path("c");
  options.checkpoint.keep(out, threads);
  cuda.set_alarm(cuda.host_time() + 1us, [&] { options.control.cancel(); });
  const chunked::report report = run_job(1, threads, options, out, out, is_short ? 5 : 100'000);
  REQUIRE(report.slices == 1);
  REQUIRE(chunked::detail::access::contents(options.control)->is_cancelled());
  CHECK((report.outcome == outcome::finished) == (is_short && !follows));
  CHECK(folder.has("c") == (!is_short && !follows));
  graphs.synchronize();
}

TEST_CASE_METHOD(queued_program,
                 "the jobs of a failed context keep no later one from being saved") {
  const scratch_folder folder;
  chunked::options options = quiet(1s);
  enqueue(make_output(), 0, options);
  graphs.device_error = cudaErrorContextIsDestroyed;
  options.checkpoint.path = folder.path("c");
  unsigned unused = 0;
  options.checkpoint.keep(&unused, 1);
  const auto cancel = [&](std::uint64_t /*item*/) { options.control.cancel(); };
  CHECK(chunked::for_each_cpu(1'000'000, options, cancel).outcome == outcome::cancelled);
  CHECK(folder.has("c"));
}

TEST_CASE_METHOD(queued_program, "a stop that may rest on a cancelled queued job does not count") {
  const scratch_folder folder;
  const chunked::options queued = quiet(50us);
  chunked::options saved = queued;
  saved.checkpoint.path = folder.path("c");
  unsigned unused = 0;
  saved.checkpoint.keep(&unused, 1);
  constexpr std::uint64_t endless = UINT64_MAX;
  const auto run = [&](const std::function<void(chunked::loop_break)>& work) {
    return chunked::for_each_cpu(
        endless, saved, [&](std::uint64_t /*item*/, chunked::loop_break stop) { work(stop); });
  };
  run([&](chunked::loop_break /*stop*/) { queued.control.cancel(); });
  REQUIRE(folder.has("c"));
  queued.control.reset();

  enqueue(make_output(), 0, queued);
  const std::uint64_t slices_before = GENERATE(0U, 1U);
  const chunked::report report = run([&](chunked::loop_break stop) {
    if (queued.control.progress().slices < slices_before) return;
    queued.control.cancel();
    stop();
  });
  CHECK(report.outcome == outcome::cancelled);
  CHECK(folder.has("c"));
  graphs.synchronize();
}

TEST_CASE_METHOD(queued_program, "a cancel during a job's set-up holds after a reset") {
  unsigned* const untouched = make_output();
  const chunked::options options = quiet(50us);
  const bool was_cancelled_at_call = GENERATE(false, true);
  if (was_cancelled_at_call) options.control.cancel();
  cuda.on_load = [&](std::string ptx) {
    if (!was_cancelled_at_call) options.control.cancel();
    options.control.reset();
    return ptx;
  };
  const chunked::report report = GENERATE(false, true)
                                     ? enqueue(untouched, 5, options).wait()
                                     : run_job(blocks, threads, options, untouched, untouched, 5);
  cuda.on_load = nullptr;
  CHECK(report.outcome == outcome::cancelled);
  CHECK(read(untouched) == plain_result({}));
  CHECK(enqueue(untouched, 5, options).wait().outcome == outcome::finished);
}

TEST_CASE("a job that CUDA holds up in its own interrupt blocks no control") {
  struct held_up_work final : chunked::detail::interruptible_work {
    void interrupt() noexcept override { meanwhile(); }
    void await_in_flight() noexcept override {}
    std::function<void()> meanwhile;
  } work;
  const chunked::control control;
  std::vector<std::future<chunked::progress>> readers;
  bool is_held = false;
  work.meanwhile = [&] {
    readers.push_back(std::async(std::launch::async, [&] { return control.progress(); }));
    is_held = is_held || readers.back().wait_for(20s) == std::future_status::timeout;
  };
  chunked::detail::job_link link(chunked::detail::access::contents(control), work, false, 0, false);
  link.interrupt();
  link.admit([&] { link.cancel(); });
  CHECK(readers.size() == 3);
  CHECK(!is_held);
}

TEST_CASE("a cancel reaches the jobs of each context while CUDA holds up the first one's copy") {
  const chunked::options options = quiet(50us);
  queued_program first;
  first.enqueue(first.make_output(), 1, options).wait();
  queued_program second;
  second.enqueue(second.make_output(), 0, options);
  bool is_idle = false;
  first.graphs.on_call = [&] {
    for (int step = 0; step < 50; ++step) second.graphs.step();
    is_idle = !second.graphs.step();
  };
  options.control.cancel();
  CHECK(is_idle);
}

TEST_CASE_METHOD(queued_program, "a cancel reaches a queued job before it calls CUDA") {
  const chunked::options options = quiet(50us);
  enqueue(make_output(), 0, options);
  std::optional<bool> is_idle_at_first_call;
  chunked::for_each_cpu(1, options, [&](std::uint64_t /*item*/) {
    graphs.on_call = [&] {
      for (int step = 0; step < 50; ++step) graphs.step();
      if (!is_idle_at_first_call) is_idle_at_first_call = !graphs.step();
    };
    options.control.cancel();
    graphs.on_call = [] {};
  });
  CHECK(is_idle_at_first_call == true);
}

TEST_CASE_METHOD(queued_program, "a thread that CUDA holds up leaves a control to the others") {
  unsigned* const out = make_output();
  const chunked::options options = quiet(1s);
  chunked::queued_job job = enqueue(out, 1, options);
  std::vector<std::future<chunked::progress>> readers;
  bool is_held = false;
  graphs.on_call = [&] {
    readers.push_back(std::async(std::launch::async, [&] { return options.control.progress(); }));
    is_held = is_held || readers.back().wait_for(20s) == std::future_status::timeout;
  };
  SECTION("in wait") { job.wait(); }
  SECTION("in pause") {
    check_misuse("chunked_launch", [&] { options.control.pause(); });
  }
  SECTION("in enqueue, which looks for ended jobs") {
    graphs.synchronize();
    enqueue(out, 1, options, stream_number(1));
  }
  SECTION("in enqueue, which needs more memory") {
    for (int count = 0; count < 30; ++count) enqueue(out, 1, options);
  }
  SECTION("in a capture, which follows the edges back past a node of the user's") {
    graphs.begin_capture(stream_number(1));
    enqueue(out, 1, options, stream_number(1));
    const std::size_t for_one = cuda.allocated_bytes();
    const chunked::detail::stream_capture capture =
        graphs.capture_of(stream_number(1)).value_or(chunked::detail::stream_capture{});
    graphs.continue_after(
        stream_number(1),
        graphs.add_loop(capture.graph, capture.last, graphs.create_condition(capture.graph, false))
            .node);
    enqueue(out, 1, options, stream_number(1));
    CHECK(cuda.allocated_bytes() == for_one);
  }
  graphs.on_call = [] {};
  graphs.synchronize();
  CHECK(!readers.empty());
  CHECK(!is_held);
}

}  // namespace
}  // namespace test::cancel_tests
