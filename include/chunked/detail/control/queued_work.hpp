#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>
#include <chunked/report.hpp>

#include <optional>
#include <string>

namespace chunked::detail {

/// `what` completes "a queued job cannot ...".
[[noreturn]] CHUNKED_DETAIL_COLD inline void refuse_without_host(const char* what) {
  throw error(failure::misuse, std::string("a queued job cannot ") + what +
                                   ", since no host thread runs between its slices. Use "
                                   "chunked_launch for that.");
}

/// What a control asks of its jobs until it is reset.
struct standing_orders {
  bool is_cancelled{};
  std::optional<duration> budget;
};

/// A control's queued jobs in one CUDA context. They have no thread, so the control passes its
/// orders on and fetches their progress. It holds its lock during these calls.
///
/// If a thread is loading a module, any call of CUDA may wait for the job that is to be cancelled.
/// So only those that say so make one.
class queued_work {
 public:
  queued_work() = default;
  queued_work(const queued_work&) = delete;
  queued_work& operator=(const queued_work&) = delete;
  virtual ~queued_work() = default;

  /// Leaves the orders where a job finds them after its slice.
  virtual void post(const standing_orders& orders) noexcept = 0;
  /// Has CUDA copy them to where a running slice finds them.
  virtual void deliver() noexcept = 0;

  /// Those that have yet to end will report a cancel, however far they get.
  virtual void mark_cancelled() = 0;

  /// Whether any has yet to end, or is in a graph that may be launched again.
  [[nodiscard]] virtual bool may_run() = 0;
  /// Asks CUDA whether the context has failed, whose jobs then post no end. It needs no lock.
  virtual void look_for_failure() = 0;

  /// After the last slice that has ended since forget_progress().
  [[nodiscard]] virtual progress latest() = 0;
  virtual void forget_progress() = 0;
};

}  // namespace chunked::detail
