#pragma once

#include <chunked/detail/device/slice_outline.hpp>

#include <cstddef>
#include <cstdint>

// What the host and the code that is added to a kernel agree on.
//
// Each block of a launch draws a ticket, unless it comes after the deadline. The first tickets
// resume the suspended blocks, the longest waiting first, and the others start the job's next
// blocks. So the blocks that have started are always the first of the grid, and each block that
// has not ended gets its turn before any that was suspended after it.
//
// The device deals the first wave of a launch evenly to its multiprocessors, which a race for
// tickets would undo. So where it matters, that wave is let in at any time, each block with its
// number as its ticket. homes.hpp says which blocks it resumes.

// What the host and the code that is added to a kernel agree on.
//
// A launch holds only as many blocks as may run in it. The first thread of each reads the deadline
// and, if it is in time, draws a ticket: the next number of a counter. The first tickets resume the
// suspended blocks, the longest waiting first, and the others start the job's next blocks. So the
// blocks that have started are always the first of the grid, and a block that waits for an earlier
// one never keeps it out. Each block that has not ended gets its turn before any that was suspended
// after it. A cooperative launch lets all blocks in. In a kernel that runs batches, a ticket stands
// for several blocks in a row. A kernel of one thread then closes the launch (closing.hpp).
//
// The device deals the first wave of a launch evenly to its multiprocessors, which a race for
// tickets would undo. So in the first and the last launches of a kernel that can be suspended, that
// wave is admitted: it is let in at any time, each block with its number as its ticket. homes.hpp
// says which blocks it resumes. After a first wave that has come late, as behind another program's
// work, all blocks draw tickets, until one is on time again.
namespace chunked::detail::ptx {

/// The lists of suspended blocks: one for each multiprocessor, twice over.
inline constexpr std::uint32_t home_count = 256;
inline constexpr std::uint32_t blocks_per_home = 32;

/// In device memory, and all zeros at the start of a job.
struct ticket_state {
  // These change only between launches.
  alignas(128) std::uint64_t started;  ///< The job's blocks that have started.
  std::uint32_t next_x;                ///< The next one's index along x,
  std::uint32_t next_row;              ///< and its y + z * gridDim.y.
  std::uint32_t waiting;               ///< Suspended blocks.
  std::uint32_t first_block_record;    ///< Of the one that has waited longest.
  std::uint32_t next_warp_record;
  std::uint32_t home_side;    ///< 0 or home_count: the first list that this launch takes from.
  std::uint32_t knows_homes;  ///< Those lists have all suspended blocks.
  std::uint32_t withheld;     ///< What to take off slice_parameters::admitted: 0, or all of it.
  slice_steering steering;

  // These are zeros at the start of each launch.
  alignas(128) std::uint64_t deadline;  ///< 1 in a launch that stays empty.
  std::uint64_t opened_at;
  std::uint64_t last_ticket_at;
  std::uint64_t first_wave_at;  ///< When the first wave's last block drew a ticket.
  std::uint32_t entered;        ///< The blocks of an admitted first wave that have come.
  alignas(128) std::uint32_t tickets;
  std::uint32_t blocks_suspended;
  std::uint32_t warps_suspended;
  std::uint32_t has_overflowed;
  std::uint64_t work_left;  ///< The sum of the warps' reports, and below `work_shift` their number.
  std::uint32_t most_work_left;
  std::uint32_t is_work_unknown;
  std::uint32_t spares;        ///< Blocks that have found their list empty.
  std::uint32_t has_homeless;  ///< A suspended block has found its list full.

  /// The length of each list, and from bit 16 how many blocks have asked for one of it.
  alignas(128) std::uint32_t home_sizes[2 * home_count];
};

/// What the closing kernel leaves for the host.
struct ticket_record {
  slice_outline outline;
  std::uint64_t last_ticket_at;
  std::uint64_t first_wave_at;
  std::uint64_t work_left;
  std::uint32_t most_work_left;
  std::uint32_t is_work_unknown;
  std::uint32_t resumed;
  std::uint32_t fresh;
  std::uint32_t suspended;
  std::uint32_t waiting;  ///< After the launch.
  std::uint32_t was_interrupted;
};

/// The parts of a thread's work that an outermost loop is, and that follow it.
struct loop_share {
  std::uint32_t own;
  std::uint32_t later;
};

/// An entry of the table by which constants are copied from the original's module.
struct constant_copy {
  const void* from;
  void* to;
  std::uint32_t bytes;
  std::uint32_t step;  ///< 4 if the others are multiples of that, or 1.
};

inline constexpr std::size_t most_weighed_loops = 8;

/// The rewritten kernel's last parameter, and the closing kernel's only one.
struct slice_parameters {
  ticket_state* state;
  ticket_record* record;
  const void* interrupted;  ///< 64 bits. Slices up to this number are to end at once.
  std::uint64_t number;
  std::uint64_t deadline_ns;
  std::uint64_t blocks;  ///< The end of the job's, or of those that it has claimed.
  /// Two rings, each with a spare record at its end that takes any overflow.
  std::byte* block_records;
  std::byte* warp_records;
  std::uint32_t* homes;  ///< The lists, with the places of records.
  std::byte* controls;   ///< One for each block of the launch, unless they are in shared memory.
  /// If not null, a kernel with a checkpoint only writes there where its variables lie.
  std::uint64_t* variable_addresses;
  std::uint64_t zero;  ///< Always 0, which ptxas cannot know and so cannot fold away.
  std::uint32_t grid_x;
  std::uint32_t grid_y;
  std::uint32_t grid_z;
  std::uint32_t threads;     ///< Of a block.
  std::uint32_t turns;       ///< The blocks of this launch.
  std::uint32_t first_wave;  ///< Those of them that run at once.
  std::uint32_t admitted;    ///< 0 or the first wave, which is then refused only if all are.
  /// In a queued job `admitted`, which the closing kernel then withholds from the next launch where
  /// the host would not have admitted it. Otherwise 0.
  std::uint32_t may_withhold;
  std::uint32_t batch;  ///< The job's blocks that each of them runs, one after another.
  std::uint32_t block_record_count;
  std::uint32_t block_record_bytes;
  std::uint32_t warp_record_count;
  std::uint32_t most_warps;  ///< That one launch may suspend.
  std::uint32_t poll_bits;   ///< Of the clock. A poll looks at the deadline if one has changed.
  std::uint32_t strip_mask;  ///< All ones, or a few that shorten each strip.
  std::uint32_t stress_seed;
  std::uint32_t stress_odds;  ///< Of 2^32, that a poll suspends a thread.
  /// The halves of the address that grid.sync() finds in %envreg1 and %envreg2.
  std::uint32_t grid_barrier_high;
  std::uint32_t grid_barrier_low;
  std::uint32_t may_be_empty;  ///< If it is interrupted before any block has entered.
  loop_share shares[most_weighed_loops];
};

/// The control: what the threads of a running block share. A kernel has only as much of it as it
/// needs. It lies in shared memory, or in global memory if its 300 or so bytes would let fewer
/// blocks run at once.
struct block_control {
  static constexpr std::uint32_t refused = ~0U;
  static constexpr std::uint32_t fresh = ~1U;

  std::uint64_t deadline;
  std::uint32_t turn;  ///< `refused`, `fresh`, or the record that the block resumes from.
  std::uint32_t index[3];
  std::uint32_t
      record;  ///< To be suspended into: 0 for none, 1 while it is made, or 2 + its place.
  /// The number of threads that have exited, and from bit 16 how many of them were suspended. In a
  /// kernel that runs batches it is the number of blocks in this batch.
  std::uint32_t left;
  /// The number of the barrier guard, counted in this launch, that suspended threads will miss.
  std::uint32_t missed_guard;
  // A mask for each warp. A lane is gone once it has exited, suspended or not.
  alignas(16) std::uint32_t suspended_lanes[32];
  std::uint32_t gone_lanes[32];
};

/// The start of a suspended block's record. Its shared memory follows.
struct block_record_head {
  std::uint32_t index[3];
  alignas(16) std::uint32_t warp_record[32];  ///< Like block_control::record.
  std::uint32_t suspended_lanes[32];
};

/// The start of a thread's staging array. Its registers follow.
struct staging_head {
  /// A report of all of a thread's work, and the bit that is added to one from an uncounted loop.
  static constexpr std::uint32_t whole_work = 1U << 24;
  static constexpr std::uint32_t unknown_work = 1U << 31;

  std::uint32_t step;       ///< The number of the last step of its route.
  std::uint32_t work_left;  ///< 0 if no loop is ahead of it.
  float span;               ///< From index to bound, as it entered its outermost loop.
};

inline constexpr unsigned work_shift = 20;

/// A warp's record is rows of one word for each lane.
inline constexpr std::uint32_t warp_record_row_bytes = 128;

/// Shared memory is copied in aligned pieces of this size, and keeps its alignment in a record.
inline constexpr std::uint32_t shared_piece_bytes = 16;

// Names in the rewritten module.
inline constexpr const char* closing_kernel_name = "chunked_close_slice";
inline constexpr const char* constants_kernel_name = "chunked_copy_constants";
inline constexpr const char* constant_table_name = "chunked_constants";
inline constexpr const char* address_table_name = "chunked_addresses";
inline constexpr const char* slice_parameter_name = "chunked_slice";
inline constexpr const char* shared_control_name = "chunked_control";
inline constexpr const char* global_control_name = "%c_control";

}  // namespace chunked::detail::ptx
