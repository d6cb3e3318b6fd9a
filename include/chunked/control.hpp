#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/duration.hpp>
#include <chunked/report.hpp>

#include <memory>

namespace chunked {
namespace detail {
class control_state;
}  // namespace detail

/// Cancels, pauses and watches the jobs whose options hold it or a copy of it. Any thread may call
/// it, but no signal handler: see cancel_on_signals. Where several jobs run under one control, each
/// call acts on all, and progress() is that of the one that reported last.
class control {
 public:
  /// A new one, which is neither cancelled nor paused.
  control();

  /// The copy acts on the same jobs. A move copies too, so that every control stays usable.
  control(const control&) = default;
  control& operator=(const control&) = default;

  /// Cuts the running slice short and ends the job, but does not wait for that. Later jobs are
  /// cancelled too, until reset(): they do nothing, and warn. A job that has finished its work, or
  /// has stopped early, reports that instead, unless the cancel has cut short a job inside it or a
  /// queued job that it may depend on.
  void cancel() const;

  /// Cuts the running slice short, and returns when none of the job's work is running. No slice
  /// starts until resume(), and a later job that has any work waits too.
  ///
  /// - From another thread, it waits for a running item or range function, but not for a callback.
  ///   It also returns if someone resumes.
  /// - From a callback, it waits too. From then on, no slice of that job runs during a callback.
  /// - From a range function, it waits for the earlier ranges, and the job pauses after this one.
  /// - From an item of for_each_cpu, it returns at once, and the running items end first.
  ///
  /// A job that an item, a range function or a paused callback starts under the same control takes
  /// no pause, and another thread's pause() waits for all of it. So neither such a job nor an item
  /// may wait for a thread that calls pause().
  ///
  /// @throws error `misuse` while one of its jobs is queued, or is in a graph. Nothing is paused.
  void pause() const;

  /// Lifts the pause. A callback that has paused lifts only its own pause, and so does an exception
  /// that leaves it.
  void resume() const;

  /// Takes the place of options::budget, from the next slice that is queued. In a job that enqueue
  /// has already queued, that is its second. CHUNKED_BUDGET_MS still overrides it.
  /// @throws error `misuse` unless `budget` is positive and finite.
  void set_budget(duration budget) const;

  /// @returns The progress after the last slice that has ended. Before any, and between two queued
  /// jobs, `fraction` is 0. After a pause during a callback, more may be done than it says.
  [[nodiscard]] chunked::progress progress() const;

  /// Forgets a cancel, a pause, a budget and the progress. A job that was cancelled still ends.
  /// One that is recorded in a graph runs again in the launches that start later.
  void reset() const;

 private:
  friend detail::access;

  std::shared_ptr<detail::control_state> contents_;
};

}  // namespace chunked
