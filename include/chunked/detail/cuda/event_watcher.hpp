#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/platform/blocked_signals.hpp>

#include <cuda_runtime_api.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// A wait for an event that has a time limit, which CUDA's own has not: another thread sleeps in
/// CUDA, and this one on a condition variable. The job's thread can thus wake to warn of a slice
/// that does not end.
///
/// That thread is borrowed from a list of idle ones, which stay until the process exits, so that a
/// short job does not pay for starting one.
class event_watcher {
 public:
  event_watcher() {
    {
      const std::scoped_lock lock(idle().mutex);
      if (idle().first) {
        held_ = std::move(idle().first);
        idle().first = std::move(held_->next_idle);
        return;
      }
    }
    held_ = std::make_unique<helper>();
    [[maybe_unused]] const blocked_signals inherited;
    std::thread(serve, held_.get()).detach();
  }

  event_watcher(const event_watcher&) = delete;
  event_watcher& operator=(const event_watcher&) = delete;

  ~event_watcher() {
    finish();
    const std::scoped_lock lock(idle().mutex);
    held_->next_idle = std::move(idle().first);
    idle().first = std::move(held_);
  }

  /// Returns false if the limit came first. finish() must then come before the next call.
  bool wait_until(cuda_api& cuda, cudaEvent_t event, const cuda_context& context,
                  std::chrono::steady_clock::time_point limit) {
    helper& own = *held_;
    std::unique_lock lock(own.mutex);
    own.event = event;
    own.cuda = &cuda;
    own.context = context;
    own.changed.notify_all();
    return own.changed.wait_until(lock, limit, [&] { return own.event == nullptr; });
  }

  /// Waits for the last event without a limit.
  void finish() {
    helper& own = *held_;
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
    std::unique_ptr<helper> next_idle;  ///< Guarded by the pool's mutex.
  };

  struct pool {
    std::mutex mutex;
    std::unique_ptr<helper> first;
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

  std::unique_ptr<helper> held_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
