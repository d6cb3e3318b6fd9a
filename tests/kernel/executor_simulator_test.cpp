// The executors on a simulated CUDA, in the cases that one healthy GPU cannot show.

#include <checkpoint/device_jobs.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scratch_folder.hpp>

#include <chunked/detail/kernel/workspace_lease.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <thread>
#include <utility>

namespace test {
namespace {

TEST_CASE("a callback that leaves another device current ends the job") {
  simulated_cuda cuda({});
  buffer<unsigned> visits(100);
  chunked::options options = stressed();
  options.on_progress = [&](const chunked::progress& /*update*/) { cuda.set_device(1); };
  check_misuse("Have it restore device 0", [&] {
    cuda.chunked_launch({100, 1}, options, count_visits<chunked::slice>, visits.data(),
                        block_cost{});
  });
  CHECK_FALSE(all_equal(visits.to_vector(), 1));
}

TEST_CASE("a callback may change the device if it changes it back") {
  simulated_cuda cuda({});
  buffer<unsigned> visits(100);
  chunked::options options = stressed();
  options.on_progress = [&](const chunked::progress& /*update*/) {
    cuda.set_device(1);
    cuda.set_device(0);
  };
  const chunked::report report = cuda.chunked_launch(
      {100, 1}, options, count_visits<chunked::slice>, visits.data(), block_cost{});
  CHECK(report.slices > 1);
  CHECK(all_equal(visits.to_vector(), 1));
}

TEST_CASE("a range function that changes the device ends the job on the device that it began on") {
  simulated_cuda cuda({});
  unsigned calls = 0;
  check_misuse("Have it restore device 0", [&] {
    cuda.for_each_range(100, {}, [&](std::uint64_t /*begin*/, std::uint64_t /*end*/) {
      ++calls;
      cuda.set_device(1);
    });
  });
  CHECK(calls == 1);
  CHECK(cuda.current_device() == 0);
}

TEST_CASE("ranges on a simulated device cover the items in order") {
  simulated_cuda cuda({});
  std::uint64_t next = 0;
  const chunked::report report =
      cuda.for_each_range(5000, {}, [&](std::uint64_t begin, std::uint64_t end) {
        CHECK(begin == std::exchange(next, end));
        cuda.spend_on_host(chunked::duration{1e-4} * static_cast<double>(end - begin));
      });
  CHECK(next == 5000);
  CHECK(report.slices > 5);
  CHECK(report.slices_over_budget == 0);
}

TEST_CASE("a job sleeps after one that was cut short, or that was long") {
  simulated_cuda cuda({});
  const bool is_range = GENERATE(false, true);
  buffer<unsigned> visits(40);
  const auto run = [&](const chunked::options& options) {
    if (is_range) return cuda.for_each_range(40, options, [](std::uint64_t, std::uint64_t) {});
    return cuda.chunked_launch({40, 1}, options, count_visits<chunked::slice>, visits.data(),
                               block_cost{});
  };
  // The first job of a process may be slow.
  run({});
  chunked::options before = stressed();
  SECTION("by an early cancel") {
    cancel_after(before, 1);
    REQUIRE(run(before).outcome == chunked::outcome::cancelled);
  }
  SECTION("by a cancel before its start") {
    before.control.cancel();
    REQUIRE(run(before).slices == 0);
  }
  SECTION("by an exception") {
    before.on_progress = [](const chunked::progress& /*update*/) { throw std::domain_error(""); };
    REQUIRE_THROWS_AS(run(before), std::domain_error);
  }
  SECTION("but ran a brief job at its end") {
    before.on_progress = [&](const chunked::progress& update) {
      if (update.fraction < 1) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      run({});
    };
    run(before);
  }

  std::uint64_t queries = 0;
  cuda.on_query = [&] {
    ++queries;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    return cudaErrorNotReady;
  };
  const std::uint64_t slices = run({}).slices;
  // One submits each slice, and that alone outlasts the time for which every job stays awake.
  CHECK(queries == slices);
}

/// Its second warp returns at once, which makes room for another block.
void sum_in_first_warp(unsigned* sums, chunked::slice slice) {
  slice.enter();
  if (threadIdx.x >= 32) return;
  unsigned sum = 0;
  slice.loop(
      1U, 41U,
      [](unsigned i, unsigned& kept) {
        spend(50'000);
        kept += i;
      },
      sum);
  atomicAdd(&sums[blockIdx.x], sum);
}

/// With so much shared memory that the pool has no room to spare.
chunked::report run_crowded(const simulated_gpu& gpu, const chunked::options& options,
                            buffer<unsigned>& sums) {
  return backend(gpu).launch({4, 64, 0, 200'000}, options, sum_in_first_warp, sums.data());
}

TEST_CASE("a pool that overflows ends the job with an error") {
  simulated_gpu gpu;
  gpu.resident = 2;
  buffer<unsigned> sums(4);
  const chunked::options options = quiet(std::chrono::milliseconds(2));
  SECTION("if the device runs more blocks than it says") {
    gpu.declared_crowding = 1;
    check_misuse("more blocks ran at once than the device says",
                 [&] { run_crowded(gpu, options, sums); });
  }
  SECTION("and not otherwise") {
    CHECK(run_crowded(gpu, options, sums).slices > 1);
    CHECK(all_equal(sums.to_vector(), 32U * 820));
  }
}

TEST_CASE("a device without room for the saved loops refuses them, and nothing is lost") {
  const scratch_folder folder;
  buffer<unsigned> sums(4);
  chunked::options options = stressed();
  options.checkpoint = chunked::checkpoint{folder.path("c")}.keep(sums.data(), 4);
  cancel_after(options, 2);
  REQUIRE(run_crowded({}, options, sums).outcome == chunked::outcome::cancelled);
  options.control.reset();
  options.on_progress = {};
  options.stress = false;

  simulated_gpu full;
  full.memory_bytes = GENERATE(40'000U, 300'000U);
  sums.data()[0] = 7;
  check_error(chunked::failure::checkpoint, "for which the device has no room",
              [&] { run_crowded(full, options, sums); });
  CHECK(sums.to_vector()[0] == 7);

  CHECK(run_crowded({}, options, sums).restored);
  CHECK(all_equal(sums.to_vector(), 32U * 820));
}

TEST_CASE("a later job reuses the memory of an earlier one, until that is freed") {
  simulated_cuda cuda({});
  const auto run = [&] {
    buffer<unsigned> sums(20);
    cuda.chunked_launch({20, 3}, stressed(), sum_twice<chunked::slice>, sums.data(), 9U);
    CHECK(all_equal(sums.to_vector(), 3U * 90));
  };
  run();
  const std::size_t after_first = cuda.allocated_bytes();
  CHECK(after_first > 0);
  run();
  CHECK(cuda.allocated_bytes() == after_first);
  cuda.free_idle_memory();
  CHECK(cuda.allocated_bytes() == 0);
  run();
}

TEST_CASE("idle workspaces of two contexts are lent and freed apart, wherever they lie") {
  using chunked::detail::workspace_lease;
  simulated_cuda first({});
  simulated_cuda second({});
  const auto lease = [](simulated_cuda& cuda) {
    auto made = std::make_unique<workspace_lease>();
    made->fit(cuda, cuda.current_context().id, 1);
    return made;
  };
  std::array<const void*, 2> of_second{};
  {
    // They become idle in turns, and the last two of `first` side by side.
    const auto front = lease(first);
    const auto early = lease(second);
    const auto middle = lease(first);
    const auto late = lease(second);
    const auto back = lease(first);
    const auto last = lease(first);
    of_second = {(*early)->state(), (*late)->state()};
  }
  const std::size_t held_by_second = second.allocated_bytes();
  const auto check_second_is_reused = [&] {
    const auto early = lease(second);
    const auto late = lease(second);
    CHECK((*early)->state() == of_second[0]);
    CHECK((*late)->state() == of_second[1]);
    CHECK(second.allocated_bytes() == held_by_second);
  };

  SECTION("lent") { check_second_is_reused(); }
  first.free_idle_memory();
  CHECK(first.allocated_bytes() == 0);
  SECTION("freed") { check_second_is_reused(); }
  second.free_idle_memory();
  CHECK(second.allocated_bytes() == 0);
}

}  // namespace
}  // namespace test
