#pragma once

#include <chunked/detail/control/nested_jobs.hpp>
#include <chunked/detail/cpu/range_pool.hpp>
#include <chunked/detail/entry/host_calls.hpp>
#include <chunked/detail/job/executor.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace chunked::detail {

/// Runs slices on threads of its own. The calling thread sleeps until the deadline and then closes
/// the slice, so that a worker reads a flag between items and never a clock. Workers claim batches
/// of items from the window, and put those that they have not run back into the range_pool.
class cpu_executor final : public executor {
 public:
  cpu_executor(std::uint64_t count, unsigned threads, const void* identity, batch_function batch)
      : count_(count),
        threads_((std::min)(count, std::uint64_t{(std::max)(threads, 1U)})),
        identity_(identity),
        batch_(batch),
        waiting_(count) {}

  ~cpu_executor() override { drain(); }

  [[nodiscard]] job_description describe() const override {
    job_description job;
    job.geometry.blocks = count_;
    job.geometry.resident = threads_;
    job.geometry.max_window = count_;
    job.unit = work_unit::cpu_item;
    job.identity = identity_;
    return job;
  }

  void assign(index_range claim) override {
    const std::scoped_lock lock(mutex_);
    waiting_ = range_pool(std::vector{claim});
  }

  void enqueue(const slice_plan& plan) override {
    const std::scoped_lock lock(mutex_);
    while (workers_.size() < threads_) {
      workers_.emplace_back([this, job = nested_jobs::of_this_thread()] {
        const nested_jobs::scope inside(job);
        work();
      });
    }
    deadline_ = plan.deadline;
    window_ = (std::min)(plan.window, waiting_.size());
    if (plan.stress) window_ = 1 + plan.stress->seed % (window_ - window_ / 2);
    unclaimed_ = window_;
    ran_ = 0;
    opened_ = false;
    interrupted_ = false;
    closed_ = false;
    slice_opened_.notify_all();
  }

  slice_result wait() override {
    std::unique_lock lock(mutex_);
    const auto ended = [this] { return busy_ == 0 && !has_work(); };
    // The deadline counts from the first claim, so that every slice does some work.
    state_changed_.wait(lock, [this] { return opened_ || interrupted_; });
    const auto deadline = opened_at_ + std::chrono::duration_cast<clock::duration>(deadline_);
    wait_until(lock, deadline, ended);
    closed_ = true;
    if (alarm_.action &&
        !wait_until(lock, opened_at_ + std::chrono::duration_cast<clock::duration>(alarm_.after),
                    ended)) {
      lock.unlock();
      alarm_.action();
      lock.lock();
    }
    run_poll_task(lock, (clock::time_point::max)(), ended);
    state_changed_.wait(lock, ended);
    if (failure_) std::rethrow_exception(failure_);

    slice_result result;
    if (opened_) result.measurement.elapsed = ended_at_ - opened_at_;
    result.measurement.ran = ran_;
    result.measurement.refused = window_ - ran_;
    result.stopped_early = stopped_early_;
    result.interrupted = interrupted_;
    return result;
  }

  void save(saved_work& saved, memory_copier& /*memory*/) override {
    const std::scoped_lock lock(mutex_);
    saved.waiting = waiting_.ranges();
  }

  void restore(const saved_work& saved, memory_copier& /*memory*/) override {
    require_fit(saved.suspended.empty());
    const std::scoped_lock lock(mutex_);
    waiting_ = range_pool(saved.waiting);
  }

  void interrupt() noexcept override {
    const std::scoped_lock lock(mutex_);
    interrupted_ = true;
    closed_ = true;
    state_changed_.notify_one();
  }

  /// No slice runs during a callback.
  void await_in_flight() noexcept override {}

  [[nodiscard]] bool owns(std::thread::id thread) override {
    const std::scoped_lock lock(mutex_);
    return std::any_of(workers_.begin(), workers_.end(),
                       [&](const std::thread& worker) { return worker.get_id() == thread; });
  }

  void drain() noexcept override {
    std::unique_lock lock(mutex_);
    closed_ = true;
    quit_ = true;
    slice_opened_.notify_all();
    // An item that is still running may ask a control whether its thread is one of these.
    state_changed_.wait(lock, [this] { return busy_ == 0; });
    std::vector<std::thread> workers = std::exchange(workers_, {});
    lock.unlock();
    for (std::thread& worker : workers) worker.join();
  }

 private:
  using clock = std::chrono::steady_clock;

  [[nodiscard]] bool has_work() const { return unclaimed_ > 0 && !closed_; }

  template <class Ended>
  void run_poll_task(std::unique_lock<std::mutex>& lock, clock::time_point until,
                     const Ended& ended) {
    while (poll_task_ && clock::now() + poll_task_interval < until &&
           !state_changed_.wait_for(lock, poll_task_interval, ended)) {
      lock.unlock();
      poll_task_();
      lock.lock();
    }
  }

  template <class Ended>
  bool wait_until(std::unique_lock<std::mutex>& lock, clock::time_point until, const Ended& ended) {
    run_poll_task(lock, until, ended);
    return state_changed_.wait_until(lock, until, ended);
  }

  void work() {
    std::uint64_t batch_size = 1;
    std::unique_lock lock(mutex_);
    while (true) {
      slice_opened_.wait(lock, [this] { return quit_ || has_work(); });
      if (quit_) return;
      // Batches grow while there is plenty left, and shrink so that the workers end together.
      batch_size = (std::min)(batch_size, unclaimed_ / threads_ / 4 + 1);
      try {
        run_batch(claim(batch_size), lock);
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        if (!failure_) failure_ = std::current_exception();
        closed_ = true;
      }
      batch_size *= 2;
      if (--busy_ == 0 && !has_work()) state_changed_.notify_one();
    }
  }

  index_range claim(std::uint64_t most) {
    if (!opened_) {
      opened_ = true;
      opened_at_ = clock::now();
      state_changed_.notify_one();
    }
    ++busy_;
    const index_range range = waiting_.take(most);
    unclaimed_ -= range.size();
    return range;
  }

  void run_batch(index_range range, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    const batch_result result = batch_(range.begin, range.end, closed_);
    if (result.stopped_early) closed_ = true;
    lock.lock();
    ended_at_ = clock::now();
    ran_ += result.ran;
    stopped_early_ = stopped_early_ || result.stopped_early;
    waiting_.put_back({range.begin + result.ran, range.end});
  }

  std::uint64_t count_;
  std::uint64_t threads_;
  const void* identity_;
  batch_function batch_;
  std::atomic<bool> closed_{true};

  std::mutex mutex_;  ///< Guards all that follows.
  std::vector<std::thread> workers_;
  std::condition_variable slice_opened_;
  std::condition_variable state_changed_;
  range_pool waiting_;
  duration deadline_{};
  clock::time_point opened_at_;
  clock::time_point ended_at_;
  std::uint64_t window_{};
  std::uint64_t unclaimed_{};
  std::uint64_t ran_{};
  unsigned busy_{};
  bool opened_{};
  bool stopped_early_{};
  bool interrupted_{};
  bool quit_{};
  std::exception_ptr failure_;
};

}  // namespace chunked::detail
