#pragma once

#include <cstdint>

// What edited and rewritten kernels have in common, so that one kernel can steer the slices of a
// queued job of either kind.
namespace chunked::detail {

/// The start of the record that closes a slice. Times are the device's, in nanoseconds.
struct slice_outline {
  static constexpr std::uint32_t stopped_early = 1;
  static constexpr std::uint32_t failed = 2;

  std::uint64_t opened_at;  ///< 0 if no block came to start the clock.
  std::uint64_t closed_at;
  std::uint64_t left;              ///< Blocks that have not finished, the suspended ones included.
  std::uint64_t started;           ///< By this slice.
  std::uint64_t longest_strip_ns;  ///< Of those that took over twice their time.
  std::uint32_t halt;              ///< 0, or one of the two above.
  std::uint32_t has_loops;  ///< 0 if no deadline could have stopped a block that had started.
};

/// The part of a job's state that takes the place of a launch's parameters, which are the same in
/// all slices of a queued job. It stays zeros in any other.
struct slice_steering {
  std::uint64_t deadline_ns;
  std::uint32_t grows_slowly;  ///< Whether strips that are far too short only double.
  std::uint32_t spared_turns;  ///< What an edited kernel takes off its window.
};

}  // namespace chunked::detail
