#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/report.hpp>

#include <memory>
#include <utility>

namespace chunked {

/// A job that enqueue has put on a stream. Its copies stand for the same job, and any thread may
/// use them. If all are dropped the job goes on, and its warnings and faults go to stderr.
class queued_job {
 public:
  // There is no move, so that none is ever empty.
  queued_job(const queued_job&) = default;
  queued_job& operator=(const queued_job&) = default;
  ~queued_job() = default;

  /// Sleeps until the job has ended, and runs its callbacks meanwhile. It may be called again.
  /// @returns How the job went. A cancel is no error.
  /// @throws error For a fault of the kernel, and if CUDA fails. `misuse` for a job that was
  /// recorded in a graph. An exception from a callback passes through, and the job goes on.
  // NOLINTNEXTLINE(readability-make-member-function-const): it uses up the job's callbacks
  report wait() { return contents_->wait(); }

  /// @returns Whether the job has ended, in any way. It neither waits nor runs a callback.
  /// @throws error `misuse` for a job that was recorded in a graph.
  [[nodiscard]] bool done() const { return contents_->done(); }

 private:
  friend detail::access;

  explicit queued_job(std::shared_ptr<detail::job_handle> handle) : contents_(std::move(handle)) {}

  std::shared_ptr<detail::job_handle> contents_;
};

}  // namespace chunked
