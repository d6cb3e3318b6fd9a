#pragma once

#include <chunked/detail/platform/file_operations.hpp>
#include <chunked/detail/platform/private_descriptor.hpp>
#include <chunked/detail/platform/windows_calls.hpp>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#ifndef _WIN32
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace chunked::detail {

/// A file that only one holder has at a time, in any process. It is removed with its holder, and
/// the system lets go of it when the process dies. A forked child neither holds nor removes it.
class file_lock {
 public:
  explicit file_lock(std::filesystem::path path) : path_(std::move(path)) {}
  file_lock(const file_lock&) = delete;
  file_lock& operator=(const file_lock&) = delete;

#ifdef _WIN32
  ~file_lock() {
    if (file_ != windows::invalid_handle_value()) windows::CloseHandle(file_);
  }

  /// Returns false if another has it. Throws std::system_error if it cannot be made.
  [[nodiscard]] bool try_lock() {
    const auto open = [this] {
      file_ =
          windows::CreateFileW(path_.c_str(), windows::generic_write, 0, nullptr,
                               windows::open_always, windows::file_flag_delete_on_close, nullptr);
      return file_ != windows::invalid_handle_value();
    };
    // Access is denied while the last holder's file is still being removed.
    if (retry_while_held(open,
                         [] { return windows::GetLastError() == windows::error_access_denied; }))
      return true;
    if (windows::GetLastError() != windows::error_sharing_violation) throw_windows_error();
    return false;
  }

 private:
  windows::handle file_ = windows::invalid_handle_value();
#else
  ~file_lock() {
    if (file_.is_open() && is_at_path()) ::unlink(path_.c_str());
  }

  /// Returns false if another has it. Throws std::system_error if it cannot be made.
  [[nodiscard]] bool try_lock() {
    while (true) {
      file_.open(path_.c_str(), O_RDWR | O_CREAT);
      const int code = ::flock(file_.number(), LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
      // The last holder may have removed the file since it was opened here.
      if (code == 0 && is_at_path()) return true;
      file_.close();
      if (code == EWOULDBLOCK) return false;
      if (code != 0) throw std::system_error(code, std::generic_category());
    }
  }

 private:
  [[nodiscard]] bool is_at_path() const {
    struct stat opened{};
    struct stat named{};
    return ::fstat(file_.number(), &opened) == 0 && ::stat(path_.c_str(), &named) == 0 &&
           opened.st_ino == named.st_ino && opened.st_dev == named.st_dev;
  }

  private_descriptor file_;
#endif
  std::filesystem::path path_;
};

}  // namespace chunked::detail
