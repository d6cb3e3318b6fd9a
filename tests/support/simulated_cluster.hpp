#pragma once

#include <support/virtual_clock.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/sharing/channel.hpp>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace test {

using chunked::duration;

struct simulated_network {
  duration latency{20e-6};  ///< Of an addition, there and back, if it meets no other.
  duration service{1e-6};   ///< For which an addition keeps others from the counters.
  /// If not 0, additions are answered only this often, as by a rank that is asleep in between.
  duration attention{};
};

/// Runs the participants of one job, each with a simulated executor. Only the one whose virtual
/// clock is earliest runs, so a run can be replayed.
class simulated_cluster {
 public:
  simulated_cluster(std::size_t count, const simulated_network& network)
      : network_(network), turns_(count), posted_(std::make_shared<messages>(count)) {}

  /// Calls `job(index, handle)` for each, and throws the first one's exception.
  void run(const std::function<void(std::size_t, const chunked::work_share&)>& job) {
    for (std::size_t i = 0; i < turns_.size(); ++i) ready_.emplace(duration::zero(), i);
    std::vector<std::future<void>> threads;
    threads.reserve(turns_.size());
    for (std::size_t i = 0; i < turns_.size(); ++i) {
      threads.push_back(std::async(std::launch::async, [this, &job, i] {
        job(i, chunked::detail::share_through(std::make_shared<line>(*this, i)));
      }));
    }
    {
      const std::scoped_lock lock(mutex_);
      pass_on();
    }
    for (auto& thread : threads) thread.wait();
    for (auto& thread : threads) thread.get();
  }

  [[nodiscard]] std::size_t additions() const { return additions_; }

  /// The time in which participants with unclaimed work ahead were waiting for the counters.
  [[nodiscard]] duration claim_waits() const { return claim_waits_; }

 private:
  using messages = chunked::detail::messages;
  using counters = chunked::detail::counters;

  static duration now() {
    const virtual_clock* const clock = virtual_clock::current();
    return clock != nullptr ? clock->host_time() : duration::zero();
  }

  static void wait_until(duration time) {
    virtual_clock* const clock = virtual_clock::current();
    if (clock != nullptr && time > now()) clock->spend_on_host(time - now());
  }

  class line final : public chunked::detail::channel {
   public:
    line(simulated_cluster& cluster, std::size_t own)
        : channel(own, cluster.turns_.size()), cluster_(&cluster) {
      std::unique_lock lock(cluster_->mutex_);
      cluster_->await_turn(own, lock);
    }

    ~line() override {
      const std::scoped_lock lock(cluster_->mutex_);
      cluster_->pass_on();
    }

    void begin_gather(std::string message) override {
      all_ = cluster_->gather(index(), std::move(message));
    }

    std::shared_ptr<const messages> await_gather(duration /*timeout*/) override { return all_; }

    void begin_addition(const counters& amounts) override {
      claims_ = amounts[0] != 0;
      answered_at_ = cluster_->add(index(), amounts, before_);
    }

    std::optional<counters> await_addition(duration timeout) override {
      const duration since = now();
      const bool is_in_time = answered_at_ <= since + timeout;
      wait_until(std::min(answered_at_, since + timeout));
      if (claims_) cluster_->claim_waits_ += now() - since;
      return is_in_time ? std::optional(before_) : std::nullopt;
    }

   private:
    simulated_cluster* cluster_;
    std::shared_ptr<const messages> all_;
    counters before_{};
    duration answered_at_{};
    bool claims_{};
  };

  void pass_on() {
    if (ready_.empty()) return;
    running_ = ready_.begin()->second;
    ready_.erase(ready_.begin());
    turns_[running_].notify_one();
  }

  void await_turn(std::size_t own, std::unique_lock<std::mutex>& lock) {
    turns_[own].wait(lock, [&] { return running_ == own; });
  }

  std::shared_ptr<const messages> gather(std::size_t own, std::string message) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<messages> all = posted_;
    (*all)[own] = std::move(message);
    last_arrival_ = std::max(last_arrival_, now());
    if (++arrivals_ == turns_.size()) {
      // Sizes and then bytes, each in rounds that double.
      gathered_at_ = last_arrival_ + network_.latency * std::log2(arrivals_);
      for (; arrivals_ > 0; --arrivals_) ready_.emplace(gathered_at_, arrivals_ - 1);
      posted_ = std::make_shared<messages>(turns_.size());
    }
    pass_on();
    await_turn(own, lock);
    wait_until(gathered_at_);
    return all;
  }

  /// Returns when the answer arrives.
  duration add(std::size_t own, const counters& amounts, counters& before) {
    std::unique_lock lock(mutex_);
    ready_.emplace(now(), own);
    pass_on();
    await_turn(own, lock);
    const duration way = (network_.latency - network_.service) / 2;
    duration arrival = now() + way;
    if (network_.attention > duration::zero()) {
      arrival = network_.attention * std::ceil(arrival / network_.attention);
    }
    free_at_ = std::max(free_at_, arrival) + network_.service;
    before = totals_;
    for (std::size_t i = 0; i < totals_.size(); ++i) totals_[i] += amounts[i];
    ++additions_;
    return free_at_ + way;
  }

  simulated_network network_;
  std::mutex mutex_;
  std::vector<std::condition_variable> turns_;
  std::set<std::pair<duration, std::size_t>> ready_;
  std::size_t running_ = SIZE_MAX;
  std::shared_ptr<messages> posted_;
  std::size_t arrivals_{};
  duration last_arrival_{};
  duration gathered_at_{};
  counters totals_{};
  duration free_at_{};
  std::size_t additions_{};
  duration claim_waits_{};
};

}  // namespace test
