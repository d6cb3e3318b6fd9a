#pragma once

#include <chunked/detail/job/executor.hpp>
#include <chunked/duration.hpp>

#include <algorithm>

namespace chunked::detail {

/// A job's times, on its executor's clock.
class job_clock {
 public:
  explicit job_clock(const executor& work) : work_(&work), started_(work.now()) {}

  [[nodiscard]] duration started() const { return started_; }
  [[nodiscard]] duration elapsed() const { return work_->now() - started_; }

  /// Without pauses. A slice's rest counts with the slice.
  [[nodiscard]] duration active() const {
    return (std::max)(work_->now(), next_start_) - started_ - paused_;
  }

  /// The earliest for the next slice.
  [[nodiscard]] duration next_start() const { return next_start_; }
  void set_next_start(duration time) { next_start_ = time; }

  void count_as_paused(duration since) { paused_ += work_->now() - since; }

 private:
  const executor* work_;
  duration started_;
  duration next_start_ = started_;
  duration paused_{};
};

}  // namespace chunked::detail
