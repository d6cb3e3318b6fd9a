// The run loop on simulated devices and a simulated network. All times are virtual.

#include <support/observer.hpp>
#include <support/simulated_share.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <vector>

namespace test {
namespace {

using namespace std::chrono_literals;

/// Runs the job, and checks that its claims cover each block once.
simulated_share::result run_covered(const simulated_share& share) {
  simulated_share::result result = share.run();
  std::vector<chunked::detail::index_range> all;
  for (const auto& own : result.claims) all.insert(all.end(), own.begin(), own.end());
  std::sort(all.begin(), all.end(), [](auto a, auto b) { return a.begin < b.begin; });
  std::vector<chunked::detail::index_range> joined;
  for (const auto& claim : all) append_range(joined, claim);
  REQUIRE(joined.size() == 1);
  REQUIRE(joined[0].size() == share.job.blocks);
  for (const chunked::report& one : result.reports) {
    REQUIRE(one.outcome == chunked::outcome::finished);
  }
  return result;
}

TEST_CASE("participants at speeds 1, 3 and 10 finish within 3% of the ideal time") {
  constexpr std::uint64_t blocks = 1'000'000;
  const auto [start, middle, end] = GENERATE(table<double, double, double>(
      {{1, 1, 1}, {1.9, 1, 0.1}, {0.1, 1, 1.9}, {0.2, 0.2, 2.6}, {2.6, 0.2, 0.2}}));
  const std::vector<duration> thirds{start * 1ms, middle * 1ms, end * 1ms};
  const duration budget = GENERATE(100ms, 16ms);
  simulated_share share{{blocks, [&](std::uint64_t block) { return thirds[block * 3 / blocks]; }},
                        GENERATE(std::vector<double>{1, 3, 10}, std::vector<double>{10, 3, 1})};
  share.prepare = [&](std::size_t, chunked::options& options) { options.budget = budget; };
  const simulated_share::result result = run_covered(share);
  CAPTURE(thirds, budget, share.speeds);
  CHECK(result.elapsed < 1.03 * result.ideal);
}

TEST_CASE("a job of seconds ends within 3% though the devices idle before each claim") {
  simulated_share share{{1'000'000, even(3ms)}, {1, 3, 10}};
  share.job.claim_gap = 600us;
  const simulated_share::result result = run_covered(share);
  CHECK(result.elapsed > result.ideal + share.job.claim_gap * result.claims[2].size() / 2);
  CHECK(result.elapsed < 1.03 * result.ideal);
}

TEST_CASE("claims are fetched ahead, so a slow network keeps no device waiting") {
  simulated_share share{{2'000'000, even(2ms)}, {1, 1, 1, 1}};
  duration answer = 5ms;
  SECTION("a long way") { share.network.latency = answer; }
  SECTION("counters that answer once a slice") { share.network.attention = answer = 100ms; }
  const simulated_share::result result = run_covered(share);
  REQUIRE(result.claims[0].size() > 50);
  // Only the job's first and last moments are too short for an answer.
  CHECK(result.claim_waits / 4 < 3 * answer);
  CHECK(result.elapsed < 1.01 * result.ideal + 5 * answer);
}

TEST_CASE("first claims leave room for very unequal devices, and for dear work that comes first") {
  simulated_share share{{1'000'000, even(100ms)}, {1, 100}};
  if (GENERATE(false, true)) {
    share.speeds = {1, 3, 10};
    share.job.block_time = [](std::uint64_t block) { return block < 20'000 ? 450ms : 10us; };
  }
  const simulated_share::result result = run_covered(share);
  CHECK(result.elapsed < 1.03 * result.ideal);
}

TEST_CASE("where each launch passes over a large grid, claims are few") {
  const simulated_job job{4'000'000, even(48us), true};
  simulated_executor alone(job);
  const duration unshared = run(alone, quiet(100ms)).elapsed;
  CHECK(run_covered({job, {1, 1}}).elapsed < 0.57 * unshared);
}

TEST_CASE("a slow callback is not called for each of many small claims") {
  simulated_share share{{1'000'000, even(64us)}, {1, 1}};
  share.prepare = [](std::size_t, chunked::options& options) {
    options.on_progress = [](const chunked::progress&) {
      virtual_clock::current()->spend_on_host(16ms);
    };
  };
  CHECK(run_covered(share).reports[0].slices < 20);
}

TEST_CASE("a grid too small to fill one device is spread") {
  const auto result = run_covered({{10, even(1ms)}, {1, 1, 1}});
  for (const auto& claims : result.claims) CHECK(total_size(claims) >= 3);
}

TEST_CASE("a hundred participants finish together") {
  simulated_share share{{2'000'000, even(1ms), false, 8}, {}};
  for (int i = 0; i < 100; ++i) share.speeds.push_back(1 + i % 4);
  const simulated_share::result result = run_covered(share);
  CHECK(result.elapsed < 1.03 * result.ideal);
}

TEST_CASE("a participant with a duty cycle takes that much less") {
  simulated_share share{{1'000'000, even(1ms)}, {1, 1}};
  share.prepare = [](std::size_t index, chunked::options& options) {
    if (index == 0) options.duty_cycle = 0.25;
  };
  const simulated_share::result result = run_covered(share);
  CHECK(result.elapsed < 1.03 * result.ideal * 2 / 1.25);
}

TEST_CASE("each participant's progress is the whole job's") {
  simulated_share share{{1'000'000, even(4ms)}, {1, 3, 10}};
  std::vector<observer> seen(3);
  share.prepare = [&](std::size_t index, chunked::options& options) {
    options = seen[index].options(50ms);
  };
  const duration elapsed = run_covered(share).elapsed;
  for (const observer& one : seen) {
    double fraction = 0;
    for (const chunked::progress& update : one.updates) {
      REQUIRE(update.fraction >= fraction);
      fraction = update.fraction;
      REQUIRE(std::abs(fraction - update.elapsed / elapsed) < 0.04);
      REQUIRE((update.remaining == 0s) == (&update == &one.updates.back()));
    }
    CHECK(fraction == 1);
    CHECK(std::abs(one.half_way().remaining / elapsed - 0.5) < 0.05);
  }
}

TEST_CASE("the claims of a long job grow, so that its checkpoints stay small") {
  const auto result = run_covered({{400'000, even(200ms), false, 4}, {1, 1}});
  REQUIRE(result.elapsed > 2h);
  CHECK(result.claims[0].size() < 300);
}

}  // namespace
}  // namespace test
