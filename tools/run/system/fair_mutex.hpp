#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace chunked_run {

/// Threads get it in the order in which they ask. A std::mutex may go to the same thread again and
/// again, and this one is held for as long as a kernel runs.
class fair_mutex {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    const std::uint64_t own = asked_++;
    changed_.wait(guard, [&] { return released_ == own; });
  }

  void unlock() {
    const std::scoped_lock guard(mutex_);
    ++released_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t asked_{};
  std::uint64_t released_{};
};

}  // namespace chunked_run
