#pragma once

// Checkpoints of kernels, on the GPU and in the block simulator. shape_check.cuh also restarts
// every shape of loop.

#include <checkpoint/device_jobs.cuh>
#include <checkpoint/fixtures.hpp>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scratch_folder.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <random>
#include <vector>

namespace test {

using namespace std::chrono_literals;

/// Runs `job(device, options, counters)` to its end, cancelling it again and again, each time in
/// new memory. Returns the counters.
template <class Job>
std::vector<unsigned> run_with_restarts(const backend& first, std::size_t size, const Job& job) {
  const scratch_folder folder;
  const bool stress = GENERATE(false, true);
  std::mt19937 random(3);
  double fraction = 0;
  for (unsigned restart = 0;; ++restart) {
    buffer<unsigned> counters(size);
    observer seen;
    chunked::options options = seen.options(300us);
    options.stress = stress && restart < 8;
    options.checkpoint = chunked::checkpoint{folder.path("c")}.keep(counters.data(), size);
    if (restart < 12) cancel_after(options, 1 + random() % 3);
    const chunked::report report =
        job(restart == 0 ? first : first.after_restart(restart), options, counters.data());
    CAPTURE(stress, restart);
    REQUIRE(report.restored == (restart > 0));
    REQUIRE(seen.updates.front().fraction >= fraction - 1e-6);
    fraction = seen.updates.back().fraction;
    if (report.outcome == chunked::outcome::cancelled) continue;
    CHECK(restart > 1);
    CHECK(folder.names().empty());
    return counters.to_vector();
  }
}

TEST_CASE("each block runs once however often its job restarts") {
  const backend gpu;
  const unsigned blocks = gpu.wave() * 150 + 1;
  const auto job = visits_job(blocks, GENERATE(false, true));
  CHECK(all_equal(run_with_restarts(gpu, blocks, job), 2U));
}

TEST_CASE("each iteration runs once however often a job of several waves restarts") {
  const backend gpu;
  const unsigned blocks = gpu.wave() * 5 + 1;
  const auto job = sums_job(blocks, GENERATE(false, true), 40);
  CHECK(all_equal(run_with_restarts(gpu, blocks, job), 3U * 40 * 41));
}

TEST_CASE("for_each visits each index once however often its job restarts") {
  const backend gpu;
  const std::size_t count = 70 * round_of(gpu) + 5;
  CHECK(counts_from_one(
      run_with_restarts(gpu, count, [&](const backend& on, const auto& options, unsigned* values) {
        return on.for_each(count, options, add_index{values});
      })));
}

TEST_CASE("a search that is restored on a smaller device still reaches every early index") {
  const backend gpu;
  const std::uint64_t round = round_of(gpu);
  const find_index search{60 * round - GENERATE_COPY(1UL, round / 2, round)};
  const scratch_folder folder;
  const auto run = [&](const backend& on, chunked::options options, std::uint64_t slices) {
    options.checkpoint = {folder.path("c")};
    cancel_after(options, slices);
    return on.for_each(std::uint64_t{1} << 60, options, search).outcome;
  };
  // Under stress, some blocks have not even started.
  REQUIRE(run(gpu, GENERATE(false, true) ? stressed() : quiet(300us), 1) ==
          chunked::outcome::cancelled);
  CHECK(run(gpu.after_restart(1), quiet(1ms), 300) == chunked::outcome::stopped_early);
}

/// How a rebuild may have changed a kernel under the same name.
enum class edit { none, wider, swapped, fewer_threads, pointer, restricted };
struct edited {
  edit what;
  unsigned* out;
};

template <class Slice>
__global__ void changing_kernel(edited run, Slice slice = {}) {
  slice.enter();
  unsigned narrow = 0;
  double wide = 0;
  double other = 0;
  const auto body = [=](int /*i*/, auto&... /*kept*/) { atomicAdd(run.out, 1U); };
  if (run.what == edit::fewer_threads && threadIdx.x == 1) return;
  if (run.what == edit::wider) {
    slice.loop(0, 50, body, other, wide);
  } else if (run.what == edit::swapped) {
    slice.loop(0, 50, body, wide, narrow);
  } else if (run.what == edit::pointer) {
    const unsigned* pointers[2] = {};
    slice.loop(0, 50, body, pointers);
  } else if (run.what == edit::restricted) {
    unsigned* __restrict__ cursor = nullptr;
    slice.loop(0, 50, [](int /*i*/, unsigned* __restrict__& kept) { ++kept; }, cursor);
  } else {
    slice.loop(0, 50, body, narrow, wide);
  }
}

TEST_CASE("a file whose loops kept other variables is refused and no memory changes") {
  const backend gpu;
  const scratch_folder folder;
  const auto run = [&](edit what, buffer<unsigned>& out, std::uint64_t slices) {
    chunked::options options = stressed();
    // The second buffer overlaps the first.
    options.checkpoint =
        chunked::checkpoint{folder.path("c")}.keep(out.data() + 1, 1).keep(out.data(), 2);
    cancel_after(options, slices);
    return gpu.launch({4, 2}, options, changing_kernel<chunked::slice>,
                      edited{what, out.data() + 1});
  };
  buffer<unsigned> first(2);
  check_misuse("keeps a pointer", [&] { run(edit::pointer, first, 2); });
  check_misuse("keeps a pointer", [&] { run(edit::restricted, first, 2); });
  REQUIRE(all_equal(first.to_vector(), 0U));
  REQUIRE(run(edit::none, first, 2).outcome == chunked::outcome::cancelled);
  const auto files = folder.contents();

  buffer<unsigned> second(2);
  for (const edit what : {edit::wider, edit::swapped, edit::fewer_threads}) {
    check_error(chunked::failure::checkpoint,
                what == edit::fewer_threads ? "other threads" : "size of the kept variables",
                [&] { run(what, second, 1000); });
    CHECK(all_equal(second.to_vector(), 0U));
    CHECK((folder.contents() == files));
  }
  CHECK(run(edit::none, second, 1000).restored);
  CHECK(second.to_vector()[1] == 4 * 2 * 50);
}

TEST_CASE("a version 1 file of a kernel in mid-loop opens", "[fixture]") {
  const backend gpu;
  buffer<unsigned> out(7);
  finish_fixture("v1_launch.ckpt", [&](chunked::options options) {
    options.checkpoint.keep(out.data(), 7);
    return gpu.launch({7, 45}, options, fixture_kernel<chunked::slice>, out.data(), 20, 0.5F);
  });
  CHECK(all_equal(out.to_vector(), 36U * (105 + 20)));
}

TEST_CASE("a version 1 file of for_each opens", "[fixture]") {
  const backend gpu;
  buffer<unsigned> values(1500);
  finish_fixture("v1_for_each.ckpt", [&](chunked::options options) {
    options.checkpoint.keep(values.data(), 1500);
    return gpu.for_each(1500, options, add_index{values.data()});
  });
  CHECK(counts_from_one(values.to_vector()));
}

}  // namespace test
