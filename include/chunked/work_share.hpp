#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/entry/shapes.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace chunked {

class work_share;

namespace detail {

class channel;
class job_sharer;

struct share_handle {
  std::shared_ptr<detail::channel> channel;
  /// Begins a job's use of the channel. It is null for a job that is not shared, and stays set in a
  /// handle that has been moved from. Through this pointer, only a source file that makes a handle
  /// compiles the code for sharing.
  std::unique_ptr<job_sharer> (*join)(const std::shared_ptr<detail::channel>&){};
};

template <class Lazy = void>
work_share share_through(std::shared_ptr<channel> own);

template <class Lazy = void>
std::vector<work_share> share_between_threads(std::size_t count);

}  // namespace detail

/// One participant's handle on jobs that several run together. Copies are the same handle, and it
/// serves one job after another. Once its last copy is gone, the others no longer wait for it. A
/// job refuses a handle that has been moved from.
class work_share {
 public:
  /// For a job that is not shared.
  work_share() = default;

  /// Makes the handles for threads of this process.
  /// @param count The number of threads, of any integer type.
  /// @returns One handle for each thread.
  /// @throws error `misuse` unless `count` is from 1 to 4096.
  template <class Count, std::enable_if_t<detail::is_size_v<Count>, int> = 0>
  [[nodiscard]] static std::vector<work_share> between_threads(Count count) {
    return detail::share_between_threads(
        detail::checked_size<std::size_t>(count, "the number of threads"));
  }

 private:
  friend detail::access;

  explicit work_share(detail::share_handle handle) : contents_(std::move(handle)) {}

  detail::share_handle contents_;
};

}  // namespace chunked
