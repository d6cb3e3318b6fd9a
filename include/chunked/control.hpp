#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/sizing/budget.hpp>
#include <chunked/duration.hpp>
#include <chunked/progress.hpp>

#include <memory>

namespace chunked {

/// Steers the jobs whose options hold it or a copy of it. Any thread may call it, but no signal
/// handler: see cancel_on_signals.
class control {
 public:
  control() : contents_(std::make_shared<detail::control_state>()) {}

  // A move copies, so that every control stays usable.
  control(const control&) = default;
  control& operator=(const control&) = default;

  /// Cuts the running slice short and ends the job, but does not wait for that. Later jobs are
  /// cancelled too, until reset().
  void cancel() const { contents_->cancel(); }

  /// Cuts the running slice short, and returns when the job's work has drained. No slice starts
  /// until resume(). A job's own item or range function cannot wait for that, and only asks.
  void pause() const { contents_->pause(); }

  void resume() const { contents_->resume(); }

  /// Takes the place of options::budget, from the next slice that is queued.
  void set_budget(duration budget) const {
    detail::check_budget(budget, "the argument of set_budget()");
    contents_->set_budget(budget);
  }

  /// As of the last slice that has ended.
  [[nodiscard]] chunked::progress progress() const { return contents_->latest(); }

  /// Forgets a cancel, a pause, a budget and the progress. A job that was cancelled still ends.
  void reset() const { (*contents_).reset(); }

 private:
  friend detail::access;
  std::shared_ptr<detail::control_state> contents_;
};

}  // namespace chunked
