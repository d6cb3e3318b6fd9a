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
/// it, but no signal handler: see cancel_on_signals.
class control {
 public:
  /// A new one, which is neither cancelled nor paused.
  control();

  /// The copy acts on the same jobs. A move copies too, so that every control stays usable.
  control(const control&) = default;
  control& operator=(const control&) = default;

  /// Cuts the running slice short and ends the job, but does not wait for that. Later jobs are
  /// cancelled too, until reset().
  void cancel() const;

  /// Cuts the running slice short, and returns when none of the job's work is running. No slice
  /// starts until resume(). From a job's own item or range function, it returns without that wait.
  /// @throws error `misuse` while one of its jobs is queued, or is in a graph. Nothing is paused.
  void pause() const;

  /// Lifts the pause. A callback that has paused lifts only its own pause.
  void resume() const;

  /// Takes the place of options::budget, from the next slice that is queued.
  /// @throws error `misuse` unless `budget` is positive and finite.
  void set_budget(duration budget) const;

  /// @returns The progress after the last slice that has ended. Before any, `fraction` is 0.
  [[nodiscard]] chunked::progress progress() const;

  /// Forgets a cancel, a pause, a budget and the progress. A job that was cancelled still ends.
  /// One that is recorded in a graph runs again in the launches that start later.
  void reset() const;

 private:
  friend detail::access;

  std::shared_ptr<detail::control_state> contents_;
};

}  // namespace chunked
