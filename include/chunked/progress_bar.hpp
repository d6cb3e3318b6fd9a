#pragma once

#include <chunked/report.hpp>

#include <memory>
#include <string>

namespace chunked {
namespace detail {
class progress_printer;
}  // namespace detail

/// A ready options::on_progress. It writes to stderr: a bar on a terminal, a line now and then
/// elsewhere, and nothing for a short job. One bar may serve several jobs, on any threads.
///
/// A terminal gets `label [#####.....]  52% 0:41 left` after 0.5 s, up to ten times a second. A
/// narrow one loses the bar, then the label, then the time. On Windows it counts as 80 columns.
/// A file or pipe gets `label: 52%, 0:41 left` after 1 s, at intervals from 5 s up to a minute.
/// While the time left is unknown, the elapsed time takes its place. The last line is `done in
/// 1:26` or `stopped at 0:45`, unless an exception, or a cancel between two slices, ends the job.
class progress_bar {
 public:
  /// @param label Stands before the bar. Control characters in it are shown as spaces.
  explicit progress_bar(std::string label = "");

  /// A move copies, so that every bar stays usable.
  progress_bar(const progress_bar&) = default;
  progress_bar& operator=(const progress_bar&) = default;

  /// Shows the progress, if that is due. Your own callback may call it.
  void operator()(const progress& update) const;

 private:
  std::shared_ptr<detail::progress_printer> printer_;
};

}  // namespace chunked
