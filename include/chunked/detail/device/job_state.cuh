#pragma once

#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/device/slice_outline.hpp>
#include <chunked/detail/device/start_ring.cuh>
#include <chunked/detail/device/state_pool.cuh>

namespace chunked::detail {

/// Values of slice_state::gate. Any other is a deadline, and every time is later than these.
inline constexpr word gate_unopened = 0;
inline constexpr word gate_closed = 1;

/// What one block adds to pool_position::progress once its loop is done.
inline constexpr word whole_loop = word{1} << 32;

/// The suspended blocks.
struct pool_position {
  word count;
  word begin;  ///< Their numbers lie in [begin, end).
  word end;
  word half;        ///< The one that the next slice writes to.
  word half_taken;  ///< Its bytes that may be in use.
  word list;
  word progress;

  [[nodiscard]] __device__ bool spans(word block) const { return block - begin < end - begin; }
};

/// How far a job has come. It changes only between launches, so blocks may read it from a cache.
struct job_position {
  word frontier;    ///< The first block that has not started.
  word high_water;  ///< No block from here on has started.
  pool_position suspended;
  word started;
  word stopped;  ///< By stop_early() or a fault.
};

/// What the blocks of one launch tell each other and the host.
struct slice_state {
  word gate;
  word stopped;  ///< Set by stop_early().
  word fault;    ///< The first one, and a number that goes with it.
  word fault_detail;
  word launched_at;       ///< When the first block of the launch came to enter().
  word opened_at;         ///< When the first block was let in.
  word window_spent_at;   ///< When the last block of the window was.
  word looped;            ///< Set by a block that begins a loop.
  word suspended;         ///< The length of the next list.
  word pool_bytes;        ///< Asked of the half that is written to.
  word longest_strip_ns;  ///< Of those that took over twice their time.
  word resume_ns;         ///< From enter() to the first iteration, summed over the resumed blocks.
};

/// Where the blocks of a cooperative launch meet.
struct grid_meeting {
  word arrivals;
  word verdict;
};

/// Where the threads of close_slice() add up their findings.
struct slice_summary {
  word started;
  word high_water;
  word gap_to_end;  ///< From the first block that has not started to the end of the scan.
  word resumed;
  word inverted_begin;  ///< The complement of the first suspended block's number.
  word suspended_end;
  word halves_in_use;  ///< A bit for each.
  word progress;
};

/// A job's state in device memory.
struct job_state {
  alignas(128) word interrupted;  ///< See slice_view. A queued job has its own elsewhere.
  // From here on, all is zeros at the start.
  alignas(128) job_position position;
  slice_steering steering;
  alignas(128) slice_state slice;
  alignas(128) grid_meeting meeting;
  slice_summary summary;
};

/// What a launch is told, as a kernel argument. Without a state, the launch is not sliced.
struct slice_view {
  job_state* state{};
  /// Slices up to this number are to end at once. The host raises it at any moment.
  const word* interrupted{};
  start_ring ring;
  state_pool pool;
  /// No block from here on may start: the job's number of blocks, or the end of its claim.
  word block_limit{};
  word number = 1;  ///< Higher than that of any earlier slice on this state.
  /// How many blocks may run. The suspended ones take the first turns, and the window the others.
  unsigned turns{};
  word deadline_ns{};
  unsigned strip_ns{};
  unsigned growth_log2{};          ///< Of strips that are far too short.
  unsigned last_strip = 1U << 31;  ///< A loop stops after a strip of this many iterations.
  unsigned stress_seed{};          ///< 0 in a slice without stress.
  unsigned rotation{};             ///< Of a grid_kind::rotated.
  bool cooperative{};
  bool checkpointed{};
  bool is_usual{};      ///< Neither stressed, cooperative nor rotated.
  bool may_be_empty{};  ///< If it is interrupted before any block has entered.

  [[nodiscard]] __device__ bool is_interrupted() const { return gpu::load(*interrupted) >= number; }

  /// A bit for each turn, set when its loop begins. They follow the ring, and are as many.
  [[nodiscard]] __host__ __device__ word* loop_marks() const {
    return ring.words + ring.word_count;
  }

  [[nodiscard]] __device__ unsigned steered_turns() const {
    return turns - state->steering.spared_turns;
  }

  [[nodiscard]] __device__ word steered_deadline_ns() const {
    const word steered = state->steering.deadline_ns;
    return steered != 0 ? steered : deadline_ns;
  }

  [[nodiscard]] __device__ unsigned steered_growth_log2() const {
    return state->steering.grows_slowly != 0 ? 1 : growth_log2;
  }

  [[nodiscard]] __device__ unsigned suspended() const {
    return static_cast<unsigned>(state->position.suspended.count);
  }

  /// The turns that are left for blocks from the frontier on.
  [[nodiscard]] __device__ unsigned fresh_turns() const {
    const unsigned taken = suspended();
    const unsigned all = steered_turns();
    if (taken == 0) return all;
    const bool has_room =
        state->position.suspended.half_taken == 0 && taken <= pool.wave && taken < all;
    return has_room ? all - taken : 0;
  }

  [[nodiscard]] __device__ word window_end() const {
    const word end = state->position.frontier + fresh_turns();
    return end < block_limit ? end : block_limit;
  }
};

// A kernel's parameters may be at CUDA's limit with a slice of this size.
static_assert(sizeof(slice_view) == 144);

/// What a launch leaves for the host.
struct slice_record {
  slice_outline outline;
  job_position before;
  job_position after;
  word window_end;
  word resumed;
  slice_state slice;
  bool interrupted;
};

}  // namespace chunked::detail
