#pragma once

#include "launches/kernel.hpp"
#include "system/driver.hpp"
#include "system/process.hpp"
#include "watching/contexts.hpp"

#include <chunked/detail/cuda/runtime_api.hpp>
#include <chunked/detail/diagnostics/cuda_failure.hpp>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace chunked_run {

/// Where a launch runs, and what it is.
struct launch_site {
  std::shared_ptr<context_resources> resources;
  cudaStream_t stream{};
  std::shared_ptr<kernel> of;
  launch_key key{};
  std::optional<bool> may_wait{};  ///< As kernel_code::may_wait().
};

/// A launch whose end the watcher waits for. Other threads may look at it while the launching
/// thread is still queueing it.
class watched_launch {
 public:
  explicit watched_launch(launch_site where) : site(std::move(where)) {
    if (the_settings().has_limit()) mark_ = site.resources->take_mark();
  }

  watched_launch(const watched_launch&) = delete;
  watched_launch& operator=(const watched_launch&) = delete;
  virtual ~watched_launch() = default;

  /// For the watcher. Returns true once it has ended, and all has been noted.
  bool look() {
    const stage reached = stage_;
    if (reached == stage::being_queued) {
      while_unfinished();
      return false;
    }
    if (!has_ended_) has_ended_ = reached == stage::refused || note_if_ended();
    if (!has_ended_ || !mark_ || site.resources->is_gone) return has_ended_;
    // A mark that the stream has yet to write is not used again.
    if (*mark_->on_host == launch_mark::ended) site.resources->give_back(*mark_);
    return true;
  }

  /// For any thread, and with no call of CUDA. It may stay true for a little after the end.
  [[nodiscard]] virtual bool is_unfinished() const { return !has_ended_; }

  /// For --limit, and with no call of CUDA.
  [[nodiscard]] bool is_running() const {
    return mark_ && *mark_->on_host == launch_mark::running && !has_ended_;
  }

  [[nodiscard]] virtual bool is_sliced() const = 0;
  /// Says what Ctrl-C does to it.
  virtual void tell_of_interrupt() = 0;

  const launch_site site;
  const host_clock::time_point made_at = host_clock::now();
  std::optional<host_clock::time_point> seen_running_at;  ///< Only the limit's thread uses it.

 protected:
  void mark(launch_mark::value reached) const {
    if (!mark_) return;
    const CUresult status = CHUNKED_RUN_DRIVER(cuStreamWriteValue32_v2)(
        site.stream, mark_->on_device, reached, CU_STREAM_WRITE_VALUE_DEFAULT);
    // After a fault the launch fails too.
    const auto code = static_cast<cudaError_t>(status);
    if (code == cudaSuccess || detail::classify(code) != chunked::failure::cuda) return;
    static std::atomic<bool> is_told{};
    if (!is_told.exchange(true))
      say("--limit cannot time " + site.of->account.name + ": " + cudaGetErrorString(code) + ".");
  }

  /// From here on the watcher may use all that the launching thread has left.
  void hand_over(bool is_queued) { stage_ = is_queued ? stage::queued : stage::refused; }

  /// cudaErrorNotReady until the event has been reached.
  [[nodiscard]] cudaError_t query(cudaEvent_t event) const {
    cudaError_t status = cudaErrorContextIsDestroyed;
    if (!site.resources->is_gone)
      detail::call_in(site.resources->context, [&] { status = cudaEventQuery(event); });
    return status;
  }

 private:
  enum class stage { being_queued, queued, refused };

  virtual void while_unfinished() {}
  virtual bool note_if_ended() = 0;

  std::optional<launch_mark> mark_;
  std::atomic<stage> stage_{};
  std::atomic<bool> has_ended_{};
};

}  // namespace chunked_run
