#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/kernel/workspace_lease.hpp>
#include <chunked/detail/platform/blocked_signals.hpp>
#include <chunked/detail/platform/shared_library.hpp>
#include <chunked/detail/queue/context_queue.hpp>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Holds each context's queue, and looks after the jobs that have no handle. Nothing else might
/// call the library again, so a thread reads what they post, and so does the process as it exits.
template <class Lazy = void>
class queue_registry {
 public:
  /// Never destroyed, so that a job may run from the destructor of a static object.
  static queue_registry& of_module() {
    static auto* const instance = new queue_registry;
    return *instance;
  }

  /// For the current context. The queue of a destroyed context stays, and never matches again.
  context_queue<Lazy>& queue_for(cuda_api& cuda, graph_api& graphs) {
    const context_id context = cuda.current_context().id;
    if (context_queue<Lazy>* const known = find(context)) return *known;
    // Making a queue loads the steering kernel, which waits for the device. That must not happen
    // under mutex_, which the listening thread and the exit handler need.
    const std::scoped_lock making(making_mutex_);
    if (context_queue<Lazy>* const known = find(context)) return *known;
    auto made = std::make_unique<context_queue<Lazy>>(cuda, graphs);
    const std::scoped_lock lock(mutex_);
    return *(queues_[context] = std::move(made));
  }

  /// Starts the listening thread. Call it before adding a job, which may later have no handle.
  void prepare_to_listen() {
    const std::scoped_lock lock(mutex_);
    if (listener_.joinable() || is_exiting_) return;
    [[maybe_unused]] const blocked_signals inherited;
    // For a lambda, a shared library would export the thread's code.
    listener_ = std::thread(+[] { of_module().listen(); });
  }

  /// Comes after a job has lost its handle.
  void wake() noexcept {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(has_unheard_, true) && is_asleep_) changed_.notify_one();
  }

  /// A forked child has neither the listening thread nor the jobs, and may find a lock held for
  /// ever.
  static bool& is_forked_child() {
    static bool is_child = false;
    return is_child;
  }

 private:
  static constexpr std::chrono::milliseconds interval{20};

  queue_registry() {
    workspace_lease::on_freeing([](context_id context) {
      if (context_queue<Lazy>* const known = of_module().find(context)) known->free_idle();
    });
    // The thread, CUDA and the user's controls may call this code at any later time.
    keep_loaded<Lazy>(&is_forked_child());
    if (std::atexit([] { of_module().stop(); }) != 0) throw std::bad_alloc();
#ifndef _WIN32
    if (pthread_atfork(nullptr, nullptr, [] { is_forked_child() = true; }) != 0)
      throw std::bad_alloc();
#endif
  }

  context_queue<Lazy>* find(context_id context) {
    const std::scoped_lock lock(mutex_);
    const auto found = queues_.find(context);
    return found != queues_.end() ? found->second.get() : nullptr;
  }

  /// Prints the unheard remarks of all queues, and returns whether their jobs may post more.
  bool print_unheard(std::unique_lock<std::mutex>& lock) {
    bool may_post = false;
    // No entry is ever removed, so the loop keeps its place without the lock.
    for (const auto& entry : queues_) {
      lock.unlock();
      may_post = entry.second->print_unheard() || may_post;
      lock.lock();
    }
    return may_post;
  }

  void listen() {
    std::unique_lock lock(mutex_);
    while (!is_exiting_) {
      is_asleep_ = true;
      while (!has_unheard_ && !is_exiting_) changed_.wait(lock);
      is_asleep_ = false;
      if (!is_exiting_) changed_.wait_for(lock, interval);
      has_unheard_ = false;
      if (print_unheard(lock)) has_unheard_ = true;
    }
  }

  void stop() {
    if (is_forked_child()) return;
    std::unique_lock lock(mutex_);
    is_exiting_ = true;
    changed_.notify_one();
    std::thread ending = std::move(listener_);
    lock.unlock();
    if (ending.joinable()) ending.join();
    lock.lock();
    print_unheard(lock);
  }

  std::mutex making_mutex_;
  std::mutex mutex_;  ///< Guards all that follows.
  std::condition_variable changed_;
  std::map<context_id, std::unique_ptr<context_queue<Lazy>>> queues_;
  std::thread listener_;
  bool has_unheard_{};
  bool is_asleep_{};
  bool is_exiting_{};
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
