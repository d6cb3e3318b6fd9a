#pragma once

#include "launches/kernel_code.hpp"
#include "settings.hpp"
#include "system/process.hpp"
#include "watching/watched_launch.hpp"

#include <chunked/detail/console/progress_text.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/error.hpp>
#include <chunked/options.hpp>
#include <chunked/progress_bar.hpp>
#include <chunked/report.hpp>

#include <cuda.h>

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace chunked_run {

/// What the program's call returns for a failure of the engine's.
inline CUresult status_for(const chunked::error& failure) {
  return failure.code() != cudaSuccess ? static_cast<CUresult>(failure.code()) : CUDA_ERROR_UNKNOWN;
}

/// A launch that runs as a job of the engine: a queued one, or one that blocks its caller.
class sliced_launch final : public watched_launch {
 public:
  /// How many launches are being queued as jobs. While any is, even a short launch has to wait for
  /// its turn in its stream.
  static inline std::atomic<unsigned> being_queued{};

  sliced_launch(launch_site where, std::shared_ptr<kernel_code> code)
      : watched_launch(std::move(where)), code_(std::move(code)) {}

  /// Throws only if none of the kernel has run, or ever will.
  CUresult run(const detail::rewritten_call& call, chunked::options& given) {
    given.on_progress = [this](const chunked::progress& update) {
      const std::scoped_lock lock(mutex_);
      latest_ = update;
    };
    ++being_queued;
    mark(launch_mark::running);
    CUresult status = CUDA_SUCCESS;
    try {
      status = given.duty_cycle < 1
                   ? take_result([&] { return detail::run_rewritten(call, &std::as_const(given)); })
                   : queue(call, given);
    } catch (...) {
      end(false);
      throw;
    }
    end(status == CUDA_SUCCESS);
    return status;
  }

  [[nodiscard]] bool is_unfinished() const override {
    return watched_launch::is_unfinished() && !detail::is_last_update(latest());
  }

  [[nodiscard]] bool is_sliced() const override { return true; }

  void tell_of_interrupt() override {
    if (!is_told_of_.exchange(true))
      say("Ctrl-C cancels " + site.of->account.name + ", so its results are incomplete.");
  }

  /// Suppresses the message about Ctrl-C, for a launch behind one that has already been named.
  void leave_untold() { is_told_of_ = true; }

 private:
  void end(bool is_queued) {
    mark(launch_mark::ended);
    --being_queued;
    hand_over(is_queued);
  }

  CUresult queue(const detail::rewritten_call& call, const chunked::options& given) {
    std::shared_ptr<detail::job_handle> job;
    try {
      job = detail::queue_rewritten<void>(call, &given, nullptr);
    } catch (const chunked::error& failure) {
      // These two come before the job is in its stream. Any other may have come after.
      if (failure.kind() == chunked::failure::misuse || failure.code() == cudaErrorMemoryAllocation)
        throw;
      return fail_launch(failure);
    } catch (const std::exception& failure) {
      return fail_launch(chunked::error(chunked::failure::cuda, failure.what()));
    }
    code_->note_job(site.key, job);
    std::unique_lock lock(mutex_);
    job_ = job;
    lock.unlock();
    // Under a watchdog it has run by now, and the program can still be told of a failure.
    const chunked::progress reached = job->latest();
    if (!detail::is_last_update(reached) || reached.fraction >= 1) return CUDA_SUCCESS;
    return take_result([&] { return job->wait(); });
  }

  template <class Run>
  CUresult take_result(const Run& run_to_end) {
    try {
      result_ = run_to_end();
      return CUDA_SUCCESS;
    } catch (const chunked::error& failure) {
      // The program learns of a fault when it waits, as it does after a plain launch.
      return has_broken_context(failure) ? CUDA_SUCCESS : fail_launch(failure);
    } catch (const std::exception& failure) {
      return fail_launch(chunked::error(chunked::failure::cuda, failure.what()));
    }
  }

  /// If so, each later call of the program's fails too.
  static bool has_broken_context(const chunked::error& failure) {
    return failure.kind() == chunked::failure::kernel_fault ||
           failure.kind() == chunked::failure::timeout ||
           failure.code() == cudaErrorContextIsDestroyed ||
           failure.code() == cudaErrorCudartUnloading;
  }

  [[nodiscard]] CUresult fail_launch(const chunked::error& failure) const {
    if (!has_broken_context(failure))
      say("the launch of " + site.of->account.name + " fails: " + message_of(failure));
    return status_for(failure);
  }

  [[nodiscard]] chunked::progress latest() const {
    std::unique_lock lock(mutex_);
    if (!job_) return latest_;
    lock.unlock();
    return job_->latest();
  }

  void while_unfinished() override { show_progress(); }

  void show_progress() {
    if (!the_settings().progress) return;
    const chunked::progress update = latest();
    if (!bar_ && (update.slices == 0 || detail::is_last_update(update))) return;
    if (!bar_) bar_.emplace(site.of->account.name);
    (*bar_)(update);
  }

  bool note_if_ended() override {
    const bool has_ended = !job_ || job_->done();
    show_progress();
    if (!has_ended) return false;
    try {
      if (job_) result_ = job_->wait();
    } catch (const chunked::error& failure) {
      if (!has_broken_context(failure)) end_process(failure);
    }
    if (result_) note_result(*result_);
    return true;
  }

  /// The program was told that the launch had been made, and CUDA may tell it nothing else.
  [[noreturn]] void end_process(const chunked::error& failure) const {
    say(site.of->account.name + " has not run to its end: " + message_of(failure));
    _exit(status_own_failure);
  }

  void note_result(const chunked::report& result) {
    site.of->account.count_end(result.slices, result.longest_slice);
    if (result.outcome == chunked::outcome::cancelled) return tell_of_interrupt();
    // The time of a job that blocks includes its wait for earlier work.
    const duration took =
        std::min(result.elapsed, static_cast<double>(result.slices) * result.longest_slice);
    site.of->history.note(site.key, took, the_settings().budget);
  }

  std::shared_ptr<kernel_code> code_;  ///< The job needs it to its end.
  std::optional<chunked::report> result_;
  std::optional<chunked::progress_bar> bar_;
  std::atomic<bool> is_told_of_{};

  mutable std::mutex mutex_;  ///< Guards what follows. The job is set only once.
  std::shared_ptr<detail::job_handle> job_;
  chunked::progress latest_{0, {}, duration{std::numeric_limits<double>::infinity()}, 0};
};

}  // namespace chunked_run
