#pragma once

// Shared kernels, on the GPU and in the block simulator.

#include <checkpoint/device_jobs.cuh>
#include <checkpoint/fixtures.hpp>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scratch_folder.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <deque>
#include <random>
#include <vector>

namespace test {

/// One run of a job by three participants, each with counters of its own.
struct device_team {
  static constexpr std::size_t members = 3;

  explicit device_team(std::size_t size) : options(members), reports(members) {
    for (std::size_t i = 0; i < members; ++i) {
      counters.emplace_back(size);
      options[i] = quiet(std::chrono::microseconds(300));
    }
  }

  void save_to(const std::string& path) {
    for (std::size_t i = 0; i < members; ++i) {
      options[i].checkpoint =
          chunked::checkpoint{path}.keep(counters[i].data(), counters[i].to_vector().size());
    }
  }

  /// Calls `job(device, options, counters)` for each.
  template <class Job>
  chunked::outcome run(const backend& gpu, const Job& job) {
    gpu.share(members, [&](std::size_t i, const backend& on, const chunked::work_share& handle) {
      chunked::options own = options[i];
      own.share = handle;
      reports[i] = job(on, own, counters[i].data());
    });
    for (const chunked::report& one : reports) REQUIRE(one.outcome == reports[0].outcome);
    return reports[0].outcome;
  }

  [[nodiscard]] std::vector<unsigned> merged() const {
    std::vector<unsigned> sum(counters[0].to_vector().size());
    for (const buffer<unsigned>& own : counters) {
      const std::vector<unsigned> part = own.to_vector();
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += part[i];
    }
    return sum;
  }

  std::deque<buffer<unsigned>> counters;
  std::vector<chunked::options> options;
  std::vector<chunked::report> reports;
};

/// Runs a job to its end, either at once or cancelled again and again, when now and then a file is
/// lost. Returns the merged counters.
template <class Job>
std::vector<unsigned> run_shared(const backend& gpu, std::size_t size, const Job& job) {
  const scratch_folder folder;
  const unsigned restarts = GENERATE(0U, 8U);
  std::mt19937 random(4);
  for (unsigned restart = 0;; ++restart) {
    device_team team(size);
    if (restarts != 0) team.save_to(folder.path("c"));
    if (restart < restarts) cancel_after(team.options[random() % 3], 1 + random() % 4);
    team.options[1].stress = restart % 2 != 0;
    if (restart % 3 == 2) std::filesystem::remove(folder.path("c/participant-0"));
    if (team.run(gpu.after_restart(restart), job) == chunked::outcome::cancelled) continue;
    CHECK((restarts == 0 || restart > 0));
    for (const buffer<unsigned>& own : team.counters) CHECK_FALSE(all_equal(own.to_vector(), 0U));
    CHECK(folder.names().empty());
    return team.merged();
  }
}

TEST_CASE("each block of a shared kernel runs once", "[share]") {
  const backend gpu;
  // In the simulator that is several laps of the smaller rings.
  const unsigned blocks = gpu.wave() * 300 + 1;
  const auto job = visits_job(blocks, GENERATE(false, true));
  CHECK(all_equal(run_shared(gpu, blocks, job), 2U));
}

TEST_CASE("each iteration of a shared kernel runs once", "[share]") {
  const backend gpu;
  const unsigned blocks = GENERATE(false, true) ? gpu.wave() * 14 + 1 : 4;
  const auto job = sums_job(blocks, GENERATE(false, true), 80);
  CHECK(all_equal(run_shared(gpu, blocks, job), 3U * 80 * 81));
}

TEST_CASE("a shared for_each visits each index once", "[share]") {
  const backend gpu;
  const std::size_t count = 200UL * gpu.multiprocessors() * (backend::is_simulated ? 33 : 1024) + 5;
  CHECK(counts_from_one(
      run_shared(gpu, count, [&](const backend& on, const auto& options, unsigned* values) {
        return on.for_each(count, options, add_index{values});
      })));
}

TEST_CASE("a hit on one device ends a shared search on all", "[share]") {
  const backend gpu;
  const find_index search{gpu.multiprocessors() * (backend::is_simulated ? 500UL : 50'000UL)};
  CHECK(device_team(1).run(gpu, [&](const backend& on, const auto& options, unsigned* /*none*/) {
    return on.for_each(std::uint64_t{1} << 60, options, search);
  }) == chunked::outcome::stopped_early);
}

template <class Slice>
__global__ void in_step(Slice slice = {}) {
  slice.enter();
  slice.per_grid().loop(0, 5, [](int /*step*/) {});
}

TEST_CASE("per_grid() and shapes that disagree cannot be shared", "[share]") {
  const backend gpu;
  device_team team(8);
  const auto refused = [&](const std::string& text, launch_size first, launch_size others) {
    check_misuse(text, [&] {
      team.run(gpu, [&](const backend& on, const auto& options, const unsigned* own) {
        const bool is_first = own == team.counters[0].data();
        return on.launch(is_first ? first : others, options, in_step<chunked::slice>);
      });
    });
  };
  refused("the grid is 4 x 2 x 1 for participant 0 and 8 x 1 x 1", {dim3(4, 2), 2}, {8, 2});
  refused("the block is 2 x 1 x 1", {8, 2}, {8, 3});
  refused("cannot be shared", cooperative(1, 2), cooperative(1, 2));
  refused("per_grid() needs a cooperative launch", {1, 2}, {1, 2});
}

/// Has three participants go on from files that an earlier release wrote.
template <class Job>
std::vector<unsigned> finish_shared_fixture(const std::string& name, std::size_t size,
                                            const Job& job) {
  const backend gpu;
  const scratch_folder folder;
  device_team team(size);
  team.save_to(folder.path("c"));
  if (const char* const target = std::getenv("NEW_FIXTURES")) {
    for (chunked::options& options : team.options) options.stress = true;
    cancel_after(team.options[0], 5);
    team.run(gpu, job);
    keep_shared_fixture(folder.path("c"), std::filesystem::path(target) / name);
  }
  open_shared_fixture(name, folder.path("c"));
  CHECK(team.run(gpu, job) == chunked::outcome::finished);
  CHECK(team.reports[0].restored);
  return team.merged();
}

TEST_CASE("version 2 files of a kernel in mid-loop open", "[fixture][share]") {
  const auto job = [](const backend& on, const chunked::options& options, unsigned* out) {
    return on.launch({30, 45}, options, fixture_kernel<chunked::slice>, out, 20, 0.5F);
  };
  const std::vector<unsigned> merged = finish_shared_fixture("v2_launch", 30, job);
  CHECK(all_equal(merged, 36U * (105 + 20)));
}

TEST_CASE("version 2 files of for_each open", "[fixture][share]") {
  const auto job = [](const backend& on, const chunked::options& options, unsigned* out) {
    return on.for_each(1500, options, add_index{out});
  };
  const std::vector<unsigned> merged = finish_shared_fixture("v2_for_each", 1500, job);
  CHECK(counts_from_one(merged));
}

}  // namespace test
