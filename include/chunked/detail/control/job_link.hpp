#pragma once

#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/control/nested_jobs.hpp>
#include <chunked/duration.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace chunked::detail {

/// Registers a job with its control, which can cancel and pause it for as long as this lives.
class job_link {
 public:
  /// While it lives, the job's thread does not touch the executor. A thread that pauses may then
  /// wait for the slices in flight. It surrounds every callback and every sleep.
  class executor_release {
   public:
    explicit executor_release(job_link& link) : link_(&link) {
      const auto lock = link_->lock();
      link_->job_.has_released_executor = true;
      link_->control_->changed_.notify_all();
    }
    executor_release(const executor_release&) = delete;
    executor_release& operator=(const executor_release&) = delete;
    ~executor_release() {
      auto lock = link_->lock();
      link_->control_->changed_.wait(lock, [this] { return !link_->job_.is_being_awaited; });
      link_->job_.has_released_executor = false;
    }

   private:
    job_link* link_;
  };

  /// `was_cancelled` makes a cancel hold that was seen while the job was being set up.
  /// @param forgotten_cancels The control's count when that began.
  job_link(std::shared_ptr<control_state> control, interruptible_work& work, bool was_cancelled,
           std::uint64_t forgotten_cancels, bool has_checkpoint)
      : control_(std::move(control)), job_{&work} {
    auto held = lock();
    // Jobs that can no longer run must not keep this one from being saved at a cancel.
    if (has_checkpoint) control_->look_for_failed_queues(held);
    const control_state::job* const outer = control_->job_on_this_thread();
    job_.nested = control_->is_called_from_work() || (outer != nullptr && outer->holds_pause);
    job_.has_checkpoint = has_checkpoint;
    job_.began = ++control_->events_;
    if (control_->cancelled_ || control_->forgotten_cancels() != forgotten_cancels) {
      job_.cancelled_at = control_state::clock::now();
    }
    job_.cancelled = started_cancelled_ =
        was_cancelled || (job_.cancelled_at && !control_->is_waited_for(job_));
    control_->jobs_.push_back(&job_);
    show(not_begun);
  }

  job_link(const job_link&) = delete;
  job_link& operator=(const job_link&) = delete;

  ~job_link() {
    const auto held = lock();
    // A pause outlasts the job, unless a callback threw before it could resume.
    if (job_.holds_pause && std::uncaught_exceptions() == exceptions_) control_->paused_ = true;
    auto& jobs = control_->jobs_;
    jobs.erase(std::find(jobs.begin(), jobs.end(), &job_));
    control_->changed_.notify_all();
  }

  [[nodiscard]] bool started_cancelled() const { return started_cancelled_; }

  [[nodiscard]] bool is_cancelled() {
    const auto held = lock();
    return job_.cancelled;
  }

  /// Whether the job is cancelled, and may have stood behind a queued job that is too.
  [[nodiscard]] bool may_follow_cancelled_job() {
    const auto held = lock();
    return job_.cancelled && job_.is_cancelled_with_queued;
  }

  /// Whether the job is cancelled or paused.
  [[nodiscard]] bool is_halted() {
    const auto held = lock();
    return halts();
  }

  /// Whether one of the job's callbacks has called pause().
  [[nodiscard]] bool pauses_itself() {
    const auto held = lock();
    return job_.pauses_itself;
  }

  /// The limit on a slice's budget. The end of control_state::time_to_finish is noticed only
  /// between slices, so they are short while it runs.
  [[nodiscard]] duration longest_slice() {
    const auto held = lock();
    return job_.cancelled_at && !job_.cancelled ? control_state::time_to_finish / 4
                                                : (duration::max)();
  }

  [[nodiscard]] std::optional<duration> budget() {
    const auto held = lock();
    return control_->budget_;
  }

  /// Calls `enqueue`, unless the job is halted. Returns whether it did.
  template <class Enqueue>
  bool admit(const Enqueue& enqueue) {
    auto held = lock();
    if (halts()) return false;
    job_.idle = false;
    held.unlock();
    enqueue();
    // An interrupt during the call may have missed the new slice.
    if (is_halted()) interrupt();
    return true;
  }

  [[nodiscard]] nested_jobs& inner_jobs() { return job_.inner; }

  /// Says whether the job's range function or its items are running.
  void set_calling(bool is_calling) {
    const auto held = lock();
    if (!std::exchange(job_.has_called, true)) control_->note_cancelled_queues();
    job_.calling_since = is_calling ? ++control_->events_ : 0;
    control_->end_time_to_finish();
  }

  /// Tells the jobs that this one may be nested in that it has left work undone.
  void report_cut_short() {
    if (nested_jobs* const outer = job_.inner.outer()) outer->note_cut_short();
    const auto held = lock();
    for (control_state::job* const other : control_->jobs_) {
      if (other->may_hold(job_)) other->inner.note_cut_short();
    }
  }

  /// Cancels this job alone.
  void cancel() {
    auto held = lock();
    if (std::exchange(job_.cancelled, true)) return;
    held.unlock();
    interrupt();
  }

  void interrupt() { job_.interrupt(); }

  void publish(const progress& update) {
    const auto held = lock();
    show(update);
  }

  /// Sleeps until the job is resumed or cancelled.
  void wait_while_paused() {
    const executor_release released(*this);
    auto held = lock();
    control_->changed_.wait(held, [this] { return job_.cancelled || !halts(); });
  }

  /// The same, but it may return sooner, and does when `clock.now()` has reached `time`.
  template <class Clock>
  void wait_while_paused(duration time, Clock& clock) {
    const executor_release released(*this);
    auto held = lock();
    if (!job_.cancelled && halts() && clock.now() < time) {
      clock.sleep(control_->changed_, held, time - clock.now());
    }
  }

  /// Sleeps until `clock.now()` has reached `time`, or the job is cancelled.
  template <class Clock>
  void rest_until(duration time, Clock& clock) {
    const executor_release released(*this);
    auto held = lock();
    while (!job_.cancelled && clock.now() < time) {
      // Nothing wakes a job whose time to finish is over. And a wait of many hours could overflow
      // the count of nanoseconds that it is converted to.
      const duration longest{job_.cancelled_at ? 0.1 : 3600};
      clock.sleep(control_->changed_, held, (std::min)(time - clock.now(), longest));
      control_->end_time_to_finish();
    }
  }

  [[nodiscard]] pending_rest rest() {
    const auto held = lock();
    return control_->rest_;
  }

  void set_rest(const pending_rest& rest) {
    const auto held = lock();
    control_->rest_ = rest;
  }

 private:
  [[nodiscard]] std::unique_lock<std::mutex> lock() const {
    std::unique_lock held(control_->mutex_);
    control_->absorb_signals();
    control_->end_time_to_finish();
    return held;
  }

  void show(const progress& update) const {
    if (job_.nested) return;
    control_->latest_ = update;
    control_->shown_ = nullptr;
  }

  /// A job with time to finish takes no pause, since the one around it has not drained.
  [[nodiscard]] bool halts() const {
    return job_.cancelled || (control_->is_paused() && !job_.nested && !job_.cancelled_at);
  }

  std::shared_ptr<control_state> control_;
  control_state::job job_;
  bool started_cancelled_{};
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace chunked::detail
