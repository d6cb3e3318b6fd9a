#pragma once

#include <chunked/detail/console/status_line.hpp>
#include <chunked/detail/control/job_link.hpp>
#include <chunked/detail/run/job_clock.hpp>
#include <chunked/detail/run/progress_meter.hpp>
#include <chunked/duration.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace chunked::detail {

/// Gives a job's progress to its control and to its callback.
class job_progress {
 public:
  job_progress(const options& job_options, job_link& link, const job_clock& clock)
      : options_(&job_options), link_(&link), clock_(&clock) {}
  job_progress(const job_progress&) = delete;
  job_progress& operator=(const job_progress&) = delete;

  /// Not every job ends with a slice.
  ~job_progress() {
    publish(duration::zero());
    if (options_->on_progress) status_line::of_process().end_own();
  }

  /// For a job that does not start from nothing.
  void start_from(double done, double whole) {
    meter_.start_from(done);
    fraction_ = done / whole;
    publish(not_begun.remaining);
  }

  void count_slice() { ++slices_; }
  /// If not, the time left is unknown.
  void set_measurable(bool is_measurable) { is_measurable_ = is_measurable; }
  void set_finished() { fraction_ = 1; }

  /// Publishes how far the job is. `left` is more exact than `whole` less `done`.
  progress update(double done, double left, double whole, bool is_last) {
    // Zero is how the user tells the last update.
    constexpr duration least{(std::numeric_limits<double>::min)()};
    fraction_ = whole > 0 ? done / whole : 1;
    updated_at_ = clock_->elapsed();
    if (is_last) return publish(duration::zero());
    const duration remaining = meter_.remaining(done, left, clock_->active());
    return publish(is_measurable_ ? (std::max)(remaining, least) : not_begun.remaining);
  }

  [[nodiscard]] duration since_update() const { return clock_->elapsed() - updated_at_; }

  /// The caller holds a job_link::executor_release.
  void call_back(const progress& state) {
    if (!options_->on_progress) return;
    const duration called = clock_->elapsed();
    options_->on_progress(state);
    earlier_callback_ = std::exchange(last_callback_, clock_->elapsed() - called);
  }

  /// What the callback takes each time, and not just now and then.
  [[nodiscard]] duration callback_time() const {
    return (std::min)(last_callback_, earlier_callback_);
  }

 private:
  progress publish(duration remaining) {
    const progress state{fraction_, clock_->elapsed(), remaining, slices_};
    link_->publish(state);
    return state;
  }

  const options* options_;
  job_link* link_;
  const job_clock* clock_;
  progress_meter meter_;
  double fraction_{};
  bool is_measurable_ = true;
  std::uint64_t slices_{};
  duration updated_at_{};
  duration last_callback_{};
  duration earlier_callback_{};
};

}  // namespace chunked::detail
