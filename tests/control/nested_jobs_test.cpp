// Jobs inside the ranges or items of a job that has a checkpoint.

#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scratch_folder.hpp>

#include <chunked/chunked.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <atomic>
#include <functional>
#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

namespace test {
namespace {

using namespace std::chrono_literals;

/// One run, in fresh memory. Each row is an item, and its cells are the items of an inner job.
struct nested_run {
  static constexpr std::uint64_t rows = 60;
  static constexpr std::uint64_t columns = 2000;
  static constexpr std::uint64_t middle = rows / 2 * columns;

  explicit nested_run(const scratch_folder& folder) {
    outer.stress = true;
    outer.checkpoint = {folder.path("c")};
    outer.checkpoint.every = 0s;
    outer.checkpoint.keep(visits.data(), visits.size());
    inner.control = outer.control;
  }

  chunked::report run() {
    return chunked::for_each_cpu(rows, outer, [this](std::uint64_t row) {
      const auto fill_row = [&] {
        try {
          chunked::for_each_cpu(columns, inner, [&](std::uint64_t column) {
            on_cell(row * columns + column);
            ++visits[row * columns + column];
          });
        } catch (const std::range_error&) {
          outer.control.cancel();
        }
      };
      uses_thread ? std::thread(fill_row).join() : fill_row();
    });
  }

  std::vector<int> visits = std::vector<int>(rows * columns);
  observer seen;
  chunked::options outer = seen.options(10s);
  chunked::options inner = stressed();
  std::function<void(std::uint64_t)> on_cell = [](std::uint64_t) {};
  bool uses_thread{};
};

void check_restart_is_right(const scratch_folder& folder) {
  nested_run second(folder);
  CHECK(second.run().outcome == chunked::outcome::finished);
  CHECK(all_equal(second.visits, 1));
}

TEST_CASE("a cancel lets short inner jobs finish, and saves their items") {
  const scratch_folder folder;
  nested_run first(folder);
  first.outer.checkpoint.every = 1h;
  first.uses_thread = GENERATE(false, true);
  first.on_cell = [&](std::uint64_t cell) {
    if (cell == nested_run::middle) first.outer.control.cancel();
  };
  CHECK(first.run().outcome == chunked::outcome::cancelled);
  CHECK(first.seen.warnings.empty());
  CHECK(folder.has("c"));
  check_restart_is_right(folder);
}

TEST_CASE("an item whose inner job was cut short is never saved as done") {
  const scratch_folder folder;
  nested_run first(folder);
  chunked::duration lingering{};
  SECTION("by a cancel that it outlasts") { lingering = 1100ms; }
  SECTION("by a control of its own") { first.inner.control = {}; }
  SECTION("on a thread that the item has started") {
    first.uses_thread = true;
    lingering = 1100ms;
  }
  first.on_cell = [&](std::uint64_t cell) {
    if (cell != nested_run::middle) return;
    first.inner.control.cancel();
    first.outer.control.cancel();
    std::this_thread::sleep_for(lingering);
  };
  CHECK(first.run().outcome == chunked::outcome::cancelled);
  REQUIRE(first.visits[nested_run::middle + nested_run::columns - 1] == 0);
  CHECK_THAT(first.seen.said(chunked::warning_cause::checkpoint_not_written),
             ContainsSubstring("half done"));
  check_restart_is_right(folder);
}

TEST_CASE("an item that catches its inner job's exception is never saved as done") {
  const scratch_folder folder;
  nested_run first(folder);
  first.on_cell = [](std::uint64_t cell) {
    if (cell == nested_run::middle) throw std::range_error("enough");
  };
  CHECK(first.run().outcome == chunked::outcome::cancelled);
  check_restart_is_right(folder);
}

TEST_CASE("an unrelated job of the same control is cancelled, and does not prevent a save") {
  const scratch_folder folder;
  nested_run first(folder);
  std::future<chunked::report> beside;
  std::atomic<bool> runs{};
  chunked::for_each_cpu(1000, first.outer, [&](std::uint64_t item) {
    if (item != 0) return;
    beside = std::async(std::launch::async, [&] {
      return chunked::for_each_cpu(UINT64_MAX, first.inner, [&](std::uint64_t) { runs = true; });
    });
    while (!runs) std::this_thread::yield();
    first.outer.control.cancel();
    std::this_thread::sleep_for(20ms);
  });
  CHECK(beside.get().outcome == chunked::outcome::cancelled);
  CHECK(first.seen.warnings.empty());
  CHECK(folder.has("c"));
}

TEST_CASE("a cancel ends an inner job that is paused, or whose slices are long") {
  const scratch_folder folder;
  nested_run first(folder);
  chunked::options inner = quiet(1h);
  inner.control = first.outer.control;
  std::atomic<bool> runs{};
  auto job = std::async(std::launch::async, [&] {
    return chunked::for_each_cpu(1, first.outer, [&](std::uint64_t) {
      chunked::for_each_cpu(1, quiet(1h), [&](std::uint64_t) {
        chunked::for_each_cpu(UINT64_MAX, inner, [&](std::uint64_t) { runs = true; });
      });
    });
  });
  while (!runs) std::this_thread::yield();
  const auto pausing = std::async(std::launch::async, [&, pauses = GENERATE(false, true)] {
    if (pauses) inner.control.pause();
  });
  std::this_thread::sleep_for(20ms);
  inner.control.cancel();
  CHECK(job.get().outcome == chunked::outcome::cancelled);
  pausing.wait();
}

TEST_CASE("a job whose last item was cut short has not finished") {
  chunked::options options = stressed();
  const chunked::report report = chunked::for_each_cpu(1, options, [&](std::uint64_t) {
    chunked::for_each_cpu(1000, options, [&](std::uint64_t) { options.control.cancel(); });
  });
  CHECK(report.outcome == chunked::outcome::cancelled);
}

TEST_CASE("a stop after an inner job was cut short by a cancel does not count") {
  chunked::options options = stressed();
  const bool cuts_inner_job = GENERATE(false, true);
  const auto item = [&](std::uint64_t, chunked::loop_break stop) {
    chunked::for_each_cpu(1000, options, [&](std::uint64_t) {
      if (cuts_inner_job) options.control.cancel();
    });
    options.control.cancel();
    stop();
  };
  CHECK(chunked::for_each_cpu(1, options, item).outcome ==
        (cuts_inner_job ? chunked::outcome::cancelled : chunked::outcome::stopped_early));
}

TEST_CASE("saves at intervals stop once an inner job has been cancelled") {
  const scratch_folder folder;
  nested_run first(folder);
  first.inner.control = {};
  first.on_cell = [&](std::uint64_t cell) {
    if (cell == nested_run::middle) first.inner.control.cancel();
  };
  first.outer.on_progress = [&](const chunked::progress& update) {
    if (update.fraction > 0.75) throw std::runtime_error("a crash");
  };
  CHECK_THROWS_AS(first.run(), std::runtime_error);
  check_restart_is_right(folder);
}

}  // namespace
}  // namespace test
