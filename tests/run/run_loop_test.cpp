#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/simulated_executor.hpp>

#include <chunked/detail/run/run_loop.hpp>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <cmath>
#include <random>
#include <stdexcept>
#include <vector>

// Times in this file are simulated, so they are exact and the same on every machine.

namespace test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a job that the watchdog kills as one launch survives in slices") {
  simulated_job job{400'000, even(1ms), true};
  job.watchdog = {2s};

  simulated_executor unsliced(job);
  check_error(chunked::failure::timeout, "watchdog", [&] { run(unsliced, quiet(1h)); });
  CHECK(unsliced.in_flight() == 0);

  simulated_executor sliced(job);
  CHECK(run(sliced, quiet(100ms)).outcome == chunked::outcome::finished);
  CHECK(sliced.blocks_run() == job.blocks);
}

TEST_CASE("even work is sliced within the budget at little cost") {
  const duration block_time = GENERATE(duration{50us}, 1ms, 7ms);
  const simulated_job job{static_cast<std::uint64_t>(2s / block_time) * 64, even(block_time)};
  simulated_executor gpu(job);
  observer seen;
  const chunked::report report = run(gpu, seen.options(100ms));
  CHECK(report.longest_slice <= 100ms);
  CHECK(report.slices_over_budget == 0);
  CHECK(report.slices < 32);
  CHECK(report.elapsed / simulated_executor::unsliced_time(job) < 1.01);
  CHECK(seen.warnings.empty());
}

TEST_CASE("no launch overruns wherever the cost jumps 200-fold") {
  const bool whole_grid = GENERATE(false, true);
  const std::uint64_t cliff = GENERATE(range(0U, 400'000U, 40'000U));
  simulated_executor gpu(
      {400'000, [=](std::uint64_t block) { return block < cliff ? 5us : 1000us; }, whole_grid});
  CHECK(run(gpu, quiet(16ms)).longest_slice <= 16ms);
  CHECK(gpu.blocks_run() == 400'000);
}

TEST_CASE("random jobs keep the promises on launches and queue and progress") {
  const unsigned seed = GENERATE(range(0U, 200U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto magnitude = [&](double low, double high) {
    return std::pow(10.0, std::uniform_real_distribution(low, high)(random));
  };
  std::vector<duration> times;
  for (int stretch = 0; stretch < 5; ++stretch) {
    const double typical = magnitude(-6, -2.5);
    for (auto count = random() % 8000 + 1; count > 0; --count) {
      times.emplace_back(typical * magnitude(-0.5, 0.5));
    }
  }
  const duration budget{magnitude(-3, -1)};
  simulated_executor gpu(
      {times.size(), [&](std::uint64_t block) { return times.at(block); }, seed % 2 == 0});
  const chunked::report report = run(gpu, quiet(budget));

  CHECK(gpu.blocks_run() == times.size());
  CHECK(report.slices == gpu.launches().size());
  auto first = times.begin();
  for (const simulated_executor::launch& launch : gpu.launches()) {
    REQUIRE(launch.ran > 0);
    REQUIRE(launch.queued_behind <= 1);
    const auto end = first + static_cast<std::ptrdiff_t>(launch.ran);
    REQUIRE(launch.elapsed <= budget + *std::max_element(first, end));
    first = end;
  }
}

TEST_CASE("rare long blocks do not shrink the window") {
  const duration long_time = GENERATE(duration{80ms}, 90ms, 150ms);
  simulated_job job{2'000'000, [=](std::uint64_t block) {
                      return block % 500 == 0 ? long_time : duration{100us};
                    }};
  job.resident = 1056;
  job.skip_cost = duration{0.6e-9};
  simulated_executor gpu(job);
  // Every slice has to wait for a long block, so the job cannot be as fast as one launch.
  CHECK(run(gpu, quiet(100ms)).elapsed / simulated_executor::unsliced_time(job) < 4);
}

TEST_CASE("a job does not stay at one wave a slice once most of its blocks are short") {
  const duration long_time = GENERATE(duration{7ms}, 9ms, 12ms);
  const std::uint64_t wave = simulated_job{}.resident;
  simulated_executor gpu({60 * wave, [=](std::uint64_t block) {
                            return block < 2 * wave || block % wave == 0 ? long_time
                                                                         : duration{10us};
                          }});
  CHECK(run(gpu, quiet(16ms)).slices <= 9);
}

TEST_CASE("blocks of steadily uneven length keep the budget") {
  const duration longest = GENERATE(duration{3ms}, 5ms, 7ms);
  std::vector<duration> times(1000 * simulated_job{}.resident);
  std::mt19937 random(5);
  for (duration& time : times) time = longest * (static_cast<double>(random()) / 0x1p32);
  simulated_executor gpu({times.size(), [&](std::uint64_t block) { return times[block]; }});
  CHECK(run(gpu, quiet(16ms)).longest_slice <= 16ms);
}

TEST_CASE("the first slice runs alone and later ones queue behind one another") {
  simulated_executor gpu({64'000, even(1ms)});
  run(gpu, quiet(50ms));
  const auto& launches = gpu.launches();
  REQUIRE(launches.size() > 10);
  CHECK(launches[1].queued_behind == 0);
  for (std::size_t slice = 2; slice < launches.size() - 2; ++slice) {
    CHECK(launches[slice].queued_behind == 1);
  }
}

TEST_CASE("a slow progress callback does not idle the device") {
  const simulated_job job{128'000, even(1ms)};
  simulated_executor gpu(job);
  chunked::options options;
  options.on_progress = [&](const chunked::progress& update) {
    if (update.fraction < 0.8) gpu.spend_on_host(50ms);
  };
  CHECK(run(gpu, options).elapsed / simulated_executor::unsliced_time(job) < 1.01);
}

TEST_CASE("progress comes after each slice and predicts the time left") {
  simulated_executor gpu({128'000, even(1ms)});
  observer seen;
  const chunked::report report = run(gpu, seen.options(100ms));
  REQUIRE(seen.updates.size() == report.slices);
  std::uint64_t slices = 0;
  for (const chunked::progress& update : seen.updates) {
    CHECK(update.slices == ++slices);
    CHECK(std::abs((update.elapsed + update.remaining) / report.elapsed - 1) < 0.03);
  }
  CHECK(seen.updates.back().fraction == 1);
  CHECK(seen.updates.back().remaining == 0s);
}

TEST_CASE("the time left does not count the stream's earlier work") {
  simulated_executor gpu({128'000, even(1ms)});
  gpu.queue_earlier_work(5s);
  observer seen;
  const chunked::report report = run(gpu, seen.options(100ms));
  const chunked::progress half = seen.half_way();
  CHECK(std::abs(half.remaining / (report.elapsed - half.elapsed) - 1) < 0.03);
}

TEST_CASE("a long budget leaves little for a cancel to wait for") {
  simulated_job job{8'000'000, even(50us), GENERATE(false, true), 1056, duration{0.7e-9}};
  simulated_executor gpu(job);
  const chunked::report report = run(gpu, quiet(300ms));
  CHECK(report.elapsed / simulated_executor::unsliced_time(job) < 1.04);
  for (const simulated_stream::launch& launch : gpu.launches()) {
    if (job.launches_whole_grid) {
      CHECK(launch.queued_behind == 0);
    } else {
      CHECK(launch.ran * job.skip_cost < 0.5ms);
    }
  }
}

TEST_CASE("windows are not shortened for a cancel where rare long blocks make that dear") {
  const simulated_job job{
      8'000'000, [](std::uint64_t block) { return block % 100'000 == 0 ? 20ms : duration{50us}; },
      false, 1056, duration{0.7e-9}};
  simulated_executor gpu(job);
  CHECK(run(gpu, quiet(1s)).elapsed / simulated_executor::unsliced_time(job) < 1.15);
}

TEST_CASE("stopping early ends the job with nothing in flight") {
  simulated_job job{640'000, even(1ms)};
  job.stop_at = 31'999;
  simulated_executor gpu(job);
  observer seen;
  CHECK(run(gpu, seen.options(100ms)).outcome == chunked::outcome::stopped_early);
  CHECK(gpu.in_flight() == 0);
  CHECK(seen.updates.back().fraction == 0.05);
  CHECK(seen.updates.back().remaining == 0s);
}

TEST_CASE("an exception from a callback reaches the caller with nothing in flight") {
  simulated_executor gpu({6400, even(5ms)});
  chunked::options options = quiet(1ms);
  const auto fail = [](const auto&) { throw std::logic_error("from the user"); };
  if (GENERATE(true, false)) {
    options.on_progress = fail;
  } else {
    options.on_warning = fail;
  }
  CHECK_THROWS_AS(run(gpu, options), std::logic_error);
  CHECK(gpu.launches().size() == 3);
  CHECK(gpu.in_flight() == 0);
}

}  // namespace
}  // namespace test
