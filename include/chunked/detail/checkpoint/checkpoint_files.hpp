#pragma once

#include <chunked/detail/checkpoint/format.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/platform/file_lock.hpp>
#include <chunked/detail/platform/file_operations.hpp>
#include <chunked/error.hpp>

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

namespace chunked::detail {

/// The files of one checkpoint path, for as long as a job has them to itself.
///
/// A save writes PATH.tmp and renames it to PATH.new, PATH to PATH.prev, and PATH.new to PATH. So
/// without PATH, a PATH.new means that a save was cut off. The others mean that the user has
/// removed PATH to start afresh, perhaps after a kill in mid-write.
class checkpoint_files {
 public:
  /// `path` is absolute. Throws std::system_error, as all members do, if the disk refuses.
  checkpoint_files(const std::filesystem::path& path, file_operations& disk)
      : disk_(&disk),
        current_(path),
        previous_(sibling(".prev")),
        temporary_(sibling(".tmp")),
        pending_(sibling(".new")),
        source_(path),
        lock_(sibling(".lock")) {
    if (!path.has_filename() ||
        (std::filesystem::exists(path) && !std::filesystem::is_regular_file(path))) {
      throw error(failure::checkpoint,
                  "the checkpoint path " + to_text(path) +
                      " is a folder or a device. Give it the name of a file. If a shared job left "
                      "the folder, go on with the same participants.");
    }
    if (!lock_.try_lock()) {
      throw error(failure::checkpoint,
                  "another job or process is using the checkpoint " + to_text(path) +
                      ". Wait for it to end, or give each job a path of its own.");
    }
  }

  [[nodiscard]] const std::filesystem::path& path() const { return current_; }

  /// What was wrong with the file that load() passed over, if it did.
  [[nodiscard]] const std::optional<std::string>& damage() const { return damage_; }

  /// The newest sound snapshot, or nothing for a job that starts afresh. It changes no file.
  [[nodiscard]] std::optional<snapshot> load() {
    if (!std::filesystem::exists(current_)) source_ = pending_;
    if (!std::filesystem::exists(source_)) return std::nullopt;
    if (auto newest = read_source()) return newest;
    if (std::filesystem::exists(previous_)) {
      source_ = previous_;
      if (auto older = read_source()) return older;
    }
    throw error(failure::checkpoint,
                "no checkpoint is sound: " + damage_.value_or("") + "." + ways_out());
  }

  /// The error for a snapshot that load() has read, or was reading.
  [[nodiscard]] error refusal(const snapshot_refused& reason) const {
    return {failure::checkpoint,
            "the checkpoint " + to_text(source_) + " " + reason.what() + "." + ways_out()};
  }

  /// Fails if no file can be written. It comes after load(), and leaves what that has read.
  void check_writable() {
    if (!std::filesystem::exists(current_) && !std::filesystem::exists(pending_))
      disk_->remove(previous_);
    write_temporary([this](std::FILE* file) {
      disk_->write(file, &format_magic, sizeof format_magic);
      disk_->flush(file);
    });
    disk_->remove(temporary_);
  }

  /// Makes the loaded file the current one, so that no save pushes a damaged one over it.
  void adopt() {
    if (source_ != current_) disk_->rename(source_, current_);
    source_ = current_;
    disk_->remove(pending_);
  }

  /// Gives up, as if a write had failed, once `unwanted` is set.
  void save(const snapshot& content, const std::atomic<bool>& unwanted) {
    write_temporary([&](std::FILE* file) {
      // The file has no buffer, so small fields are gathered here.
      constexpr std::size_t most_gathered = 4096;
      std::string gathered;
      const auto write_gathered = [&] {
        if (!gathered.empty()) disk_->write(file, gathered.data(), gathered.size());
        gathered.clear();
      };
      write_snapshot(content, [&](const void* bytes, std::size_t size) {
        if (unwanted) throw std::system_error(std::make_error_code(std::errc::operation_canceled));
        if (gathered.size() + size > most_gathered) write_gathered();
        if (size > most_gathered) {
          disk_->write(file, bytes, size);
        } else {
          gathered.append(static_cast<const char*>(bytes), size);
        }
      });
      write_gathered();
      disk_->flush(file);
      disk_->sync(file);
    });
    disk_->rename(temporary_, pending_);
    if (std::filesystem::exists(current_)) disk_->rename(current_, previous_);
    disk_->rename(pending_, current_);
    disk_->sync_folder(current_.parent_path());
  }

  /// The newest goes last, so that at each step there is a sound checkpoint or none.
  void remove() {
    for (const auto* file : {&previous_, &temporary_, &pending_, &current_}) disk_->remove(*file);
  }

 private:
  [[nodiscard]] std::filesystem::path sibling(const char* suffix) const {
    std::filesystem::path name = current_;
    name += suffix;
    return name;
  }

  [[nodiscard]] std::string ways_out() const {
    return " Nothing has been changed. Use another path, or to start afresh remove " +
           to_text(std::filesystem::exists(current_) ? current_ : pending_) + ".";
  }

  std::optional<snapshot> read_source() {
    const std::uintmax_t size = std::filesystem::file_size(source_);
    std::ifstream file(source_, std::ios::binary);
    if (!file) throw_errno();
    try {
      return read_snapshot(file, size);
    } catch (const file_damaged& reason) {
      damage_ = (damage_ ? *damage_ + ", and " : "") + to_text(source_) + " " + reason.what();
      return std::nullopt;
    }
  }

  template <class Write>
  void write_temporary(const Write& write) {
    try {
      write(disk_->create(temporary_).get());
    } catch (const std::system_error&) {
      // A part of a file would keep a full disk full.
      disk_->remove(temporary_);
      throw;
    }
  }

  file_operations* disk_;
  std::filesystem::path current_;
  std::filesystem::path previous_;
  std::filesystem::path temporary_;
  std::filesystem::path pending_;
  std::filesystem::path source_;  ///< The one that load() read last.
  file_lock lock_;
  std::optional<std::string> damage_;
};

}  // namespace chunked::detail
