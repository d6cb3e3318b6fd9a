#pragma once

#include "settings.hpp"
#include "system/process.hpp"
#include "watching/accounts.hpp"
#include "watching/contexts.hpp"
#include "watching/watched_launch.hpp"

#include <chunked/detail/cuda/runtime_api.hpp>

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace chunked_run {

/// A thread that follows each watched launch to its end. Its lock is never held across a call of
/// CUDA, so the other threads can always ask it what is unfinished.
class watcher {
 public:
  using launches = std::vector<std::shared_ptr<watched_launch>>;

  /// Whether to time the next launch as a sample, even if it is known to be short. One launch in 50
  /// ms is a sample, and so is the first after a pause.
  static inline std::atomic<bool> wants_sample{};

  void add(std::shared_ptr<watched_launch> launch, bool is_sample) {
    const launch_site& site = launch->site;
    const stream_key key(
        site.resources.get(), site.stream,
        site.stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id());
    const std::scoped_lock lock(mutex_);
    if (is_sample) {
      sample_ = launch.get();
      sampled_in_round_ = rounds_begun_;
    }
    streams_[key].push_back(std::move(launch));
    wake();
  }

  /// For a job that has been recorded in a graph.
  void follow_graphs() {
    const std::scoped_lock lock(mutex_);
    follows_graphs_ = the_settings().progress;
    wake();
  }

  /// In each stream's order.
  [[nodiscard]] launches all() const {
    launches found;
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, one] : streams_) found.insert(found.end(), one.begin(), one.end());
    return found;
  }

  /// Returns when all that has ended by now has been noted, unless the driver holds the thread up.
  void catch_up() {
    std::unique_lock lock(mutex_);
    if (streams_.empty() || is_stopped_) return;
    const std::uint64_t wanted = wanted_round_ = rounds_begun_ + 1;
    changed_.notify_all();
    changed_.wait_for(lock, longest_wait, [&] { return rounds_ended_ >= wanted; });
  }

  /// For the process's exit, after which the driver may be gone.
  void stop() {
    catch_up();
    std::unique_lock lock(mutex_);
    is_stopped_ = true;
    changed_.wait_for(lock, longest_wait, [&] { return rounds_ended_ == rounds_begun_; });
  }

  [[nodiscard]] bool is_stopped() const { return is_stopped_; }

 private:
  using stream_key = std::tuple<const context_resources*, cudaStream_t, std::thread::id>;
  using stream_launches = std::deque<std::shared_ptr<watched_launch>>;

  static constexpr std::chrono::milliseconds interval{5};
  /// Samples are rare, because while the thread asks the driver about one, it holds up the
  /// program's launches.
  static constexpr std::uint64_t rounds_between_samples = 10;
  /// A sample may be of a kernel that runs for as long as the program does.
  static constexpr std::uint64_t rounds_for_unfinished_sample = 200;
  static constexpr std::chrono::milliseconds longest_wait{500};
  /// Waking the thread would cost a launch more than timing it does.
  static constexpr int idle_rounds_before_sleep = 20;

  void wake() {
    idle_rounds_ = 0;
    if (!std::exchange(has_thread_, true)) start_thread([this] { run(); });
    if (is_asleep_) changed_.notify_all();
  }

  void run() {
    // Otherwise its calls would end a graph's capture on another thread.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode));
    std::unique_lock lock(mutex_);
    for (;;) {
      const auto is_called = [&] { return wanted_round_ > rounds_begun_; };
      is_asleep_ = true;
      changed_.wait(lock, [&] { return idle_rounds_ < idle_rounds_before_sleep || is_called(); });
      is_asleep_ = false;
      changed_.wait_for(lock, interval, is_called);
      if (is_stopped_) return;
      ++rounds_begun_;
      look_at_streams(lock);
      ++rounds_ended_;
      changed_.notify_all();
      if (rounds_ended_ - sampled_in_round_ >=
          (sample_ == nullptr ? rounds_between_samples : rounds_for_unfinished_sample))
        wants_sample = true;
      idle_rounds_ = streams_.empty() && !follows_graphs_ ? idle_rounds_ + 1 : 0;
    }
  }

  /// Only this thread takes anything out, so it keeps its place while the lock is open.
  void look_at_streams(std::unique_lock<std::mutex>& lock) {
    for (auto at = streams_.begin(); at != streams_.end();) {
      stream_launches& waiting = at->second;
      for (std::size_t left = waiting.size(); left > 0; --left) {
        std::shared_ptr<watched_launch> first = waiting.front();
        lock.unlock();
        const bool has_ended = look_at(*first);
        lock.lock();
        if (!has_ended) break;
        waiting.pop_front();
        if (sample_ == first.get()) sample_ = nullptr;
        lock.unlock();
        first.reset();
        lock.lock();
      }
      at = waiting.empty() ? streams_.erase(at) : std::next(at);
    }
    if (!follows_graphs_) return;
    lock.unlock();
    for (const recorded_jobs& one : the<accounts>().recorded()) one.bar(one.control.progress());
    lock.lock();
  }

  static bool look_at(watched_launch& launch) {
    const std::shared_lock alive(the<contexts>().lifetime);
    bool has_ended = true;
    attempt("following a launch", [&] { has_ended = launch.look(); });
    return has_ended;
  }

  std::atomic<bool> is_stopped_{};
  mutable std::mutex mutex_;  ///< Guards what follows.
  std::condition_variable changed_;
  std::map<stream_key, stream_launches> streams_;
  const watched_launch* sample_{};
  std::uint64_t sampled_in_round_{};
  std::uint64_t rounds_begun_{};
  std::uint64_t rounds_ended_{};
  std::uint64_t wanted_round_{};
  int idle_rounds_{};
  bool follows_graphs_{};
  bool has_thread_{};
  bool is_asleep_{};
};

}  // namespace chunked_run
