#pragma once

#include "settings.hpp"
#include "system/process.hpp"

#include <chunked/control.hpp>
#include <chunked/detail/console/status_line.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/progress_bar.hpp>
#include <chunked/warning.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace chunked_run {

/// What has become of the launches of all kernels of one name. Any thread may use it.
class kernel_account {
 public:
  explicit kernel_account(std::string of_kernel) : name(std::move(of_kernel)) {}

  /// @param why_whole Empty for a launch that is sliced.
  void count_launch(const std::string& why_whole, bool is_captured) {
    if (!the_settings().summary) return;
    const std::scoped_lock lock(mutex_);
    ++launches_;
    captured_ += is_captured ? 1 : 0;
    sliced_ += why_whole.empty() ? 1 : 0;
    if (!why_whole.empty()) why_whole_ = why_whole;
  }

  void count_end(std::uint64_t slices, duration longest) {
    const std::scoped_lock lock(mutex_);
    slices_ += slices;
    longest_ = std::max(longest_, longest);
  }

  // Each of these two says a thing only once.

  void warn(const chunked::warning& given) {
    const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(given.cause);
    if ((warned_.fetch_or(bit) & bit) == 0) say(name + ": " + given.message);
  }

  void tell_of_overrun(const std::string& why_whole) {
    if (has_overrun_.exchange(true)) return;
    say(name + " ran as one launch for longer than the budget of " +
        chunked::detail::to_text(the_settings().budget) + ", because " + why_whole +
        (why_whole.back() == '.' ? "" : "."));
  }

  [[nodiscard]] bool has_overrun() const { return has_overrun_; }

  static constexpr const char* heading = "launches    sliced    slices  longest launch  kernel";

  /// Empty if it has had no launch.
  [[nodiscard]] std::string summary() const {
    const std::scoped_lock lock(mutex_);
    if (launches_ == 0) return {};
    std::array<char, 100> figures{};
    const std::string longest =
        longest_ > duration::zero() ? chunked::detail::to_text(longest_) : "-";
    static_cast<void>(std::snprintf(figures.data(), figures.size(),
                                    "%8" PRIu64 "%10" PRIu64 "%10" PRIu64 "%16s  ", launches_,
                                    sliced_, slices_, longest.c_str()));
    std::string line = figures.data() + name;
    if (captured_ != 0) line += "; " + std::to_string(captured_) + " in graphs, and not timed";
    if (!why_whole_.empty()) line += "; left alone because " + why_whole_;
    return chunked::detail::without_controls(line);
  }

  const std::string name;

 private:
  std::atomic<std::uint64_t> warned_{};
  std::atomic<bool> has_overrun_{};

  mutable std::mutex mutex_;  ///< Guards what follows.
  std::uint64_t launches_{};
  std::uint64_t captured_{};
  std::uint64_t sliced_{};
  std::uint64_t slices_{};
  duration longest_{};
  std::string why_whole_;
};

/// The jobs of one kernel in the program's own graphs. Only their control tells how they stand.
struct recorded_jobs {
  const kernel_account* of;
  chunked::control control;
  chunked::progress_bar bar;
};

/// Holds every account for as long as the process lives.
class accounts {
 public:
  kernel_account& of(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return by_name_.try_emplace(name, name).first->second;
  }

  chunked::control control_for_recording(const kernel_account& account) {
    const std::scoped_lock lock(mutex_);
    for (const recorded_jobs& one : recorded_) {
      if (one.of == &account) return one.control;
    }
    recorded_.push_back({&account, {}, chunked::progress_bar(account.name)});
    has_recorded_ = true;
    return recorded_.back().control;
  }

  [[nodiscard]] std::vector<recorded_jobs> recorded() const {
    const std::scoped_lock lock(mutex_);
    return recorded_;
  }

  [[nodiscard]] bool has_recorded() const { return has_recorded_; }

  void print_summary() const {
    std::string text = "chunked-run: the kernels of " +
                       chunked::detail::without_controls(program_invocation_short_name) +
                       ", process " + std::to_string(getpid()) + "\n" + kernel_account::heading;
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, account] : by_name_) {
      if (const std::string line = account.summary(); !line.empty()) text += '\n' + line;
    }
    chunked::detail::status_line::of_process().print(text);
  }

 private:
  std::atomic<bool> has_recorded_{};
  mutable std::mutex mutex_;  ///< Guards what follows.
  std::map<std::string, kernel_account> by_name_;
  std::vector<recorded_jobs> recorded_;
};

}  // namespace chunked_run
