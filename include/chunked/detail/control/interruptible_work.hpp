#pragma once

#include <thread>

namespace chunked::detail {

/// What other threads may do to a job's work, on behalf of a control.
class interruptible_work {
 public:
  interruptible_work() = default;
  interruptible_work(const interruptible_work&) = delete;
  interruptible_work& operator=(const interruptible_work&) = delete;
  virtual ~interruptible_work() = default;

  /// Cuts the slices in flight short, and no later ones. It does not wait. It may be called at any
  /// moment, but by one thread at a time.
  virtual void interrupt() noexcept = 0;

  /// Returns when the slices in flight have ended, and leaves their results to be collected. It is
  /// called only while the job's own thread has released the executor, or by that thread.
  virtual void await_in_flight() noexcept = 0;

  /// Whether a thread is one that the work has started.
  [[nodiscard]] virtual bool owns(std::thread::id /*thread*/) { return false; }
};

}  // namespace chunked::detail
