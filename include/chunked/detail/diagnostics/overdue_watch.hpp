#pragma once

#include <chunked/detail/control/job_link.hpp>
#include <chunked/detail/diagnostics/obstacle_text.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/duration.hpp>

#include <algorithm>
#include <cstdint>
#include <string>

namespace chunked::detail {

/// Tells the user of a slice that does not end, while it is still running.
class overdue_watch {
 public:
  overdue_watch(const job_description& job, warning_sink& warnings, job_link& link)
      : unit_(job.unit), obstacle_(job.obstacle), warnings_(&warnings), link_(&link) {}

  /// For the wait for a slice. Where callbacks must not run beside it, the warning goes to stderr.
  overdue_alarm alarm_for(std::uint64_t slice, duration budget, bool may_call_back) {
    if (warnings_->has_given(warning_cause::still_running)) return {};
    slice_ = slice;
    budget_ = budget;
    may_call_back_ = may_call_back;
    return {patience(), [this] { warn(); }};
  }

 private:
  /// The upper end keeps a count of nanoseconds from overflowing.
  [[nodiscard]] duration patience() const {
    return std::clamp(10 * budget_, duration{1}, duration{1e8});
  }

  void warn() {
    const auto message = [this] {
      return "slice " + std::to_string(slice_) + " has not ended after " + to_text(patience()) +
             ", against a budget of " + to_text(budget_) + ", and a cancel cannot end it. " +
             possible_causes();
    };
    if (!may_call_back_) return warnings_->print(warning_cause::still_running, message);
    const job_link::executor_release released(*link_);
    warnings_->warn(warning_cause::still_running, message);
  }

  [[nodiscard]] std::string possible_causes() const {
    if (obstacle_ != nullptr) {
      return "It may be waiting for other work on the GPU. If not, " + explain_obstacle(obstacle_);
    }
    if (unit_ == work_unit::cpu_item) return "An item is that long, or never ends.";
    if (unit_ != work_unit::block) {
      return "It may be waiting for other work on the GPU. If not, an item is that long, or never "
             "ends.";
    }
    return "It may be waiting for other work on the GPU. If not, a block or an iteration is that "
           "long or never ends, or some threads skip slice.loop and wait at a barrier or shuffle "
           "after it: give those an empty range instead.";
  }

  work_unit unit_;
  const char* obstacle_;
  warning_sink* warnings_;
  job_link* link_;
  std::uint64_t slice_{};
  duration budget_{};
  bool may_call_back_{};
};

}  // namespace chunked::detail
