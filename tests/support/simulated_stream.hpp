#pragma once

#include <chunked/detail/executors/cuda_check.hpp>
#include <chunked/detail/run/executor.hpp>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

namespace test {

using chunked::duration;

/// The part of a simulated executor that queues slices and keeps the virtual clock. A slice's
/// duration is settled when it is queued, so an interrupt is only counted.
class simulated_stream : public chunked::detail::executor {
 public:
  struct launch {
    duration elapsed;
    std::uint64_t ran;
    std::size_t queued_behind;
    duration ends_at;
  };

  chunked::detail::slice_result wait() override {
    const pending oldest = queue_.front();
    queue_.pop_front();
    host_clock_ = std::max(host_clock_, oldest.ends_at);
    if (oldest.killed) chunked::detail::cuda_check(cudaErrorLaunchTimeout, "running a slice");
    return oldest.result;
  }

  void interrupt() noexcept override { ++interrupts_; }
  void settle() noexcept override { host_clock_ = std::max(host_clock_, device_clock_); }
  void drain() noexcept override { queue_.clear(); }
  [[nodiscard]] duration now() const override { return host_clock_; }

  void sleep(std::condition_variable& /*alarm*/, std::unique_lock<std::mutex>& /*lock*/,
             duration time) override {
    host_clock_ += time + oversleep;
  }

  void spend_on_host(duration time) { host_clock_ += time; }
  void queue_earlier_work(duration time) { device_clock_ += time; }
  [[nodiscard]] const std::vector<launch>& launches() const { return launches_; }
  [[nodiscard]] std::size_t in_flight() const { return queue_.size(); }
  [[nodiscard]] unsigned interrupts() const { return interrupts_; }
  [[nodiscard]] bool is_idle() const { return device_clock_ <= host_clock_; }

  [[nodiscard]] duration busy_time() const {
    duration sum{};
    for (const launch& one : launches_) sum += one.elapsed;
    return sum;
  }

 protected:
  void submit(const chunked::detail::slice_result& result, std::optional<duration> watchdog = {}) {
    const duration elapsed = result.measurement.elapsed;
    const duration batch = elapsed + (queue_.empty() ? duration{} : launches_.back().elapsed);
    device_clock_ = std::max(device_clock_, host_clock_ + submission) + elapsed + gap;
    launches_.push_back({elapsed, result.measurement.ran, queue_.size(), device_clock_});
    queue_.push_back({result, device_clock_, watchdog && batch > *watchdog});
  }

 private:
  static constexpr duration submission{30e-6};
  static constexpr duration gap{8e-6};
  static constexpr duration oversleep{150e-6};

  struct pending {
    chunked::detail::slice_result result;
    duration ends_at;
    bool killed;
  };

  duration host_clock_{};
  duration device_clock_{};
  std::deque<pending> queue_;
  std::vector<launch> launches_;
  unsigned interrupts_{};
};

}  // namespace test
