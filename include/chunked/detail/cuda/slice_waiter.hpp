#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/event_watcher.hpp>
#include <chunked/detail/job/executor.hpp>

#include <cuda_runtime_api.h>

#include <chrono>
#include <thread>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// How a job's thread waits for its slices: asleep, but for the job's first moments.
///
/// Waking takes up to half a millisecond. That matters only to a program that runs one brief job
/// after another, so after a brief job the thread stays awake for as long as such a one may take.
class slice_waiter {
 public:
  slice_waiter(cuda_api& cuda, const cuda_context& context) : cuda_(&cuda), context_(context) {
    if (!cuda.may_spin()) return;
    awake_for_ = last_job_was_brief() ? brief_job : tiny_job;
  }

  slice_waiter(const slice_waiter&) = delete;
  slice_waiter& operator=(const slice_waiter&) = delete;

  /// A job that a cancel or an exception ended early may have been a long one.
  ~slice_waiter() { last_job_was_brief() = has_finished_ && age() < brief_job; }

  void wait_for(cudaEvent_t ended, const poll_task& poll, const overdue_alarm& alarm) {
    const clock::time_point overdue =
        clock::now() + std::chrono::duration_cast<clock::duration>(alarm.after);
    bool is_armed = static_cast<bool>(alarm.action);
    cudaError_t status = cudaErrorNotReady;
    while (status == cudaErrorNotReady && age() < awake_for_ && !poll) status = cuda_->query(ended);
    while (poll && status == cudaErrorNotReady) {
      poll();
      status = cuda_->query(ended);
      if (status != cudaErrorNotReady) break;
      if (clock::now() > overdue && std::exchange(is_armed, false)) alarm.action();
      std::this_thread::sleep_for(poll_task_interval);
    }
    if (status == cudaErrorNotReady && is_armed &&
        !watcher_.wait_until(*cuda_, ended, context_, overdue)) {
      alarm.action();
      watcher_.finish();
    }
    // After the watcher, this returns at once, and gives this thread the slice's error.
    if (status == cudaErrorNotReady) status = cuda_->synchronize(ended);
    cuda_->check(status, "running a slice");
  }

  void note_finish() { has_finished_ = true; }

 private:
  using clock = std::chrono::steady_clock;

  static constexpr clock::duration tiny_job = std::chrono::microseconds(100);
  static constexpr clock::duration brief_job = std::chrono::milliseconds(8);

  static bool& last_job_was_brief() {
    thread_local bool was_brief = false;
    return was_brief;
  }

  [[nodiscard]] clock::duration age() const { return clock::now() - started_; }

  cuda_api* cuda_;
  cuda_context context_;
  event_watcher watcher_;
  clock::time_point started_ = clock::now();
  clock::duration awake_for_{};
  bool has_finished_{};
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
