#pragma once

#include <chunked/detail/platform/file_operations.hpp>
#include <chunked/error.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <system_error>

namespace chunked::detail {

inline error unusable_path(const std::filesystem::path& path, const std::system_error& problem) {
  return {failure::checkpoint, "cannot read or write the checkpoint " + to_text(path) + ": " +
                                   problem.code().message() +
                                   ". Give it a path in a folder that exists, that may be "
                                   "written, and that has room."};
}

/// One name for a file however the user spells it, which also outlasts a change of directory.
inline std::filesystem::path resolve_path(const std::filesystem::path& given) {
  try {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(given));
  } catch (const std::system_error& problem) {
    throw unusable_path(given, problem);
  }
}

/// How many jobs this process has finished on each checkpoint path.
class path_history {
 public:
  /// Never destroyed, so that a job may run from the destructor of a static object.
  static path_history& of_process() {
    static auto* const instance = new path_history;
    return *instance;
  }

  [[nodiscard]] std::uint64_t finished(const std::filesystem::path& resolved) {
    const std::scoped_lock lock(mutex_);
    return counts_[resolved.native()];
  }

  void add_finished(const std::filesystem::path& resolved) {
    const std::scoped_lock lock(mutex_);
    ++counts_[resolved.native()];
  }

 private:
  std::mutex mutex_;
  std::map<std::filesystem::path::string_type, std::uint64_t> counts_;
};

}  // namespace chunked::detail
