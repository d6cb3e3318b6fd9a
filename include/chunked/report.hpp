#pragma once

#include <chunked/duration.hpp>

#include <cstdint>

// What a job tells of itself, while it runs and when it has ended.
namespace chunked {

/// Where a job stands after a slice.
struct progress {
  double fraction{};       ///< Of the blocks or items, and of their counted loops, from 0 to 1.
  duration elapsed{};      ///< Since the job started.
  duration remaining{};    ///< At the recent pace. Infinite while unknown, and 0 at the end.
  std::uint64_t slices{};  ///< Slices that have ended.
};

/// Why a job has ended.
enum class outcome {
  finished,       ///< All of its work has run.
  stopped_early,  ///< Its own code called stop_early(), or a function over items its loop_break.
  cancelled,      ///< Its control was cancelled, and work is left.
};

/// How a job went.
struct report {
  chunked::outcome outcome{};
  std::uint64_t slices{};              ///< Slices that ran.
  std::uint64_t slices_over_budget{};  ///< Those of them that took longer than the budget.
  duration elapsed{};                  ///< Unless it was queued, with any wait for earlier work.
  duration longest_slice{};            ///< For a kernel, by the device's clock.
  bool restored{};  ///< It went on from a checkpoint. The other fields count only this run.
};

}  // namespace chunked
