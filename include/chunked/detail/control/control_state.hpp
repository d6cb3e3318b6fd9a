#pragma once

#include <chunked/detail/control/interruptible_work.hpp>
#include <chunked/detail/control/nested_jobs.hpp>
#include <chunked/detail/control/queued_work.hpp>
#include <chunked/detail/control/signal_counter.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace chunked::detail {

inline constexpr progress not_begun{0, duration{0},
                                    duration{std::numeric_limits<double>::infinity()}, 0};

/// The idle time that a duty cycle asks for after a job's last slice. The control's next job waits
/// it out, so that a result is not delayed and a series of short jobs still keeps its duty cycle.
struct pending_rest {
  duration slice{};
  duration since{};
  duration until{};
};

/// What the copies of a control share. These are the user's calls; job_link has the job's.
///
/// A job's thread may sit in a callback for any time, even waiting for the thread that pauses. So
/// pause() never waits for a callback. The job's thread releases its executor during one, and
/// pause() then waits for the slices in flight itself.
class control_state {
 public:
  /// So that a job allocates nothing.
  control_state() { jobs_.reserve(1); }

  void cancel() {
    const std::scoped_lock lock(mutex_);
    cancel_jobs();
  }

  void pause() {
    std::unique_lock lock(mutex_);
    look_for_failed_queues(lock);
    if (may_run_queued()) refuse_without_host("be paused");
    job* const caller = job_on_this_thread();
    (caller != nullptr ? caller->holds_pause : paused_) = true;
    std::vector<interruptible_work*> on_this_thread;
    for (job* const own : jobs_) {
      if (!own->nested) own->interrupt();
      if (own->thread != std::this_thread::get_id()) continue;
      own->pauses_itself = true;
      on_this_thread.push_back(own->work);
    }
    if (is_called_from_work()) {
      // The work cannot drain while the caller is part of it. What is queued so far can.
      lock.unlock();
      for (interruptible_work* const work : on_this_thread) work->await_in_flight();
      return;
    }
    while (is_paused()) {
      const auto busy =
          std::find_if(jobs_.begin(), jobs_.end(), [](job* j) { return !j->idle || j->nested; });
      if (busy == jobs_.end()) return;
      if ((*busy)->has_released_executor && !(*busy)->is_being_awaited && !(*busy)->nested) {
        await_in_flight(**busy, lock);
      } else {
        changed_.wait(lock);
      }
    }
  }

  /// A callback that has paused lifts only its own pause, so that a pause button holds.
  void resume() {
    const std::scoped_lock lock(mutex_);
    if (job* const caller = job_on_this_thread(); caller != nullptr && caller->holds_pause) {
      caller->holds_pause = false;
    } else {
      lift_pauses();
    }
    changed_.notify_all();
  }

  /// Jobs that have been cancelled stay so.
  void reset() {
    const std::scoped_lock lock(mutex_);
    absorb_signals();
    signals_.forget_requests();
    if (std::exchange(cancelled_, false)) ++forgotten_cancels_;
    lift_pauses();
    budget_.reset();
    rest_ = pending_rest{};
    latest_ = not_begun;
    send_orders();
    for (const auto& [queue, work] : queued_) work->forget_progress();
    changed_.notify_all();
  }

  void set_budget(duration budget) {
    const std::scoped_lock lock(mutex_);
    budget_ = budget;
    send_orders();
  }

  [[nodiscard]] bool is_cancelled() {
    const std::scoped_lock lock(mutex_);
    absorb_signals();
    return cancelled_;
  }

  /// How many cancels reset() has forgotten. A rise during a job's set-up cancels that job.
  [[nodiscard]] std::uint64_t forgotten_cancels() const { return forgotten_cancels_; }

  [[nodiscard]] progress latest() {
    const std::scoped_lock lock(mutex_);
    return shown_ != nullptr ? shown_->latest() : latest_;
  }

  /// For a job that is to be queued.
  void check_not_paused() {
    const std::scoped_lock lock(mutex_);
    if (is_paused()) refuse_without_host("be paused");
  }

  /// Returns `add(work, orders)`, during which no order changes. `work` is the queued_work of the
  /// control in this queue, which `make()` gives if there is none.
  template <class Make, class Add>
  bool admit_queued(const void* queue, const Make& make, const Add& add) {
    const std::scoped_lock lock(mutex_);
    absorb_signals();
    if (is_paused()) refuse_without_host("be paused");
    auto found = std::find_if(queued_.begin(), queued_.end(),
                              [queue](const auto& one) { return one.first == queue; });
    if (found == queued_.end()) found = queued_.emplace(found, queue, make());
    found->second->post(orders());
    found->second->deliver();
    shown_ = found->second.get();
    const bool is_added = add(found->second, orders());
    note_cancelled_queues();
    return is_added;
  }

  /// From now until unfollow_signals(), an arrival of any of these is a cancel. A signal handler
  /// can do no more than count it, so jobs look at the counts themselves.
  void follow_signals(const std::vector<followed_signal>& more) {
    const std::scoped_lock lock(mutex_);
    signals_.add(more);
  }

  void unfollow_signals(const void* guard) {
    const std::scoped_lock lock(mutex_);
    absorb_signals();
    signals_.remove(guard);
  }

  void look_for_signals() {
    const std::scoped_lock lock(mutex_);
    absorb_signals();
  }

 private:
  friend class job_link;
  using clock = std::chrono::steady_clock;

  /// After a cancel, the jobs that run inside a checkpointed job get this long to finish, since the
  /// outer job cannot be saved otherwise.
  static constexpr duration time_to_finish{1};

  struct job {
    interruptible_work* work{};
    std::thread::id thread = std::this_thread::get_id();
    /// It runs inside another job of this control, which cannot drain, or resume, until this one
    /// has ended. So it takes no pause.
    bool nested{};
    bool cancelled{};
    bool idle = true;              ///< None of its slices is running.
    bool has_released_executor{};  ///< Its thread is in a callback, or waiting to go on.
    bool is_being_awaited{};
    bool pauses_itself{};  ///< Its thread has called pause().
    bool holds_pause{};    ///< And nobody has resumed.
    bool has_checkpoint{};
    bool has_called{};                ///< Its range function or its items.
    bool is_cancelled_with_queued{};  ///< The cancel has also ended queued jobs.
    nested_jobs inner{};
    /// When the control was cancelled. Until `cancelled` follows, the job has time to finish.
    std::optional<clock::time_point> cancelled_at{};
    // Values of `events_`. The second is 0 unless its range function or its items are running.
    std::uint64_t began{};
    std::uint64_t calling_since{};
    std::mutex interrupting{};

    /// CUDA may hold it up until a cancel ends a queued job. So the job's own thread calls it with
    /// the control's lock open.
    void interrupt() {
      const std::scoped_lock lock(interrupting);
      work->interrupt();
    }

    /// A range function or an item may start a job through another thread. So that is assumed of
    /// a job that began during a call which is still running.
    [[nodiscard]] bool may_hold(const job& other) const {
      return other.inner.lies_in(inner) || (calling_since != 0 && calling_since < other.began);
    }

    /// Whether this job delays the other's cancel. A job with a checkpoint can be saved only if the
    /// jobs in its range or items finish.
    [[nodiscard]] bool waits_for(const job& other) const {
      return has_checkpoint && cancelled_at && may_hold(other) && !inner.any_cut_short() &&
             clock::now() - *cancelled_at <= time_to_finish;
    }
  };

  [[nodiscard]] bool may_run_queued() const {
    return std::any_of(queued_.begin(), queued_.end(),
                       [](const auto& one) { return one.second->may_run(); });
  }

  /// It opens the lock meanwhile.
  void look_for_failed_queues(std::unique_lock<std::mutex>& lock) const {
    // NOLINTNEXTLINE(modernize-loop-convert): the list may grow meanwhile
    for (std::size_t i = 0; i < queued_.size(); ++i) {
      queued_work& work = *queued_[i].second;
      lock.unlock();
      work.look_for_failure();
      lock.lock();
    }
  }

  /// A cancel reaches each context, and each job that blocks, at another moment. So a job could run
  /// to its end on what a cancelled one has left, and this comes before any is told.
  ///
  /// A range or an item may launch a graph that holds a queued job, and nothing tells if it does.
  /// So under a cancel it does not count as done. This follows each change of the three conditions.
  void note_cancelled_queues() const {
    if (!cancelled_ || !may_run_queued()) return;
    for (const auto& [queue, work] : queued_) work->mark_cancelled();
    for (job* const own : jobs_) {
      own->is_cancelled_with_queued = true;
      if (own->has_called) own->inner.note_cut_short();
    }
  }

  [[nodiscard]] standing_orders orders() const { return {cancelled_, budget_}; }

  void send_orders() const {
    for (const auto& [queue, work] : queued_) work->post(orders());
    for (const auto& [queue, work] : queued_) work->deliver();
  }

  void cancel_jobs() {
    cancelled_ = true;
    note_cancelled_queues();
    send_orders();
    for (job* const own : jobs_) {
      if (!own->cancelled_at) own->cancelled_at = clock::now();
      own->interrupt();
    }
    end_time_to_finish();
    changed_.notify_all();
  }

  [[nodiscard]] bool is_waited_for(const job& own) const {
    return std::any_of(jobs_.begin(), jobs_.end(), [&](const job* j) { return j->waits_for(own); });
  }

  /// Cancels those jobs that had time to finish, and that no outer job waits for any longer.
  void end_time_to_finish() {
    for (job* const own : jobs_) {
      if (own->cancelled || !own->cancelled_at || is_waited_for(*own)) continue;
      own->cancelled = true;
      own->interrupt();
      changed_.notify_all();
    }
  }

  void absorb_signals() {
    if (signals_.take_arrivals()) cancel_jobs();
  }

  [[nodiscard]] bool is_paused() const {
    return paused_ ||
           std::any_of(jobs_.begin(), jobs_.end(), [](const job* own) { return own->holds_pause; });
  }

  void lift_pauses() {
    paused_ = false;
    for (job* const own : jobs_) own->holds_pause = false;
  }

  /// The outermost, if there are several.
  [[nodiscard]] job* job_on_this_thread() const {
    for (job* const own : jobs_) {
      if (own->thread == std::this_thread::get_id()) return own;
    }
    return nullptr;
  }

  /// Whether the caller is an item, a range function or part of a nested job.
  [[nodiscard]] bool is_called_from_work() const {
    const std::thread::id self = std::this_thread::get_id();
    return std::any_of(jobs_.begin(), jobs_.end(), [self](const job* own) {
      return (own->thread == self && (!own->has_released_executor || own->nested)) ||
             own->work->owns(self);
    });
  }

  void await_in_flight(job& released, std::unique_lock<std::mutex>& lock) {
    released.is_being_awaited = true;
    lock.unlock();
    released.work->await_in_flight();
    lock.lock();
    released.is_being_awaited = false;
    released.idle = true;
    changed_.notify_all();
  }

  std::mutex mutex_;  ///< Guards all that follows, and the jobs' fields.
  std::condition_variable changed_;
  std::vector<job*> jobs_;
  std::uint64_t events_{};  ///< Puts the starts of jobs and of their calls in order.
  bool cancelled_{};
  std::atomic<std::uint64_t> forgotten_cancels_{};
  bool paused_{};  ///< By any thread but a job's own.
  std::optional<duration> budget_;
  progress latest_ = not_begun;
  std::vector<std::pair<const void*, std::shared_ptr<queued_work>>> queued_;
  queued_work* shown_{};  ///< If the last job to start was queued, it has the progress.
  pending_rest rest_;
  followed_signals signals_;
};

}  // namespace chunked::detail
