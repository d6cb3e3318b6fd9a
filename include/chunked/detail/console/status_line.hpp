#pragma once

#include <cstddef>
#include <cstdio>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#ifdef _WIN32
#include <io.h>
#else
#include <sys/ioctl.h>
#include <unistd.h>
#endif

namespace chunked::detail {

/// The width of the terminal that stderr goes to, or nothing if it goes elsewhere.
inline std::optional<std::size_t> terminal_columns() {
  constexpr std::size_t usual = 80;
#ifdef _WIN32
  if (_isatty(2) == 0) return std::nullopt;
  return usual;
#else
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col != 0 ? size.ws_col : usual;
#endif
}

/// All that the library writes to stderr. A progress bar leaves its line open, to draw over it.
class status_line {
 public:
  /// Never destroyed, so that a job may run from the destructor of a static object.
  static status_line& of_process() {
    static auto* const instance = new status_line;
    return *instance;
  }

  /// Draws over the open line.
  void draw(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    write('\r' + text);
    drawn_by_ = std::this_thread::get_id();
  }

  /// Writes a line of its own.
  void print(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    write((drawn_by_ == std::thread::id{} ? "" : "\n") + text + '\n');
    drawn_by_ = {};
  }

  /// Ends the open line, if this thread drew it.
  void end_own() {
    const std::scoped_lock lock(mutex_);
    if (drawn_by_ != std::this_thread::get_id()) return;
    write("\n");
    drawn_by_ = {};
  }

 private:
  static void write(const std::string& text) {
    static_cast<void>(std::fputs(text.c_str(), stderr));
    static_cast<void>(std::fflush(stderr));
  }

  std::mutex mutex_;
  std::thread::id drawn_by_;
};

}  // namespace chunked::detail
