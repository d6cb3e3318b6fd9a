#pragma once

#include <chunked/detail/console/progress_text.hpp>
#include <chunked/detail/console/status_line.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/duration.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace chunked::detail {

/// What the copies of a progress_bar share. It decides when an update is shown.
class progress_printer {
 public:
  explicit progress_printer(std::string label) : label_(without_controls(std::move(label))) {}

  void show(const progress& update) {
    const auto line_width = terminal_columns();
    if (!is_due(update, line_width.has_value())) return;
    status_line& line = status_line::of_process();
    if (line_width) {
      line.draw(bar_line(label_, update, *line_width));
      if (is_last_update(update)) line.end_own();
    } else {
      line.print(log_line(label_, update));
    }
  }

 private:
  struct watched_job {
    progress latest;
    bool shown{};
    duration shown_at{};
  };

  [[nodiscard]] static duration next_output(const watched_job& job, bool on_terminal) {
    if (on_terminal) return job.shown ? job.shown_at + duration{0.1} : duration{0.5};
    return job.shown ? job.shown_at + std::clamp(job.shown_at, duration{5}, duration{60})
                     : duration{1};
  }

  [[nodiscard]] bool is_due(const progress& update, bool on_terminal) {
    const std::scoped_lock lock(mutex_);
    watched_job& job = by_thread_[std::this_thread::get_id()];
    if (update.slices < job.latest.slices || update.elapsed < job.latest.elapsed) job = {};
    job.latest = update;
    if (is_last_update(update)) {
      const bool shown = job.shown;
      by_thread_.erase(std::this_thread::get_id());
      return shown;
    }
    if (update.elapsed < next_output(job, on_terminal)) return false;
    job.shown = true;
    job.shown_at = update.elapsed;
    return true;
  }

  std::string label_;
  std::mutex mutex_;
  /// One options object may serve jobs in turn, and on several threads at once.
  std::map<std::thread::id, watched_job> by_thread_;
};

}  // namespace chunked::detail
