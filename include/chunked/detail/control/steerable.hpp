#pragma once

#include <thread>

namespace chunked::detail {

/// What other threads may do to a job's work, on behalf of a control.
class steerable {
 public:
  steerable() = default;
  steerable(const steerable&) = delete;
  steerable& operator=(const steerable&) = delete;
  virtual ~steerable() = default;

  /// Cuts the slices in flight short, and no later ones. It does not wait. It may be called at any
  /// moment, but by one thread at a time.
  virtual void interrupt() noexcept = 0;

  /// Returns when the slices in flight have ended, and leaves their results to be collected. It is
  /// called only while the job's own thread is kept out, or by that thread.
  virtual void settle() noexcept = 0;

  /// Whether a thread is one that the work has started.
  [[nodiscard]] virtual bool owns(std::thread::id /*thread*/) { return false; }
};

}  // namespace chunked::detail
