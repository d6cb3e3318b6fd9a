#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace unedited {

/// Ends the process, with a message, if it lives for too long. Nothing else frees the GPU from a
/// launch that hangs.
class hang_guard {
 public:
  explicit hang_guard(std::string work, std::chrono::seconds limit = std::chrono::seconds(40))
      : watcher_([this, limit, name = std::move(work)] {
          std::unique_lock lock(mutex_);
          if (ended_.wait_for(lock, limit, [this] { return has_ended_; })) return;
          static_cast<void>(std::fprintf(stderr, "HANG: %s has not ended after %d s\n",
                                         name.c_str(), static_cast<int>(limit.count())));
          static_cast<void>(std::fflush(nullptr));
          std::_Exit(1);
        }) {}

  hang_guard(const hang_guard&) = delete;
  hang_guard& operator=(const hang_guard&) = delete;

  ~hang_guard() {
    {
      const std::scoped_lock lock(mutex_);
      has_ended_ = true;
    }
    ended_.notify_one();
    watcher_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_{};
  std::thread watcher_;
};

}  // namespace unedited
