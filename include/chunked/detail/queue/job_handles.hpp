#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/console/status_line.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/detail/queue/context_queue.hpp>
#include <chunked/detail/queue/queue_registry.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

// What a queued_job holds, for each way in which enqueue may have dealt with its job.
CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// For a job on a stream.
template <class Lazy = void>
class stream_job_handle final : public job_handle {
 public:
  stream_job_handle(context_queue<Lazy>& queue, std::shared_ptr<tracked_job> job, options given,
                    const void* identity)
      : queue_(&queue),
        job_(std::move(job)),
        options_(std::move(given)),
        warnings_(options_, identity),
        may_spin_(queue.cuda.may_spin()) {}

  stream_job_handle(const stream_job_handle&) = delete;
  stream_job_handle& operator=(const stream_job_handle&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory for a message
  ~stream_job_handle() override {
    if (queue_registry<Lazy>::is_forked_child()) return;
    if (fault_ && !has_thrown_) print_unheard_fault(*fault_, name_);
    queue_->abandon(*job_);
    if (!has_returned_) queue_registry<Lazy>::of_module().wake();
  }

  report wait() override {
    const std::scoped_lock one_at_a_time(mutex_);
    struct line_end {
      bool is_drawn;
      ~line_end() {
        if (is_drawn) status_line::of_process().end_own();
      }
    } const at_end{static_cast<bool>(options_.on_progress)};

    const duration began = queue_->cuda.now();
    auto status = queue_->look_at(*job_, true);
    for (; status.marker == cudaErrorNotReady; status = queue_->look_at(*job_, true)) {
      call_back(status);
      pause_after(queue_->cuda.now() - began);
    }
    call_back(status);
    if (fault_) {
      has_thrown_ = true;
      throw *fault_;  // NOLINT(misc-throw-by-value-catch-by-reference): it is kept for the next
                      // call
    }
    if (status.marker != cudaErrorContextIsDestroyed || !status.has_ended)
      queue_->cuda.check(status.marker, "running a queued job");
    if (!status.has_ended) throw error(failure::cuda, "a queued job has ended without a report.");
    has_returned_ = true;
    return status.result;
  }

  [[nodiscard]] bool done() override {
    return queue_->look_at(*job_, false).marker != cudaErrorNotReady;
  }

  [[nodiscard]] progress latest() override { return queue_->latest(*job_); }

 private:
  static constexpr duration longest_spin{200e-6};
  static constexpr duration shortest_sleep{20e-6};
  static constexpr duration longest_sleep{1e-3};

  void call_back(const typename context_queue<Lazy>::status& status) {
    if (status.remarks) {
      if (status.remarks->fault) {
        fault_ = status.remarks->fault;
        name_ = status.remarks->name;
      }
      status.remarks->warn(warnings_);
    }
    // The last update waits for the job's end, and a job that fails has none.
    if (status.has_ended && (status.marker == cudaErrorNotReady || fault_)) return;
    if (status.latest.slices == slices_told_ || !options_.on_progress) return;
    slices_told_ = status.latest.slices;
    options_.on_progress(status.latest);
  }

  /// There is no event to sleep on, so the thread polls, at intervals that grow to 1 ms.
  void pause_after(duration waited) const {
    if (may_spin_ && waited < longest_spin) return;
    std::mutex unshared;
    std::unique_lock lock(unshared);
    std::condition_variable never;
    queue_->cuda.sleep(never, lock, std::clamp(waited / 64, shortest_sleep, longest_sleep));
  }

  context_queue<Lazy>* queue_;
  std::shared_ptr<tracked_job> job_;
  options options_;
  warning_sink warnings_;
  bool may_spin_;
  std::recursive_mutex mutex_;  ///< Guards what follows. A callback may call wait() too.
  std::uint64_t slices_told_{};
  std::optional<error> fault_;
  std::string name_;
  bool has_thrown_{};
  bool has_returned_{};
};

/// For a job that enqueue has run itself.
template <class Lazy = void>
class ended_job_handle final : public job_handle {
 public:
  explicit ended_job_handle(const report& result) : result_(result) {}
  ended_job_handle(const error& fault, std::string name) : fault_(fault), name_(std::move(name)) {}
  ended_job_handle(const ended_job_handle&) = delete;
  ended_job_handle& operator=(const ended_job_handle&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory for a message
  ~ended_job_handle() override {
    if (fault_ && !has_thrown_) print_unheard_fault(*fault_, name_);
  }

  report wait() override {
    if (!fault_) return result_;
    has_thrown_ = true;
    throw *fault_;  // NOLINT(misc-throw-by-value-catch-by-reference): it is kept for the next call
  }

  [[nodiscard]] bool done() override { return true; }

  [[nodiscard]] progress latest() override {
    const bool is_finished = !fault_ && result_.outcome == outcome::finished;
    return {is_finished ? 1.0 : 0.0, result_.elapsed, duration::zero(), result_.slices};
  }

 private:
  report result_;
  std::optional<error> fault_;
  std::string name_;
  std::atomic<bool> has_thrown_{};
};

/// For a job in a graph of the user's, whose launches the library does not see.
template <class Lazy = void>
class recorded_job_handle final : public job_handle {
 public:
  report wait() override { refuse(); }
  [[nodiscard]] bool done() override { refuse(); }
  [[nodiscard]] progress latest() override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw error(failure::misuse,
                "the job was recorded in a graph, and runs each time that is launched. Wait for "
                "the stream that the graph is launched on, and ask options.control for its "
                "progress.");
  }
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
