#pragma once

// Queued jobs of edited kernels. For the GPU and the block simulator.

#include <device/loops/misuse_cases.cuh>
#include <device/protocol_cases.cuh>
#include <support/observer.hpp>

#include <catch2/catch_template_test_macros.hpp>

namespace test {

TEMPLATE_TEST_CASE("each block of a queued job runs once", "", slice, compact_slice) {
  const backend gpu = backend().queued();
  const unsigned blocks = gpu.wave() * 40 + 3;
  for (const chunked::options& options : {quiet(1us), quiet(300us), quiet(1s), stressed()}) {
    CAPTURE(options.budget.count());
    buffer<unsigned> visits(blocks);
    const chunked::report report =
        gpu.launch({blocks, 2}, options, count_visits<TestType>, visits.data(), block_cost{10'000});
    CHECK(report.outcome == chunked::outcome::finished);
    CHECK(all_equal(visits.to_vector(), 2));
    if (options.budget != 1s) CHECK(report.slices > 1);
  }
}

TEMPLATE_TEST_CASE("stop_early ends a queued job", "", slice, compact_slice) {
  const backend gpu = backend().queued();
  const unsigned count = gpu.wave() * 20;
  buffer<unsigned> started(1);
  const chunked::report report =
      gpu.launch({count * 4, 1}, quiet(600us), stop_after<TestType>, started.data(), count);
  CHECK(report.outcome == chunked::outcome::stopped_early);
  CHECK(started.to_vector()[0] >= count);
  CHECK(started.to_vector()[0] <= count + 2 * gpu.wave());
}

TEMPLATE_TEST_CASE("a queued kernel without enter is launched only once", "", slice,
                   compact_slice) {
  const backend gpu = backend().queued();
  for (const chunked::options& options : {quiet(1us), stressed()}) {
    buffer<unsigned> launches(1);
    check_misuse("never called enter()", [&] {
      gpu.launch({gpu.wave() * 100, 1}, options, never_enter<TestType>, launches.data());
    });
    CHECK(launches.to_vector()[0] == 1);
  }
}

TEMPLATE_TEST_CASE("a fault of a queued job reaches wait", "", slice, compact_slice) {
  const backend gpu = backend().queued();
  const auto check_slip = [&](slip what, const char* message) {
    check_misuse(message, [&] { gpu.launch({3, 34}, quiet(500us), make_slip<TestType>, what); });
  };
  check_slip(slip::in_sequence, "block 2 began a second resumable loop");
  check_slip(slip::no_enter_on_resume, "block 2 did not call enter() when it resumed");
  check_slip(slip::no_threads, "block 2 resumed, no thread reached its loop");
  check_misuse("block 5 did not call enter()", [&] {
    gpu.launch({gpu.wave() * 30, 2}, quiet(200us), return_before_enter<TestType>, 5U);
  });
}

TEST_CASE("a queued job warns in wait of a block that is longer than the budget") {
  const backend gpu = backend().queued();
  const unsigned blocks = gpu.wave() * 3;
  buffer<unsigned> visits(blocks);
  observer seen;
  const chunked::report report = gpu.launch({blocks, 1}, seen.options(1ms), count_visits<slice>,
                                            visits.data(), block_cost{3'000'000});
  CHECK(all_equal(visits.to_vector(), 1));
  CHECK(report.slices_over_budget >= 3);
  CHECK(report.longest_slice > 2.9ms);
  CHECK_THAT(seen.said(chunked::warning_cause::long_block), ContainsSubstring("slice.loop"));
  check_rises_to_one(seen.updates);
}

}  // namespace test
