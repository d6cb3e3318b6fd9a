#pragma once

#include <chunked/detail/console/progress_text.hpp>
#include <chunked/detail/console/status_line.hpp>
#include <chunked/detail/console/terminal.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/duration.hpp>
#include <chunked/progress.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace chunked {

/// A ready options::on_progress. It writes to stderr: a bar on a terminal, a line now and then
/// elsewhere, and nothing for a short job.
class progress_bar {
 public:
  explicit progress_bar(std::string label = "")
      : label_(detail::without_controls(std::move(label))) {}

  // A move copies, so that no bar is left without its state.
  progress_bar(const progress_bar&) = default;
  progress_bar& operator=(const progress_bar&) = default;

  void operator()(const progress& update) const {
    const auto columns = detail::terminal_columns();
    if (!is_due(update, columns.has_value())) return;
    detail::status_line& line = detail::status_line::of_process();
    if (columns) {
      line.draw(detail::bar_line(label_, update, *columns));
      if (detail::is_last_update(update)) line.end_own();
    } else {
      line.print(detail::log_line(label_, update));
    }
  }

 private:
  struct watched_job {
    progress latest;
    bool shown{};
    duration shown_at{};
  };

  /// One options object may serve jobs in turn, and on several threads at once.
  struct watched_jobs {
    std::mutex mutex;
    std::map<std::thread::id, watched_job> by_thread;
  };

  [[nodiscard]] static duration next_output(const watched_job& job, bool on_terminal) {
    if (on_terminal) return job.shown ? job.shown_at + duration{0.1} : duration{0.5};
    return job.shown ? job.shown_at + std::clamp(job.shown_at, duration{5}, duration{60})
                     : duration{1};
  }

  [[nodiscard]] bool is_due(const progress& update, bool on_terminal) const {
    const std::scoped_lock lock(jobs_->mutex);
    watched_job& job = jobs_->by_thread[std::this_thread::get_id()];
    if (update.slices < job.latest.slices || update.elapsed < job.latest.elapsed) job = {};
    job.latest = update;
    if (detail::is_last_update(update)) {
      const bool shown = job.shown;
      jobs_->by_thread.erase(std::this_thread::get_id());
      return shown;
    }
    if (update.elapsed < next_output(job, on_terminal)) return false;
    job.shown = true;
    job.shown_at = update.elapsed;
    return true;
  }

  std::string label_;
  std::shared_ptr<watched_jobs> jobs_ = std::make_shared<watched_jobs>();
};

}  // namespace chunked
