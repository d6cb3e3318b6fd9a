#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>

namespace chunked::detail {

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
