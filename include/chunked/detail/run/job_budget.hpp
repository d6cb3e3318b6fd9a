#pragma once

#include <chunked/detail/control/job_link.hpp>
#include <chunked/detail/diagnostics/budget_watch.hpp>
#include <chunked/detail/job/job_settings.hpp>
#include <chunked/duration.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace chunked::detail {

/// A job's budget, as its options, its control and the watchdog set it.
class job_budget {
 public:
  job_budget(duration from_options, const budget_watch& watch)
      : watch_(&watch),
        from_options_(from_options),
        asked_(from_options),
        allowed_(watch.within_limit(from_options)) {}

  [[nodiscard]] duration asked() const { return asked_; }
  [[nodiscard]] duration allowed() const { return allowed_; }

  void follow(job_link& link) {
    const std::optional<duration> ordered = link.budget();
    if (ordered != std::exchange(ordered_, ordered)) {
      asked_ = ordered ? resolve_budget(*ordered) : from_options_;
    }
    allowed_ = watch_->within_limit((std::min)(asked_, link.longest_slice()));
  }

 private:
  const budget_watch* watch_;
  duration from_options_;
  std::optional<duration> ordered_;  ///< What the control has set.
  duration asked_;
  duration allowed_;
};

}  // namespace chunked::detail
