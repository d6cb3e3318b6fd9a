// Each shape as a job, against one launch. It is linked with every build of shapes.cu.
//
// A shape's name is also its test's tag, and `-c quick` leaves out the lengthy sizes.

#include "hang_guard.hpp"
#include "shape_run.hpp"

#include <support/require_gpu.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <iterator>
#include <string>
#include <utility>

namespace unedited {
namespace {

using namespace std::chrono_literals;
using chunked::suspend_in;

constexpr int first_independent_architecture = 70;

class shape_check {
 public:
  shape_check(const shape& listed, const shape_size& size) : listed_(listed), run_(listed, size) {
    const bool has_independent_lanes = run_.ptx_architecture() >= first_independent_architecture;
    if (listed.is(independent_lanes) && !has_independent_lanes) SKIP("needs code for sm_70");
    is_sliced_ = listed.is(short_blocks) || (has_independent_lanes && !listed.is(not_suspended));

    const hang_guard guard(std::string(listed.name) + " as one launch");
    expected_ = run_.plain_result();
    const auto start = std::chrono::steady_clock::now();
    const words again = run_.plain_result();
    plain_time_ = std::chrono::steady_clock::now() - start;
    INFO("Two plain launches must agree, and write something. If not, the shape is at fault.");
    REQUIRE(differences(again, expected_) == "");  // NOLINT(readability-container-size-empty)
    REQUIRE((expected_ != words(expected_.size())));
  }

  void at_budget(std::chrono::milliseconds budget, suspend_in loops, bool is_lengthy) const {
    chunked::options options{budget};
    options.suspend_in = loops;
    // A fast GPU may need only one slice at the larger budgets.
    const bool outlasts_budget = is_lengthy && (budget <= 2ms || plain_time_ > 2 * budget);
    compare("at " + std::to_string(budget.count()) + " ms", options, outlasts_budget);
  }

  void under_stress(suspend_in loops) const {
    chunked::options options{10s};
    options.stress = true;
    options.suspend_in = loops;
    compare("under stress", options, true);
  }

  void queued(bool is_lengthy) const {
    chunked::options options{2ms};
    options.stress = !is_lengthy;
    compare(is_lengthy ? "queued at 2 ms" : "queued under stress", options, true, true);
  }

 private:
  void compare(const std::string& setting, chunked::options options, bool expects_slices,
               bool is_queued = false) const {
    const bool in_every_loop = options.suspend_in == suspend_in::every_loop;
    const std::string job =
        std::string(listed_.name) + " " + setting + (in_every_loop ? "" : " with outer_loops");
    std::string warnings;
    options.on_warning = [&](const chunked::warning& warning) {
      warnings += warning.message + '\n';
    };
    // A job that launches for ever fails here, so that the later ones still run.
    options.on_progress = [control = options.control](const chunked::progress& update) {
      if (update.elapsed > 20s) control.cancel();
    };

    INFO(job);
    const hang_guard guard(job);
    run_.clear();
    const chunked::report report = is_queued ? run_.queue(options).wait() : run_.job(options);
    INFO(report.slices << " slices in " << report.elapsed / 1ms << " ms, the longest "
                       << report.longest_slice / 1ms << " ms; one launch " << plain_time_ / 1ms
                       << " ms\n"
                       << warnings);
    REQUIRE(report.outcome == chunked::outcome::finished);
    CHECK(differences(run_.result(), expected_) == "");  // NOLINT(readability-container-size-empty)
    if (expects_slices && is_sliced_ && in_every_loop) CHECK(report.slices > 1);
  }

  const shape& listed_;
  shape_run run_;
  bool is_sliced_{};
  words expected_;
  chunked::duration plain_time_{};
};

void check_shape(const shape& listed) {
  test::require_gpu();
  if (listed.is(uses_library) && !has_library_kernels()) SKIP("left out of this build");
  if (listed.is(lockstep) && has_debug_kernels()) SKIP("-G does not keep lanes together");

  SECTION("quick") {
    const shape_check check(listed, listed.sizes.quick);
    for (const auto budget : {100ms, 16ms, 2ms}) {
      check.at_budget(budget, suspend_in::every_loop, false);
    }
    check.under_stress(suspend_in::every_loop);
    check.under_stress(suspend_in::outer_loops);
    check.queued(false);
  }
  SECTION("lengthy") {
    const shape_check check(listed, listed.sizes.lengthy);
    for (const auto budget : {100ms, 16ms, 2ms}) {
      check.at_budget(budget, suspend_in::every_loop, true);
    }
    check.at_budget(16ms, suspend_in::outer_loops, true);
    check.queued(true);
  }
}

void register_shape(const shape& listed, void (*test)()) {
  const std::string name = "the shape " + std::string(listed.name) + " has one launch's bits";
  const std::string tags = "[shape][" + std::string(listed.name) + "]";
  REGISTER_TEST_CASE(test, name, tags);
}

template <std::size_t Index>
void check_shape_at() {
  check_shape(shapes[Index]);
}

template <std::size_t... Indices>
bool register_shapes(std::index_sequence<Indices...> /*indices*/) {
  (register_shape(shapes[Indices], check_shape_at<Indices>), ...);
  return true;
}

[[maybe_unused]] const bool are_registered =
    register_shapes(std::make_index_sequence<std::size(shapes)>());

}  // namespace
}  // namespace unedited
