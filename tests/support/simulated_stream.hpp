#pragma once

#include <support/virtual_clock.hpp>

#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/job/executor.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <optional>
#include <stdexcept>
#include <vector>

namespace test {

using chunked::duration;

/// It times launches that were queued back to back in pairs.
struct simulated_watchdog {
  std::optional<duration> limit{};
  cudaError_t code = cudaErrorLaunchTimeout;
};

/// The part of a simulated executor that queues slices and keeps the virtual clock. A slice's
/// duration is settled when it is queued, so an interrupt is only counted.
// NOLINTNEXTLINE(misc-multiple-inheritance): the clock only makes it known to its thread
class simulated_stream : public chunked::detail::executor, public virtual_clock {
 public:
  /// From the host's call until an idle device starts.
  static constexpr duration submission{30e-6};
  /// After each launch.
  static constexpr duration gap{8e-6};

  struct launch {
    duration elapsed;
    std::uint64_t ran;
    std::size_t queued_behind;
    duration ends_at;
  };

  void assign(chunked::detail::index_range claim) override {
    if (!queue_.empty()) throw std::logic_error("a claim while slices are in flight");
    ended_ = next_ = claim.begin;
    claim_end_ = claim.end;
    claims_.push_back(claim);
  }

  chunked::detail::slice_result wait() override {
    const pending oldest = queue_.front();
    if (alarm_.action && oldest.ends_at > host_clock_ + alarm_.after) {
      host_clock_ += alarm_.after;
      alarm_.action();
    }
    queue_.pop_front();
    host_clock_ = std::max(host_clock_, oldest.ends_at);
    chunked::detail::cuda_check(oldest.status, "running a slice");
    ended_ += oldest.result.measurement.ran;
    return oldest.result;
  }

  [[nodiscard]] chunked::detail::running_work running() const override {
    return {{ended_, next_}, 0, {}};
  }

  void save(chunked::detail::saved_work& saved,
            chunked::detail::memory_copier& /*memory*/) override {
    if (!queue_.empty()) throw std::logic_error("a save while slices are in flight");
    saved.waiting.clear();
    append_range(saved.waiting, {next_, std::min(claim_end_, saved.blocks)});
    saves_.push_back(host_clock_);
  }

  void restore(const chunked::detail::saved_work& saved,
               chunked::detail::memory_copier& /*memory*/) override {
    claim_end_ = saved.claim_end();
    ended_ = next_ = saved.waiting.empty() ? claim_end_ : saved.waiting[0].begin;
  }

  void interrupt() noexcept override { ++interrupts_; }
  void await_in_flight() noexcept override { host_clock_ = std::max(host_clock_, device_clock_); }
  void drain() noexcept override { queue_.clear(); }
  [[nodiscard]] duration now() const override { return host_clock_; }

  void sleep(std::condition_variable& /*alarm*/, std::unique_lock<std::mutex>& /*lock*/,
             duration time) override {
    host_clock_ += time;
    if (sleep_tick_) host_clock_ = *sleep_tick_ * std::ceil(host_clock_ / *sleep_tick_);
    host_clock_ += oversleep;
  }

  /// From now on, a sleep ends at a multiple of this.
  void set_sleep_tick(duration tick) { sleep_tick_ = tick; }

  [[nodiscard]] duration host_time() const override { return host_clock_; }
  void spend_on_host(duration time) override { host_clock_ += time; }
  void queue_earlier_work(duration time) { device_clock_ += time; }
  [[nodiscard]] const std::vector<launch>& launches() const { return launches_; }
  [[nodiscard]] const std::vector<duration>& saves() const { return saves_; }
  [[nodiscard]] const std::vector<chunked::detail::index_range>& claims() const { return claims_; }
  [[nodiscard]] std::size_t in_flight() const { return queue_.size(); }
  [[nodiscard]] unsigned interrupts() const { return interrupts_; }
  [[nodiscard]] bool is_idle() const { return device_clock_ <= host_clock_; }

  [[nodiscard]] duration busy_time() const {
    duration sum{};
    for (const launch& one : launches_) sum += one.elapsed;
    return sum;
  }

 protected:
  /// The slice dies with `status` at its end, or with the watchdog's code at its limit.
  void submit(const chunked::detail::slice_result& result, const simulated_watchdog& watchdog = {},
              cudaError_t status = cudaSuccess) {
    duration elapsed = result.measurement.elapsed;
    const duration before = queue_.empty() ? duration{} : launches_.back().elapsed;
    if (watchdog.limit && before + elapsed > *watchdog.limit) {
      elapsed = std::max(*watchdog.limit - before, duration::zero());
      status = watchdog.code;
    }
    device_clock_ = std::max(device_clock_, host_clock_ + submission) + elapsed + gap;
    launches_.push_back({elapsed, result.measurement.ran, queue_.size(), device_clock_});
    queue_.push_back({result, device_clock_, status});
  }

  std::uint64_t next_{};  ///< The first block that has not been queued.
  std::uint64_t claim_end_ = UINT64_MAX;

 private:
  static constexpr duration oversleep{150e-6};

  struct pending {
    chunked::detail::slice_result result;
    duration ends_at;
    cudaError_t status;
  };

  duration host_clock_{};
  duration device_clock_{};
  std::optional<duration> sleep_tick_;
  std::deque<pending> queue_;
  std::vector<launch> launches_;
  std::vector<duration> saves_;
  std::vector<chunked::detail::index_range> claims_;
  std::uint64_t ended_{};
  unsigned interrupts_{};
};

}  // namespace test
