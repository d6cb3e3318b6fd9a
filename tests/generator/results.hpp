#pragma once

// The tally of generated_gpu.

#include <chunked/report.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace test {

using steady_clock = std::chrono::steady_clock;
using milliseconds = std::chrono::duration<double, std::milli>;

/// With each number as '#', so that the messages for one construct are equal.
inline std::string without_numbers(const std::string& message) {
  std::string result;
  for (const char c : message) {
    const bool after_number = !result.empty() && result.back() == '#';
    const bool is_digit = c >= '0' && c <= '9';
    if (after_number && (is_digit || c == '.')) continue;
    result += is_digit ? '#' : c;
  }
  return result;
}

/// What all threads have found, and what they are doing.
class results {
 public:
  /// @param dump Called with each seed that fails or hangs.
  explicit results(std::function<void(std::uint32_t)> dump) : dump_(std::move(dump)) {}

  void begin_step(std::uint32_t seed, const std::string& step) {
    const std::scoped_lock lock(mutex_);
    running_[seed] = {step, steady_clock::now()};
  }

  void end_kernel(std::uint32_t seed) {
    const std::scoped_lock lock(mutex_);
    running_.erase(seed);
    if (++kernels_ % 100 == 0) std::cout << kernels_ << " kernels so far\n";
  }

  void add_job(const std::string& mode, const chunked::report& report, bool same) {
    const std::scoped_lock lock(mutex_);
    for (job_counts* counts : {&modes_[mode], &all_}) {
      ++counts->jobs;
      counts->slices += report.slices;
      counts->sliced += report.slices > 1 ? 1 : 0;
      counts->mismatches += same ? 0 : 1;
    }
  }

  void add_long_launch(milliseconds time) {
    const std::scoped_lock lock(mutex_);
    long_launches_.push_back(time);
  }

  void add_warning(std::uint32_t seed, const std::string& message) {
    const std::scoped_lock lock(mutex_);
    warnings_[without_numbers(message)].push_back(seed);
  }

  void add_failure(std::uint32_t seed, const std::string& what) {
    const std::scoped_lock lock(mutex_);
    ++failures_;
    std::cout << "FAILED seed " << seed << ", " << running_[seed].name << ": " << what << '\n';
    dump_(seed);
  }

  [[nodiscard]] bool has_hung() const {
    const std::scoped_lock lock(mutex_);
    return std::any_of(running_.begin(), running_.end(), [](const auto& entry) {
      return steady_clock::now() - entry.second.since > patience;
    });
  }

  /// One kernel that hangs or faults takes the others with it, so all are named.
  [[noreturn]] void give_up(const char* why) const {
    mutex_.lock();
    std::cout << why << ". Try these seeds one by one, the oldest step first:\n";
    for (const auto& [seed, step] : running_) {
      std::cout << "  seed " << seed << ", " << step.name << ", for "
                << milliseconds(steady_clock::now() - step.since).count() << " ms\n";
      dump_(seed);
    }
    print_counts();
    std::_Exit(EXIT_FAILURE);
  }

  /// Call it when no other thread adds any.
  void print_counts() const {
    for (const auto& [message, seeds] : warnings_) {
      std::cout << seeds.size() << " warnings, as for seed " << seeds[0] << ": " << message << '\n';
    }
    std::vector<milliseconds> times = long_launches_;
    std::sort(times.begin(), times.end());
    if (!times.empty()) {
      std::cout << "A plain launch at the long n took " << times[times.size() / 2].count()
                << " ms at the median, and " << times.back().count() << " at most.\n";
    }
    for (const auto& [name, counts] : modes_) counts.print(name);
    all_.print(std::to_string(kernels_) + " kernels");
    std::cout << failures_ - all_.mismatches << " errors\n";
  }

  [[nodiscard]] bool passed() const { return failures_ == 0 && all_.sliced > 0; }

 private:
  struct running_step {
    std::string name;
    steady_clock::time_point since;
  };

  struct job_counts {
    std::uint64_t jobs{};
    std::uint64_t slices{};
    std::uint64_t sliced{};
    std::uint64_t mismatches{};

    void print(const std::string& title) const {
      std::cout << title << ": " << jobs << " jobs, " << slices << " slices, " << sliced
                << " jobs of more than one slice, " << mismatches << " mismatches\n";
    }
  };

  static constexpr std::chrono::seconds patience{60};

  std::function<void(std::uint32_t)> dump_;
  mutable std::mutex mutex_;
  std::map<std::uint32_t, running_step> running_;
  std::map<std::string, job_counts> modes_;
  std::map<std::string, std::vector<std::uint32_t>> warnings_;
  std::vector<milliseconds> long_launches_;
  job_counts all_;
  std::uint64_t kernels_{};
  std::uint64_t failures_{};
};

}  // namespace test
