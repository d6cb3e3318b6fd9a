#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

namespace example {

/// Stands in for a GUI toolkit's event loop. Any thread may post, and one runs the handlers.
class event_queue {
 public:
  using clock = std::chrono::steady_clock;

  void post(std::function<void()> handler, clock::duration delay = {}) {
    const std::scoped_lock lock(mutex_);
    events_.emplace(clock::now() + delay, std::move(handler));
    posted_.notify_one();
  }

  /// Waits for the next event, and handles it.
  void handle_next() {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [this] { return !events_.empty(); });
    while (clock::now() < events_.begin()->first) posted_.wait_until(lock, events_.begin()->first);
    const auto event = events_.extract(events_.begin());
    lock.unlock();
    event.mapped()();
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::multimap<clock::time_point, std::function<void()>> events_;
};

}  // namespace example
