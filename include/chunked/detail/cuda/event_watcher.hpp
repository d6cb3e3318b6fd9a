#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>

#include <cuda_runtime_api.h>

#include <chrono>
#include <condition_variable>
#include <forward_list>
#include <mutex>
#include <thread>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// A wait for an event that has a time limit, which CUDA's own has not: another thread sleeps in
/// CUDA, and this one on a condition variable.
///
/// That thread is borrowed from a list of idle ones, which stay until the process exits, so that a
/// short job does not pay for starting one.
class event_watcher {
 public:
  event_watcher() {
    {
      const std::scoped_lock lock(idle().mutex);
      auto& helpers = idle().helpers;
      if (!helpers.empty())
        held_.splice_after(held_.before_begin(), helpers, helpers.before_begin());
    }
    if (held_.empty()) std::thread(serve, &held_.emplace_front()).detach();
  }

  event_watcher(const event_watcher&) = delete;
  event_watcher& operator=(const event_watcher&) = delete;

  ~event_watcher() {
    finish();
    const std::scoped_lock lock(idle().mutex);
    idle().helpers.splice_after(idle().helpers.before_begin(), held_);
  }

  /// Returns false if the limit came first. finish() must then come before the next call.
  bool wait_until(cuda_api& cuda, cudaEvent_t event, const cuda_context& context,
                  std::chrono::steady_clock::time_point limit) {
    helper& own = held_.front();
    std::unique_lock lock(own.mutex);
    own.event = event;
    own.cuda = &cuda;
    own.context = context;
    own.changed.notify_all();
    return own.changed.wait_until(lock, limit, [&] { return own.event == nullptr; });
  }

  /// Waits for the last event without a limit.
  void finish() {
    helper& own = held_.front();
    std::unique_lock lock(own.mutex);
    own.changed.wait(lock, [&] { return own.event == nullptr; });
  }

 private:
  struct helper {
    std::mutex mutex;
    std::condition_variable changed;
    cudaEvent_t event{};  ///< Null unless it is being waited for.
    cuda_api* cuda{};
    cuda_context context;
  };

  struct pool {
    std::mutex mutex;
    std::forward_list<helper> helpers;
  };

  static pool& idle() {
    static auto* const instance = new pool;
    return *instance;
  }

  [[noreturn]] static void serve(helper* own) {
    for (;;) {
      std::unique_lock lock(own->mutex);
      own->changed.wait(lock, [&] { return own->event != nullptr; });
      lock.unlock();
      own->cuda->synchronize_in(own->context, own->event);
      lock.lock();
      own->event = nullptr;
      lock.unlock();
      own->changed.notify_all();
    }
  }

  std::forward_list<helper> held_;  ///< One, which moves to and from the pool without allocating.
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
