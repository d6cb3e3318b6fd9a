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

/// The numbers of slice_sizer, for the device's version of its rule. The shares are of the budget,
/// or of what the fixed cost leaves of it.
struct deadline_rule {
  float fixed_ns;  ///< To skip the grid and refuse the whole window.
  float earliest_ns;
  float resident;
  float usable_share;
  float first_share;
  float unseen_tail_share;
  float least_share;
  float tail_safety;
  float tail_memory;
  std::uint32_t window;  ///< The widest.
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

inline constexpr std::uint64_t stressed_slices = 40;

/// The stress for a job's slice of this number, which is the same in every run.
///
/// At first loops get one iteration a slice, for long enough that a wave of blocks has started, so
/// that each is suspended at least once. Then they get random numbers, of up to millions.
inline std::optional<stress_plan> stress_for(std::uint64_t slice) {
  constexpr std::uint64_t single_steps = 16;
  if (slice >= stressed_slices) return std::nullopt;
  std::uint64_t mixed = (slice + 1) * 0x9E3779B97F4A7C15ULL;
  mixed = (mixed ^ (mixed >> 29)) * 0x9E3779B97F4A7C15ULL;
  const auto seed = static_cast<std::uint32_t>(mixed >> 32);
  const std::uint32_t reach = slice < single_steps ? 1 : 2U << (slice - single_steps);
  return stress_plan{seed | 1, 1 + seed % reach};
}

}  // namespace chunked::detail
