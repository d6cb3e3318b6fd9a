// Jobs of a rewritten kernel in captured graphs, on the interpreter.

#include <queue/queued_program.hpp>
#include <support/matchers.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <chrono>
#include <stdexcept>

namespace test::capture_tests {
namespace {

using namespace std::chrono_literals;

class capturing_program : public queued_program {
 public:
  template <class Record>
  cudaGraph_t capture(const Record& record) {
    graphs.begin_capture(stream_number(0));
    record();
    return graphs.end_capture(stream_number(0));
  }

  void replay(cudaGraph_t graph, int rounds = 1) {
    graphs.launch_as_body(graph, stream_number(1), rounds);
    graphs.synchronize();
  }
};

TEST_CASE_METHOD(capturing_program, "recorded jobs run in each launch, also in the user's loop") {
  unsigned* const out = make_output();
  cudaGraph_t graph = capture([&] {
    enqueue(out, 600, quiet(30us));
    enqueue(out, 7, stressed());
  });
  CHECK(!graphs.step());
  replay(graph);
  CHECK(read(out) == plain_result({600, 7}));
  replay(graph, 2);
  CHECK(read(out) == plain_result({600, 7, 600, 7, 600, 7}));
}

TEST_CASE_METHOD(capturing_program, "a recorded job cannot be waited for") {
  capture([&] {
    chunked::queued_job job = enqueue(make_output(), 1, {});
    check_misuse("recorded in a graph", [&] { job.wait(); });
    check_misuse("recorded in a graph", [&] { static_cast<void>(job.done()); });
  });
}

TEST_CASE_METHOD(capturing_program, "a job that could not be recorded leaves no memory behind") {
  unsigned* const out = make_output();
  graphs.destroy(capture([&] { enqueue(out, 1, {}); }));
  cuda.free_idle_memory();
  const std::size_t idle = cuda.allocated_bytes();

  graphs.refuses_releases = true;
  graphs.destroy(capture([&] { CHECK_THROWS_AS(enqueue(out, 1, {}), chunked::error); }));
  cuda.free_idle_memory();
  CHECK(cuda.allocated_bytes() == idle);
}

TEST_CASE_METHOD(capturing_program, "a graph's jobs share memory only if they follow each other") {
  unsigned* const out = make_output();
  capture([&] {
    enqueue(out, 1, {});
    const std::size_t for_one = cuda.allocated_bytes();
    enqueue(out, 1, {});
    CHECK(cuda.allocated_bytes() == for_one);
    graphs.forget_dependencies(stream_number(0));
    enqueue(out, 1, {});
    CHECK(cuda.allocated_bytes() > for_one);
  });
}

TEST_CASE_METHOD(capturing_program, "a graph keeps its jobs' memory to itself until it is gone") {
  unsigned* const recorded = make_output();
  unsigned* const queued = make_output();
  cudaGraph_t graph = capture([&] { enqueue(recorded, 900, quiet(30us)); });
  const std::size_t held = cuda.allocated_bytes();
  cuda.free_idle_memory();
  CHECK(cuda.allocated_bytes() == held);

  enqueue(queued, 800, quiet(30us));
  replay(graph);
  const std::size_t for_both = cuda.allocated_bytes();
  graphs.destroy(graph);
  enqueue(queued, 1, {}, stream_number(2));
  enqueue(make_output(), 1, {}, stream_number(3));
  graphs.synchronize();
  CHECK(cuda.allocated_bytes() - for_both < 1000);
  CHECK(read(recorded) == plain_result({900}));
  CHECK(read(queued) == plain_result({800, 1}));
}

TEST_CASE_METHOD(capturing_program, "a cancel holds for a graph's launches until a reset") {
  unsigned* const out = make_output();
  const chunked::options options = quiet(30us);
  const bool is_cancelled_before = GENERATE(false, true);
  if (is_cancelled_before) options.control.cancel();
  cudaGraph_t graph = capture([&] { enqueue(out, 8000, options); });
  graphs.launch_as_body(graph, stream_number(1), 2);
  while (!is_cancelled_before && options.control.progress().slices < 2) graphs.step();
  options.control.cancel();
  graphs.synchronize();
  CHECK(options.control.progress().fraction < 1);
  CHECK(read(out) == plain_result({}));

  options.control.reset();
  replay(graph);
  CHECK(options.control.progress().fraction == 1);
  CHECK(read(out) == plain_result({8000}));
  check_misuse("chunked_launch", [&] { options.control.pause(); });
  graphs.destroy(graph);
  CHECK_NOTHROW(options.control.pause());
}

TEST_CASE_METHOD(capturing_program,
                 "a reset does not save the launch of a graph that is cancelled") {
  unsigned* const untouched = make_output();
  unsigned* const other = make_output();
  const chunked::options options = quiet(30us);
  cudaGraph_t graph = capture([&] {
    enqueue(make_output(), 8000, options);
    enqueue(untouched, 5, options);
    enqueue(other, 5, quiet(1s));
  });
  graphs.launch_as_body(graph, stream_number(1), 1);
  while (options.control.progress().slices < 2) graphs.step();
  options.control.cancel();
  for (int steps = GENERATE(0, 2, 3); steps > 0; --steps) graphs.step();
  options.control.reset();
  graphs.synchronize();
  CHECK(options.control.progress().fraction < 1);
  CHECK(read(untouched) == plain_result({}));
  CHECK(read(other) == plain_result({5}));

  replay(graph);
  CHECK(read(untouched) == plain_result({5}));
}

TEST_CASE_METHOD(capturing_program, "a capture whose warning throws gets no node") {
  unsigned* const out = make_output();
  cuda.watchdog.limit = 2s;
  chunked::options options;
  options.on_warning = [](const chunked::warning& given) { throw std::range_error(given.message); };
  graphs.can_loop = GENERATE(true, false);
  replay(capture([&] { CHECK_THROWS_AS(enqueue(out, 5, options), std::range_error); }));
  CHECK(read(out) == plain_result({}));
}

TEST_CASE_METHOD(capturing_program, "a new budget holds from the first slice of a graph's launch") {
  const chunked::options options = quiet(1s);
  cudaGraph_t graph = capture([&] { enqueue(make_output(), 40'000, options); });
  replay(graph);
  CHECK(options.control.progress().slices == 1);
  options.control.set_budget(2ms);
  replay(graph);
  CHECK(options.control.progress().slices > 1);
}

TEST_CASE_METHOD(capturing_program, "a capture under a watchdog records the job, and warns") {
  unsigned* const out = make_output();
  observer seen;
  cuda.watchdog.limit = 1ms;
  const chunked::options options = seen.options(1s);
  cudaGraph_t graph = capture([&] { enqueue(out, 5000, options); });
  CHECK_THAT(seen.said(chunked::warning_cause::unbounded_graph), ContainsSubstring("watchdog"));
  CHECK_THAT(seen.said(chunked::warning_cause::budget_lowered), ContainsSubstring("0.25 ms"));
  replay(graph);
  CHECK(options.control.progress().slices > 2);
  CHECK(read(out) == plain_result({5000}));
}

TEST_CASE_METHOD(capturing_program, "an item whose graph is cancelled does not count as done") {
  const chunked::options options = quiet(30us);
  const auto record = [&] { return capture([&] { enqueue(make_output(), 900, options); }); };
  cudaGraph_t earlier = GENERATE(true, false) ? record() : nullptr;
  const chunked::report report = chunked::for_each_cpu(1, options, [&](std::uint64_t /*item*/) {
    options.control.cancel();
    cudaGraph_t graph = earlier != nullptr ? earlier : record();
    replay(graph);
    graphs.destroy(graph);
  });
  CHECK(report.outcome == chunked::outcome::cancelled);
}

}  // namespace
}  // namespace test::capture_tests
