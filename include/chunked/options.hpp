#pragma once

#include <chunked/checkpoint.hpp>
#include <chunked/control.hpp>
#include <chunked/duration.hpp>
#include <chunked/report.hpp>
#include <chunked/warning.hpp>
#include <chunked/work_share.hpp>

#include <functional>

namespace chunked {

/// Where the threads of a kernel with no slice can be suspended.
enum class suspend_in {
  every_loop,   ///< In each loop that may be long, so that every launch keeps the budget.
  outer_loops,  ///< Only in outermost loops and those that wait. Faster, but may overrun.
};

// Users initialise options by position and by name, so a new field goes at the end and has an
// initialiser of its own, without which leaving it out draws a compiler warning.

/// How a job runs. The job reads them while it runs, so they must not change until it has ended.
struct options {
  /// No launch should take longer. It is positive and finite. The environment variable
  /// CHUNKED_BUDGET_MS overrides it.
  duration budget{0.1};
  /// Called on the job's thread after each slice, while the next one may be running.
  std::function<void(const progress&)> on_progress{};
  /// Called once per job and cause, and again if a cancel cannot be saved. If empty: a line on
  /// stderr, once per kernel and cause.
  std::function<void(const warning&)> on_warning{};
  /// Cuts even a short job into many slices, so that a test shows a kernel's mistakes. The
  /// environment variable CHUNKED_STRESS=1 turns it on for every job.
  bool stress{};
  /// Keep a copy to cancel, pause or watch the job from elsewhere.
  chunked::control control{};
  /// The share of the time that slices may take, above 0 and at most 1. The device is left idle for
  /// the rest.
  double duty_cycle{1};
  /// With a path, the job saves itself now and then, and a later run goes on from there.
  chunked::checkpoint checkpoint{};
  /// With a handle, the job runs only the part of the work that it claims.
  work_share share{};
  /// It has no effect on a kernel with a slice, nor on the other kinds of job.
  chunked::suspend_in suspend_in = chunked::suspend_in::every_loop;
};

}  // namespace chunked
