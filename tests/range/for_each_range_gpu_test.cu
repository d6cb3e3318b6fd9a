#include <support/gpu_backend.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/range_counter.cuh>
#include <support/stream.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <stdexcept>
#include <thread>

namespace test {
namespace {

using namespace std::chrono_literals;

struct range_fixture {
  static constexpr std::uint64_t count = 5003;

  backend gpu;
  stream own;
  buffer<unsigned> visits{count};
  chunked::items indices{count, own.get()};
  std::uint64_t queued{};

  void queue(std::uint64_t begin, std::uint64_t end) {
    REQUIRE(begin == queued);
    REQUIRE(end > begin);
    range_counter(visits.data(), own.get())(begin, end);
    queued = end;
  }

  void check_ran_what_was_queued() const {
    CHECK(cudaStreamQuery(own.get()) == cudaSuccess);
    std::vector<unsigned> expected(count);
    std::fill_n(expected.begin(), queued, 1);
    CHECK((visits.to_vector() == expected));
  }
};

TEST_CASE_METHOD(range_fixture, "ranges come in order, as multiples, and at most two in flight") {
  const std::uint64_t multiple = GENERATE(1U, 64U, 10'000U);
  observer seen;
  chunked::options options = seen.options(16ms);
  options.stress = GENERATE(false, true);
  const auto caller = std::this_thread::get_id();
  std::uint64_t calls = 0;
  const chunked::report report = chunked::for_each_range(
      indices.multiple_of(multiple), options, [&](std::uint64_t begin, std::uint64_t end) {
        REQUIRE((end % multiple == 0 || end == count));
        REQUIRE(++calls <= options.control.progress().slices + 2);
        REQUIRE(std::this_thread::get_id() == caller);
        queue(begin, end);
      });
  CHECK(report.outcome == chunked::outcome::finished);
  CHECK(report.slices == calls);
  CHECK(report.longest_slice >= 10us * std::min(multiple, count));
  CHECK(seen.updates.back().fraction == 1);
  CHECK(queued == count);
  check_ran_what_was_queued();
}

TEST_CASE_METHOD(range_fixture, "no range follows a stop, a cancel or an exception") {
  const chunked::options options = quiet(4ms);
  const int how = GENERATE(0, 1, 2);
  const auto run = [&] {
    return chunked::for_each_range(indices, options, [&](auto begin, auto end, auto stop) {
      REQUIRE(begin <= 2000);
      queue(begin, end);
      if (end <= 2000) return;
      if (how == 0) return stop();
      if (how == 1) return options.control.cancel();
      throw std::logic_error("from the user");
    });
  };
  if (how == 2) {
    CHECK_THROWS_AS(run(), std::logic_error);
  } else {
    CHECK(run().outcome ==
          (how == 0 ? chunked::outcome::stopped_early : chunked::outcome::cancelled));
  }
  CHECK(queued > 2000);
  check_ran_what_was_queued();
}

TEST_CASE_METHOD(range_fixture, "a pause in the range function waits for the earlier ranges") {
  const chunked::options options = quiet(16ms);
  chunked::for_each_range(indices, options, [&](std::uint64_t begin, std::uint64_t end) {
    options.control.pause();
    check_ran_what_was_queued();
    options.control.resume();
    queue(begin, end);
  });
  CHECK(queued == count);
}

TEST_CASE_METHOD(range_fixture, "a failed launch in a range is an error, but an older one is not",
                 "[api_error]") {
  const auto launch_badly = [&](std::uint64_t begin, std::uint64_t end) {
    count_range<<<1, 5000, 0, own.get()>>>(visits.data(), begin, end);
  };
  check_error(chunked::failure::cuda, "in the range function",
              [&] { chunked::for_each_range(indices, launch_badly); });
  CHECK(cudaGetLastError() == cudaSuccess);

  launch_badly(0, 1);
  chunked::for_each_range(indices, [&](auto begin, auto end) { queue(begin, end); });
  CHECK(cudaGetLastError() != cudaSuccess);
  check_ran_what_was_queued();
}

TEST_CASE_METHOD(range_fixture, "ranges are refused on a capturing stream", "[api_error]") {
  REQUIRE(cudaStreamBeginCapture(own.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  check_misuse("capturing a graph", [&] {
    chunked::for_each_range(indices, [&](auto begin, auto end) { queue(begin, end); });
  });
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamEndCapture(own.get(), &graph) == cudaSuccess);
  REQUIRE(cudaGraphDestroy(graph) == cudaSuccess);
}

}  // namespace
}  // namespace test
