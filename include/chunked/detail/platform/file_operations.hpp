#pragma once

#include <chunked/detail/platform/windows_calls.hpp>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <thread>

#ifdef _WIN32
#include <io.h>
#include <share.h>
#else
#include <fcntl.h>
#include <unistd.h>
#endif

namespace chunked::detail {

inline std::string to_text(const std::filesystem::path& path) {
  const auto text = path.u8string();
  return {text.begin(), text.end()};
}

[[noreturn]] inline void throw_errno() { throw std::system_error(errno, std::generic_category()); }

#ifdef _WIN32
[[noreturn]] inline void throw_windows_error() {
  throw std::system_error(static_cast<int>(windows::GetLastError()), std::system_category());
}

/// Virus scanners and indexers open a fresh file for a moment. Until they let go it cannot be
/// renamed or removed, and one that has been removed keeps its name. So this repeats `attempt`, for
/// about two seconds, while that fails and `is_held` says that it may be for this reason.
template <class Attempt, class IsHeld>
bool retry_while_held(const Attempt& attempt, const IsHeld& is_held) {
  constexpr std::chrono::milliseconds longest_wait{1024};
  for (std::chrono::milliseconds wait{1};; wait *= 2) {
    if (attempt()) return true;
    if (wait > longest_wait || !is_held()) return false;
    std::this_thread::sleep_for(wait);
  }
}

inline bool failed_on_held_file() {
  const windows::dword code = windows::GetLastError();
  return code == windows::error_access_denied || code == windows::error_sharing_violation;
}
#endif

struct close_file {
  void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
};
using unique_file = std::unique_ptr<std::FILE, close_file>;

/// Every step by which a checkpoint changes the disk, so that a test can fail each of them. They
/// throw std::system_error.
class file_operations {
 public:
  virtual ~file_operations() = default;

  /// Never destroyed, so that a job may run from the destructor of a static object.
  static file_operations& native() {
    static auto* const instance = new file_operations;
    return *instance;
  }

  /// Makes or empties a file that other programs do not inherit. It has no buffer, which a forked
  /// child would write to the file a second time as it exits.
  virtual unique_file create(const std::filesystem::path& path) {
#ifdef _WIN32
    unique_file file;
    const auto open = [&] {
      file.reset(_wfsopen(path.c_str(), L"wbN", _SH_DENYNO));
      return file != nullptr;
    };
    retry_while_held(open, [] { return errno == EACCES; });
#else
    unique_file file(std::fopen(path.c_str(), "wbe"));
#endif
    if (!file || std::setvbuf(file.get(), nullptr, _IONBF, 0) != 0) throw_errno();
    return file;
  }

  virtual void write(std::FILE* file, const void* bytes, std::size_t size) {
    if (std::fwrite(bytes, 1, size, file) != size) throw_errno();
  }

  virtual void flush(std::FILE* file) {
    if (std::fflush(file) != 0) throw_errno();
  }

  /// Returns when what has been flushed is on the disk.
  virtual void sync(std::FILE* file) {
#ifdef _WIN32
    if (_commit(_fileno(file)) != 0) throw_errno();
#else
    if (::fsync(::fileno(file)) != 0) throw_errno();
#endif
  }

  /// Replaces `to` in one step.
  virtual void rename(const std::filesystem::path& from, const std::filesystem::path& to) {
#ifdef _WIN32
    constexpr auto flags = windows::movefile_replace_existing | windows::movefile_write_through;
    const auto move = [&] { return windows::MoveFileExW(from.c_str(), to.c_str(), flags) != 0; };
    if (!retry_while_held(move, failed_on_held_file)) throw_windows_error();
#else
    std::filesystem::rename(from, to);
#endif
  }

  /// A file that is not there is no error.
  virtual void remove(const std::filesystem::path& path) {
#ifdef _WIN32
    if (retry_while_held([&] { return windows::DeleteFileW(path.c_str()) != 0; },
                         failed_on_held_file))
      return;
    const windows::dword code = windows::GetLastError();
    if (code != windows::error_file_not_found && code != windows::error_path_not_found) {
      throw_windows_error();
    }
#else
    std::filesystem::remove(path);
#endif
  }

  /// Returns when the folder's renames are on the disk. On Windows, each already is.
  virtual void sync_folder([[maybe_unused]] const std::filesystem::path& path) {
#ifndef _WIN32
    const int folder = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    const int code = folder >= 0 && ::fsync(folder) == 0 ? 0 : errno;
    if (folder >= 0) ::close(folder);
    // Some folders cannot be read, and some file systems have no such sync.
    if (code != 0 && code != EACCES && code != EINVAL) {
      throw std::system_error(code, std::generic_category());
    }
#endif
  }
};

}  // namespace chunked::detail
