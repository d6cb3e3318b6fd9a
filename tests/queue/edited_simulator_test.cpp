#include <interpreter/interpreted_graphs.hpp>
#include <queue/edited_cases.cuh>
#include <support/captured_stderr.hpp>

#include <thread>

namespace test {
namespace {

/// A launch of this many blocks of 34 threads fails in its last.
constexpr unsigned slip_blocks = 3;

template <class Slice>
__global__ void spin_in_grid(unsigned* rounds, int length, Slice given) {
  given.enter();
  given.per_grid().loop(0, length, [rounds](int /*i*/) { atomicAdd(rounds, 1U); });
}

TEMPLATE_TEST_CASE("the device keeps a queued job's slices within the budget, and not far below",
                   "", slice, compact_slice) {
  const std::uint64_t block_ns = GENERATE(30'000U, 250'000U);
  simulated_cuda cuda({1, start_order::ascending, 40});
  buffer<unsigned> visits(80'000'000 / block_ns);
  const auto blocks = static_cast<unsigned>(visits.to_vector().size());
  const chunked::report report = cuda.enqueue({blocks, 1}, quiet(1ms), count_visits<TestType>,
                                              visits.data(), block_cost{block_ns})
                                     .wait();
  CHECK(all_equal(visits.to_vector(), 1));
  CHECK(report.slices_over_budget == 0);
  CHECK(report.longest_slice > 600us);
}

TEST_CASE("a queued job is right after one on its stream that failed, stopped or was cancelled") {
  simulated_cuda cuda({2, start_order::shuffled});
  const chunked::options cancelled = quiet(200us);
  buffer<unsigned> unused(600);
  buffer<unsigned> visits(600);
  const auto count = [&](unsigned* target, const chunked::options& options) {
    return cuda.enqueue({600, 2}, options, count_visits<slice>, target, block_cost{10'000});
  };
  // Behind a long series, a first slice stands before its loop.
  for (int job = GENERATE(0, 8); job > 0; --job)
    cuda.enqueue({1, 1}, {}, count_visits<slice>, unused.data(), block_cost{});
  chunked::queued_job cut_short = count(unused.data(), cancelled);
  count(visits.data(), quiet(200us));
  chunked::queued_job failed =
      cuda.enqueue({slip_blocks, 34}, quiet(500us), make_slip<slice>, slip::other_loop);
  count(visits.data(), quiet(200us));
  cuda.enqueue({600, 2}, quiet(1ms), stop_at_first_block<compact_slice>, unused.data());
  count(visits.data(), stressed());

  while (cancelled.control.progress().slices < 2) cuda.graphs().step();
  cancelled.control.cancel();
  cuda.graphs().synchronize();
  CHECK(cut_short.wait().outcome == chunked::outcome::cancelled);
  check_misuse("another loop", [&] { failed.wait(); });
  CHECK(all_equal(visits.to_vector(), 6));
}

TEST_CASE("a cooperative job that is cancelled while it waits in its stream does nothing") {
  simulated_cuda cuda({1});
  const chunked::options options = quiet(1s);
  unsigned rounds = 0;
  launch_size size{2, 2};
  size.cooperative = true;
  chunked::queued_job job = cuda.enqueue(size, options, spin_in_grid<slice>, &rounds, 3);
  options.control.cancel();
  CHECK(job.wait().outcome == chunked::outcome::cancelled);
  CHECK(rounds == 0);
}

TEST_CASE("the fault of a queued job that nothing waits for goes to stderr, once") {
  simulated_cuda cuda({1});
  const auto fail = [&] {
    return cuda.enqueue({slip_blocks, 34}, quiet(500us), make_slip<slice>, slip::zero_stride);
  };
  std::size_t expected = 1;
  const std::string printed = capture_stderr([&] {
    SECTION("dropped before, with no later call") {
      fail();
      cuda.graphs().synchronize();
      while (lseek(STDERR_FILENO, 0, SEEK_END) == 0) std::this_thread::sleep_for(1ms);
    }
    SECTION("dropped afterwards") {
      const chunked::queued_job job = fail();
      while (!job.done()) {
      }
    }
    SECTION("run at once, on a device with a watchdog") {
      cuda.watchdog.limit = 2s;
      CHECK(fail().done());
    }
    SECTION("in a graph") {
      cuda.graphs().begin_capture(nullptr);
      fail();
      cudaGraph_t graph = cuda.graphs().end_capture(nullptr);
      cuda.graphs().launch_as_body(graph, nullptr, 1);
      cuda.graphs().synchronize();
      cuda.graphs().destroy(graph);
    }
    SECTION("not if wait has thrown it") {
      if (GENERATE(false, true)) cuda.watchdog.limit = 2s;
      chunked::queued_job job = fail();
      check_misuse("stride of 0", [&] { job.wait(); });
      check_misuse("stride of 0", [&] { job.wait(); });
      expected = 0;
    }
    cuda.free_idle_memory();
  });
  CHECK(static_cast<std::size_t>(std::count(printed.begin(), printed.end(), '\n')) == expected);
  if (expected == 0) return;
  CHECK_THAT(printed, ContainsSubstring("stride of 0"));
  CHECK_THAT(printed, ContainsSubstring("which nothing waits for"));
}

TEST_CASE("a program exits just after a queued job has failed", "[.][exit]") {
  simulated_cuda cuda({1});
  REQUIRE(!cuda.enqueue({1, 1}, {}, enter_twice<slice>).done());
  cuda.graphs().synchronize();
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): the library's thread has to bear it
}

TEST_CASE("where graphs have no loops, a job runs at once, and a capture gets one launch") {
  simulated_cuda cuda({1});
  cuda.graphs().can_loop = false;
  buffer<unsigned> visits(200);
  observer seen;
  const auto count = [&] {
    return cuda.enqueue({200, 1}, seen.options(200us), count_visits<slice>, visits.data(),
                        block_cost{10'000});
  };
  chunked::queued_job job = count();
  CHECK(all_equal(visits.to_vector(), 1));
  CHECK(job.wait().slices > 1);
  CHECK(seen.said(chunked::warning_cause::unbounded_graph).empty());

  cuda.graphs().begin_capture(nullptr);
  count();
  CHECK(all_equal(visits.to_vector(), 2));
  CHECK_THAT(seen.said(chunked::warning_cause::unbounded_graph),
             ContainsSubstring("as one launch"));
}

}  // namespace
}  // namespace test
