#pragma once

#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/diagnostics/budget_watch.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/queued_slices.hpp>
#include <chunked/detail/platform/symbol.hpp>
#include <chunked/detail/queue/steering_protocol.hpp>
#include <chunked/detail/run/progress_meter.hpp>
#include <chunked/detail/sizing/slice_sizer.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>

namespace chunked::detail {

/// The warnings and the fault of a queued job. It refers to no memory of the kernel's, since that
/// may have been unloaded.
struct job_remarks {
  struct slow_slice {
    slice_measurement measured;
    duration budget;
    std::string obstacle;
  };

  job_description job;
  /// Set if the budget has yet to be checked against the job's shape.
  std::optional<duration> unchecked_budget{};
  std::optional<slow_slice> overrun{};
  std::optional<error> fault{};
  std::string name{};  ///< Of the kernel, after a fault.

  [[nodiscard]] bool is_empty() const { return !unchecked_budget && !overrun && !fault; }

  void warn(warning_sink& warnings) const {
    job_description own = job;
    if (overrun && job.obstacle != nullptr) own.obstacle = overrun->obstacle.c_str();
    budget_watch watch(own, warnings);
    if (unchecked_budget) {
      const duration allowed = watch.within_limit(*unchecked_budget);
      watch.warn_if_lowered(*unchecked_budget);
      watch.before_slice(slice_sizer(job.geometry, allowed), allowed);
    }
    if (!overrun) return;
    watch.after_slice(slice_sizer(job.geometry, overrun->budget), overrun->measured,
                      overrun->budget, true);
  }
};

/// Turns what the device posts of a queued job into its progress, report and remarks.
class job_reader {
 public:
  job_reader(const job_description& job, record_reader read_record,
             std::optional<duration> unchecked_budget)
      : read_record_(std::move(read_record)),
        remarks_{job, unchecked_budget},
        mangled_name_(job.name.mangled != nullptr ? job.name.mangled : "") {}

  void read(const job_board& board) {
    if (const auto news = board.latest.read_new(latest_tag_)) note_latest(*news);
    if (const auto news = board.overrun.read_new(overrun_tag_)) note_overrun(*news);
    if (const auto news = board.failure.read_new(failure_tag_)) note_failure(*news);
  }

  // For a job in a graph, these are about its last launch.
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] const progress& latest() const { return progress_; }
  [[nodiscard]] const report& result() const { return report_; }

  /// The device's time of latest(), or 0 if there is none.
  [[nodiscard]] std::uint64_t updated_at() const { return updated_at_; }

  /// Notes that jobs on other streams may run beside this one, and returns false if that was known.
  /// A slice's measured time then includes its closing kernel's wait for them, so an overrun is
  /// reported only if the kernel has clearly caused it.
  bool note_concurrent_jobs() { return !std::exchange(has_concurrent_jobs_, true); }

  /// From now on the job is reported as cancelled, whatever its news says.
  void mark_cancelled() { is_marked_cancelled_ = true; }

  /// Returns the remarks that no earlier call has returned, if there are any.
  std::optional<job_remarks> take_remarks() {
    if (has_concurrent_jobs_ && remarks_.overrun && !is_caused_by_kernel(*remarks_.overrun))
      remarks_.overrun.reset();
    if (remarks_.is_empty()) return std::nullopt;
    return std::exchange(remarks_, {remarks_.job});
  }

 private:
  static duration nanoseconds(double count) { return duration{count * 1e-9}; }

  static duration between(std::uint64_t earlier, std::uint64_t later) {
    return nanoseconds(static_cast<double>(later - earlier));
  }

  static bool is_caused_by_kernel(const job_remarks::slow_slice& slow) {
    return !slow.obstacle.empty() || slow.measured.loops.longest_strip > slow.budget / 2;
  }

  static bool has_slice(const job_news& news) {
    return news.slices != 0 && news.record.outline.halt != slice_outline::failed;
  }

  void note_latest(const job_news& news) {
    if (std::exchange(started_at_, news.started_at) != news.started_at) {
      meter_ = {};
      progress_ = not_begun;
    }
    has_ended_ = news.ending != job_ending::none;
    updated_at_ = news.updated_at;
    const slice_outline& outline = news.record.outline;
    report_.outcome = outline.halt != 0 ? outcome::stopped_early : outcome::finished;
    if (news.ending == job_ending::cancelled || is_marked_cancelled_)
      report_.outcome = outcome::cancelled;
    report_.slices = progress_.slices = news.slices;
    report_.slices_over_budget = news.slices_over_budget;
    report_.longest_slice = between(0, news.longest_ns);
    report_.elapsed = progress_.elapsed =
        news.slices != 0 ? between(news.started_at, news.updated_at) : duration::zero();
    if (has_slice(news)) note_progress(read_record_(news.record), outline.left);
    if (has_ended_) progress_.remaining = duration::zero();
  }

  void note_progress(const slice_result& slice, std::uint64_t blocks_left) {
    const job_geometry& job = remarks_.job.geometry;
    const auto whole = static_cast<double>(job.blocks);
    const double left = (std::min)(static_cast<double>(blocks_left) - slice.partly_done,
                                   whole * (1 - progress_.fraction));
    progress_.fraction = (std::max)(progress_.fraction, 1 - left / whole);
    // Zero is how the user tells the last update.
    constexpr duration least{(std::numeric_limits<double>::min)()};
    const duration remaining = meter_.remaining(whole - left, left, progress_.elapsed);
    progress_.remaining = shows_time_left(job, slice, slice.measurement.loops.suspended)
                              ? (std::max)(remaining, least)
                              : not_begun.remaining;
  }

  void note_overrun(const job_news& news) {
    if (!has_slice(news)) return;
    slice_measurement measured = read_record_(news.record).measurement;
    measured.elapsed = between(0, news.longest_overrun_ns);
    const char* const obstacle = remarks_.job.obstacle;
    remarks_.overrun = {measured, nanoseconds(static_cast<double>(news.budget_ns)),
                        obstacle != nullptr ? obstacle : ""};
  }

  void note_failure(const job_news& news) {
    try {
      read_record_(news.record);
    } catch (const error& fault) {
      remarks_.fault = fault;
      remarks_.name = source_name({mangled_name_.c_str()});
    }
  }

  record_reader read_record_;
  job_remarks remarks_;
  std::string mangled_name_;  ///< The original goes with its context.
  std::uint32_t latest_tag_{};
  std::uint32_t overrun_tag_{};
  std::uint32_t failure_tag_{};
  std::uint64_t started_at_{};
  std::uint64_t updated_at_{};
  bool has_ended_{};
  bool is_marked_cancelled_{};
  bool has_concurrent_jobs_{};
  progress_meter meter_;
  progress progress_ = not_begun;
  report report_;
};

}  // namespace chunked::detail
