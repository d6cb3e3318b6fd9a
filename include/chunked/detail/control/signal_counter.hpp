#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>
#include <vector>

namespace chunked::detail {

/// The arrivals of one signal. It takes no lock, so a handler may use it.
class signal_counter {
 public:
  /// `timeout` passes on a signal that its process group gets as well, so one request
  /// may arrive twice within this time.
  static constexpr std::chrono::milliseconds same_request{50};

  /// Counts an arrival, and returns whether it is a second request.
  bool note_arrival(std::chrono::steady_clock::time_point now) {
    const clock_time since_epoch = now.time_since_epoch();
    clock_time::rep first = none;
    const bool is_first = first_at_.compare_exchange_strong(first, since_epoch.count());
    ++count_;
    return !is_first && since_epoch - clock_time(first) > same_request;
  }

  /// Makes the next arrival a first request.
  void forget_request() { first_at_ = none; }

  [[nodiscard]] unsigned count() const { return count_; }

 private:
  using clock_time = std::chrono::steady_clock::duration;
  static constexpr clock_time::rep none = (clock_time::min)().count();

  std::atomic<unsigned> count_{};
  std::atomic<clock_time::rep> first_at_{none};
};

/// A signal that a guard has a control follow.
struct followed_signal {
  const void* guard{};
  signal_counter* counter{};
  bool reset_forgets{};  ///< Whether control::reset() makes its next arrival a first request.
  unsigned seen{};
};

/// The signals that cancel one control.
class followed_signals {
 public:
  /// Arrivals until now do not count.
  void add(const std::vector<followed_signal>& more) {
    all_.reserve(all_.size() + more.size());
    for (followed_signal one : more) {
      one.seen = one.counter->count();
      all_.push_back(one);
    }
  }

  void remove(const void* guard) {
    all_.erase(std::remove_if(all_.begin(), all_.end(),
                              [guard](const followed_signal& one) { return one.guard == guard; }),
               all_.end());
  }

  /// Whether any has arrived since the last call.
  [[nodiscard]] bool take_arrivals() {
    bool any = false;
    for (followed_signal& one : all_) {
      const unsigned count = one.counter->count();
      if (std::exchange(one.seen, count) != count) any = true;
    }
    return any;
  }

  void forget_requests() const {
    for (const followed_signal& one : all_) {
      if (one.reset_forgets) one.counter->forget_request();
    }
  }

 private:
  std::vector<followed_signal> all_;
};

}  // namespace chunked::detail
