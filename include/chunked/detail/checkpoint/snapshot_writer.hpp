#pragma once

#include <chunked/detail/checkpoint/checkpoint_files.hpp>
#include <chunked/detail/checkpoint/field_streams.hpp>
#include <chunked/detail/job/background_task.hpp>
#include <chunked/detail/job/snapshot.hpp>

#include <atomic>
#include <cstring>
#include <exception>
#include <optional>
#include <system_error>

namespace chunked::detail {

/// Does a checkpoint's slow work on another thread, one task at a time. The files and the snapshot
/// belong to that thread until the task has been collected.
class snapshot_writer {
 public:
  snapshot_writer() = default;
  snapshot_writer(const snapshot_writer&) = delete;
  snapshot_writer& operator=(const snapshot_writer&) = delete;

  /// A save under way goes on to its end: after an exception it is all that is left of the job.
  ~snapshot_writer() {
    if (!saves_) unwanted_ = true;
  }

  /// Faulting in a gibibyte takes several times as long as copying it, and the GPU would wait.
  void fault_in(const byte_buffer& image) {
    if (image.size() <= piece_bytes) return;
    task_.emplace([this, &image] {
      for_each_piece(image.size(), [&](std::size_t at, std::size_t size) {
        if (!unwanted_) std::memset(image.data() + at, 0, size);
      });
    });
  }

  void save(checkpoint_files& files, const snapshot& content) {
    saves_ = true;
    task_.emplace([this, &files, &content] { files.save(content, unwanted_); });
  }

  [[nodiscard]] bool has_saved() const { return saves_; }

  [[nodiscard]] bool is_busy() const { return task_ && !task_->has_ended(); }

  /// Waits for the task. If it was a save, returns how that went.
  std::optional<std::error_code> collect() {
    if (!task_) return std::nullopt;
    const std::exception_ptr thrown = task_->finish();
    task_.reset();
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const std::system_error& problem) {
      return problem.code();
    }
    return saves_ ? std::optional(std::error_code{}) : std::nullopt;
  }

  /// Cuts the task short. No other may follow.
  std::optional<std::error_code> abandon() {
    unwanted_ = true;
    return collect();
  }

 private:
  std::atomic<bool> unwanted_{};
  bool saves_{};
  std::optional<background_task> task_;  ///< Last, so that it is waited for first.
};

}  // namespace chunked::detail
