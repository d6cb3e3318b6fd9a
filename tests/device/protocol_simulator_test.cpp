#include <device/protocol_cases.cuh>

#include <catch2/generators/catch_generators_range.hpp>

#include <random>

namespace test {

TEMPLATE_TEST_CASE("random jobs on random devices run each block once", "", slice, compact_slice) {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto from_one_to = [&](unsigned most) {
    return static_cast<unsigned>(1 + random() % most);
  };
  const backend gpu({seed, static_cast<start_order>(seed % 3), from_one_to(12),
                     seed % 2 == 0 ? 32U : 1000U, 5 + from_one_to(4)});
  const dim3 grid{from_one_to(40), from_one_to(5), from_one_to(4)};
  const dim3 block{from_one_to(2), from_one_to(2)};
  const block_cost cost{from_one_to(40'000), from_one_to(400), from_one_to(200'000)};
  const auto budget = from_one_to(1000) * 1us;

  buffer<unsigned> visits(chunked::detail::volume(grid));
  observer seen;
  gpu.launch({grid, block}, seen.options(budget), count_visits<TestType>, visits.data(), cost);
  CHECK(all_equal(visits.to_vector(), block.x * block.y));
  check_rises_to_one(seen.updates);
}

TEMPLATE_TEST_CASE("interrupts at random moments lose no block", "", slice, compact_slice) {
  const unsigned seed = GENERATE(range(0U, 30U));
  CAPTURE(seed);
  simulated_gpu device{seed, static_cast<start_order>(seed % 3), 1 + seed % 7};
  device.interrupt_ns = 100'000;
  buffer<unsigned> visits(500);
  const chunked::report report = backend(device).launch(
      {500, 2}, quiet(10s), count_visits<TestType>, visits.data(), block_cost{20'000});
  CHECK(all_equal(visits.to_vector(), 2));
  CHECK(report.longest_slice < 1ms);
}

TEMPLATE_TEST_CASE("the deadline holds on a cliff in any start order", "", slice, compact_slice) {
  const backend gpu;
  const std::uint64_t cliff = GENERATE(0U, 300U, 1500U);
  buffer<unsigned> visits(1800);
  const chunked::report report = gpu.launch({1800, 1}, quiet(4ms), count_visits<TestType>,
                                            visits.data(), block_cost{2'000, cliff, 380'000});
  CHECK(all_equal(visits.to_vector(), 1));
  CHECK(report.slices > 2);
  CHECK(report.longest_slice <= 4ms);
}

TEST_CASE("a slice reports its simulated duration") {
  const backend gpu({7, start_order::ascending});
  buffer<unsigned> visits(600);
  const chunked::report report = gpu.launch({600, 1}, quiet(100ms), count_visits<compact_slice>,
                                            visits.data(), block_cost{100'000});
  // A hundred waves of 100 microseconds, and the protocol's own latencies.
  REQUIRE(report.slices == 1);
  CHECK(report.longest_slice >= 10ms);
  CHECK(report.longest_slice <= 10.1ms);
}

TEST_CASE("a compact slice of a one-dimensional grid has zeros in y and z") {
  chunked::detail::job_state state{};
  state.position.frontier = 700;
  chunked::detail::slice_view view;
  view.state = &state;
  view.block_limit = 900;
  const auto given = chunked::detail::access::make<compact_slice>(view, dim3(900));

  dim3 found;
  block_simulator({}).launch({1, 1}, [&] { found = given.block_index(); });
  CHECK(std::vector<unsigned>{found.x, found.y, found.z} == std::vector<unsigned>{700, 0, 0});
}

TEST_CASE("a compact slice numbers blocks beyond 2^32") {
  const dim3 grid{70'000, 70'000, 3};
  chunked::detail::job_state state{};
  state.position.frontier = 70'000ULL * 70'000 * 2 + 70'000ULL * 69'998 + 69'999;
  chunked::detail::slice_view view;
  view.state = &state;
  view.block_limit = chunked::detail::volume(grid);
  const auto given = chunked::detail::access::make<compact_slice>(view, grid);

  std::vector<std::vector<unsigned>> indices(2);
  block_simulator({}).launch({2, 1}, [&] {
    const dim3 index = given.block_index();
    indices[blockIdx.x] = {index.x, index.y, index.z};
  });
  CHECK(indices[0] == std::vector<unsigned>{69'999, 69'998, 2});
  CHECK(indices[1] == std::vector<unsigned>{0, 69'999, 2});
}

}  // namespace test
