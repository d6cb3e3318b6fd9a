#pragma once

#include <chunked/duration.hpp>

#include <cstdint>
#include <optional>

namespace chunked::detail {

/// How a slice is cut short on purpose.
struct stress_plan {
  std::uint32_t seed{};        ///< Chooses the blocks that wait. Never 0.
  std::uint32_t last_strip{};  ///< Loops stop after a strip of this many iterations.
};

/// What a slice may do.
struct slice_plan {
  /// It may start this many blocks, counted from the first that has not started.
  std::uint64_t window{};
  /// No block starts later than this after the first one that runs.
  duration deadline{};
  /// How long a loop should run between two looks at the clock.
  duration strip{};
  /// How fast strips that are far too short grow.
  unsigned strip_growth_log2{};
  std::optional<stress_plan> stress{};
  /// It waits behind another slice. Only then may an interrupt keep it from doing any work.
  bool queued{};
};

/// What the resumable loops of a slice did.
struct loop_measurement {
  bool began{};
  std::uint64_t resumed{};
  std::uint64_t suspended{};
  duration longest_strip{};  ///< Zero if none took over twice its time.
  duration resume_time{};    ///< The mean time from enter() to a resumed loop.
};

/// What a slice did.
struct slice_measurement {
  duration elapsed{};
  /// Blocks that started or resumed.
  std::uint64_t ran{};
  /// Blocks in the window that came after the deadline.
  std::uint64_t refused{};
  /// Blocks that the launch skipped before it reached the window, and the time until it did.
  std::uint64_t lead_blocks{};
  duration lead_time{};
  loop_measurement loops{};
  /// How long it took to start all blocks of the window, if it did. They run on after that.
  std::optional<duration> window_time{};
  /// How long a range's function took to queue its work.
  duration host_time{};
};

}  // namespace chunked::detail
