#pragma once

#include <chunked/duration.hpp>

#include <cstdint>
#include <functional>

// How programs size their launches by hand. Each rule is given the target that keeps it within the
// budget on even work.

namespace bench {

/// Launches the steps [begin, end), waits for them, and returns how long that took.
using timed_launch = std::function<chunked::duration(std::uint64_t begin, std::uint64_t end)>;

/// Tuning once, as hashcat and John the Ripper do: doubles a trial launch of the job's first steps
/// until it takes half of the budget, and returns the steps that fill nine tenths of it.
std::uint64_t tune_once(std::uint64_t steps, chunked::duration budget, const timed_launch& trial);

/// Runs a job in launches of one size.
void run_in_chunks(std::uint64_t steps, std::uint64_t size, const timed_launch& launch);

/// GMP-ECM's rule, with the top of its band of 80 to 120 ms scaled to the budget. It starts at a
/// step for each millisecond, and changes that by a tenth after a launch outside the band.
void run_by_tenths(std::uint64_t steps, chunked::duration budget, const timed_launch& launch);

/// The rule of Blender's Cycles: one step, and from then on the budget over the mean cost so far,
/// rounded down to a power of two.
void run_by_mean(std::uint64_t steps, chunked::duration budget, const timed_launch& launch);

/// What running a job in chunks of some size showed.
struct chunk_trial {
  chunked::duration time;
  chunked::duration longest;
};

/// The fastest size whose launches all keep the budget, or 1 if none does. `whole` is the time of
/// one launch.
std::uint64_t sweep_chunk_sizes(std::uint64_t steps, chunked::duration budget,
                                chunked::duration whole,
                                const std::function<chunk_trial(std::uint64_t size)>& trial);

}  // namespace bench
