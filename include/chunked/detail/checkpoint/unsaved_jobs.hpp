#pragma once

#include <chunked/detail/job/facts.hpp>
#include <chunked/duration.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace chunked::detail {

/// Jobs in a row, and their time.
struct job_series {
  std::uint64_t jobs{};
  duration time{};
};

/// The jobs of one kernel or function that have had a checkpoint, and have ended before its first
/// save. A host loop of such jobs is never saved.
class unsaved_jobs {
 public:
  explicit unsaved_jobs(const facts& identity) {
    for (const fact& one : identity) {
      if (one.name == "entry point" || one.name == "kernel" || one.name == "function" ||
          one.name == "participant") {
        key_ += one.value + '\n';
      }
    }
  }

  /// Whether the last few were brief, so that the next will hardly be saved either.
  [[nodiscard]] bool expects_brief_job() const {
    const std::scoped_lock lock(of_process().mutex);
    return of_process().records[key_].brief.jobs >= 3;
  }

  /// For a job that is saved or restored.
  void forget() const {
    const std::scoped_lock lock(of_process().mutex);
    of_process().records.erase(key_);
  }

  /// Returns the series once, when it has become long enough to tell the user. Long jobs with a
  /// path each are none: the program is likely to store their results.
  [[nodiscard]] std::optional<job_series> add(const std::filesystem::path& path, duration time,
                                              duration every) const {
    const std::scoped_lock lock(of_process().mutex);
    record& own = of_process().records[key_];
    if (own.path != path) own.on_path = {};
    own.path = path;
    own.on_path = {own.on_path.jobs + 1, own.on_path.time + time};
    own.brief =
        time < brief_job ? job_series{own.brief.jobs + 1, own.brief.time + time} : job_series{};
    const bool is_overdue = own.on_path.jobs >= 3 && own.on_path.time >= every;
    if (own.is_told || (!is_overdue && own.brief.jobs < 16)) return std::nullopt;
    own.is_told = true;
    return is_overdue ? own.on_path : own.brief;
  }

 private:
  static constexpr duration brief_job{1};

  struct record {
    job_series brief;
    job_series on_path;
    std::filesystem::path path;
    bool is_told{};
  };

  struct all_records {
    std::mutex mutex;
    std::map<std::string, record> records;
  };

  /// Never destroyed, so that a job may run from the destructor of a static object.
  static all_records& of_process() {
    static auto* const instance = new all_records;
    return *instance;
  }

  std::string key_;
};

}  // namespace chunked::detail
