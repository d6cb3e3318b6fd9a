#pragma once

#include <chunked/detail/checkpoint/checkpoint_files.hpp>
#include <chunked/detail/index_range.hpp>
#include <chunked/detail/platform/file_operations.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace chunked::detail {

/// A shared job's checkpoint path is a folder, with the files of each participant. The last one to
/// leave it empty removes it.
class participant_folder {
 public:
  static std::filesystem::path file_in(const std::filesystem::path& folder, std::size_t index) {
    return folder / (std::string(prefix) + std::to_string(index));
  }

  /// `path` is absolute.
  explicit participant_folder(std::filesystem::path path) : path_(std::move(path)) {
    std::filesystem::path pending = path_;
    pending += ".new";
    const std::filesystem::file_status found = std::filesystem::status(path_);
    if (std::filesystem::exists(found) ? std::filesystem::is_directory(found)
                                       : !std::filesystem::exists(pending))
      return;
    throw error(failure::checkpoint,
                "the checkpoint " + to_text(std::filesystem::exists(found) ? path_ : pending) +
                    " is a file, which a shared job would leave unread: its own is a folder. Go on "
                    "without options.share, use another path, or remove the file.");
  }
  participant_folder(const participant_folder&) = delete;
  participant_folder& operator=(const participant_folder&) = delete;

  ~participant_folder() {
    std::error_code not_empty;
    if (std::filesystem::is_directory(path_, not_empty)) std::filesystem::remove(path_, not_empty);
  }

  [[nodiscard]] checkpoint_files open(std::size_t index, file_operations& disk) const {
    // Until the lock is in it, a participant that has failed may remove the folder.
    for (int tries = 100;; --tries) {
      try {
        std::filesystem::create_directory(path_);
        return {file_in(path_, index), disk};
      } catch (const std::system_error&) {
        if (tries == 0) throw;
      }
    }
  }

  /// The participants that have a file here to go on from.
  [[nodiscard]] std::vector<index_range> owners() const {
    std::vector<std::uint64_t> found;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) {
      const auto bytes = entry.path().filename().u8string();
      const std::string name(bytes.begin(), bytes.end());
      if (name.rfind(prefix, 0) != 0) continue;
      std::uint32_t index = 0;
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), index);
      const std::string own = std::string(prefix) + std::to_string(index);
      if (name == own || name == own + ".new") found.push_back(index);
    }
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    std::vector<index_range> ranges;
    for (const std::uint64_t index : found) append_range(ranges, {index, index + 1});
    return ranges;
  }

 private:
  static constexpr std::string_view prefix = "participant-";

  std::filesystem::path path_;
};

}  // namespace chunked::detail
