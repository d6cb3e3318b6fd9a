#pragma once

#include "system/driver.hpp"
#include "system/fair_mutex.hpp"

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/cuda/driver_calls.hpp>
#include <chunked/detail/cuda/runtime_api.hpp>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

namespace chunked_run {

namespace detail = chunked::detail;

/// Two events to stand around a launch.
struct launch_timer {
  cudaEvent_t start;
  cudaEvent_t end;
};

/// A word of the host's memory in which a stream says how far it has got. Reading it takes no call
/// of the driver, where a thread may be held up for as long as any kernel runs.
struct launch_mark {
  enum value : std::uint32_t { waiting, running, ended };

  volatile std::uint32_t* on_host;
  CUdeviceptr on_device;
};

/// What the launcher holds in one of the program's contexts. All of it goes with the context.
/// A member that may create an event, a stream or memory needs the context to be current, and calls
/// CUDA outside the lock.
class context_resources {
 public:
  explicit context_resources(const detail::cuda_context& of) : context(of) {}

  launch_timer take_timer() {
    if (const auto spare = take(timers_)) return *spare;
    return {cuda().create_event(detail::event_use::timing),
            cuda().create_event(detail::event_use::timing)};
  }

  launch_mark take_mark() {
    std::optional<launch_mark> spare;
    while (!(spare = take(marks_))) add_marks();
    *spare->on_host = launch_mark::waiting;
    return *spare;
  }

  void give_back(const launch_timer& timer) { put(timers_, timer); }
  void give_back(const launch_mark& mark) { put(marks_, mark); }

  /// Keeps the launches of other threads out of a stream. One would otherwise run between the
  /// slices of a job that blocks, or be timed with another.
  std::unique_lock<fair_mutex> take_turn(cudaStream_t stream) {
    if (stream == CU_STREAM_PER_THREAD) return {};
    std::unique_lock lock(mutex_);
    fair_mutex& of_stream = turns_[stream == CU_STREAM_LEGACY ? nullptr : stream];
    lock.unlock();
    return std::unique_lock(of_stream);
  }

  /// For the copies that loading a rewritten kernel waits for.
  cudaStream_t set_up_stream() {
    if (set_up_stream_ == nullptr) set_up_stream_ = cuda().create_urgent_stream();
    return set_up_stream_;
  }

  const detail::cuda_context context;
  std::atomic<bool> is_gone{};

 private:
  static detail::cuda_api& cuda() { return detail::runtime_api::of_module(); }

  template <class Item>
  std::optional<Item> take(std::vector<Item>& spares) {
    const std::scoped_lock lock(mutex_);
    if (spares.empty()) return std::nullopt;
    const Item last = spares.back();
    spares.pop_back();
    return last;
  }

  template <class Item>
  void put(std::vector<Item>& spares, const Item& item) {
    const std::scoped_lock lock(mutex_);
    spares.push_back(item);
  }

  /// They are never freed, so that they can be read while the context is destroyed.
  void add_marks() {
    struct alignas(65536) page {
      std::array<std::uint32_t, 16384> words;
    };
    auto made = std::make_unique<page>();
    detail::cuda_check(cudaHostRegister(made.get(), sizeof(page), cudaHostRegisterMapped),
                       "pinning memory for --limit");
    auto& words = made.release()->words;
    CUdeviceptr on_device = as_device_address(cuda().device_address(words.data()));
    const std::scoped_lock lock(mutex_);
    for (std::uint32_t& word : words) {
      marks_.push_back({&word, on_device});
      on_device += sizeof word;
    }
  }

  std::atomic<cudaStream_t> set_up_stream_{};
  std::mutex mutex_;  ///< Guards what follows.
  std::vector<launch_timer> timers_;
  std::vector<launch_mark> marks_;
  std::map<cudaStream_t, fair_mutex> turns_;
};

/// The contexts in which the program has loaded or launched something.
class contexts {
 public:
  /// For the current one, which has this id.
  std::shared_ptr<context_resources> current(detail::context_id id) {
    std::unique_lock lock(mutex_);
    if (const auto found = by_id_.find(id); found != by_id_.end()) return found->second;
    lock.unlock();
    auto made =
        std::make_shared<context_resources>(detail::runtime_api::of_module().current_context());
    lock.lock();
    return by_id_.try_emplace(id, made).first->second;
  }

  /// Returns the ids of those that have been destroyed since the last call.
  std::vector<detail::context_id> remove_destroyed() {
    std::unique_lock lock(mutex_);
    const auto known = by_id_;
    lock.unlock();
    std::vector<detail::context_id> gone;
    for (const auto& [id, one] : known) {
      if (detail::is_alive(one->context)) continue;
      one->is_gone = true;
      gone.push_back(id);
    }
    lock.lock();
    for (const detail::context_id id : gone) by_id_.erase(id);
    return gone;
  }

  /// The launcher's threads share it while they use a context. A thread that may destroy one holds
  /// it alone.
  std::shared_timed_mutex lifetime;

 private:
  std::mutex mutex_;
  std::map<detail::context_id, std::shared_ptr<context_resources>> by_id_;
};

}  // namespace chunked_run
