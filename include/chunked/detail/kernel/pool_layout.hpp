#pragma once

#include <chunked/detail/device/state_pool.cuh>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace chunked::detail {

/// The most that one slice of a job can suspend, as far as the kernel's attributes tell.
struct pool_demand {
  std::uint64_t job_blocks{};
  /// Warps that return early make room, so these may be more than the occupancy suggests.
  std::uint64_t resident_blocks{};
  std::uint64_t resident_warps{};
  std::uint64_t thread_bytes{};  ///< Registers and local memory.
  std::uint64_t shared_bytes{};
  /// The most that any of the kernel's loops saves for a thread, if that is known. 0 for no loop.
  std::optional<unsigned> loop_cells{};
  /// What a checkpoint brings. No fresh block starts while that is more than a wave.
  std::uint64_t restored_blocks{};
  std::uint64_t restored_bytes{};
};

/// Cells for a loop's position, beside the kept variables.
inline constexpr unsigned position_cells = 8;

/// A pool for the demand, but for its memory and shared_start. Where that would take more than
/// `available` bytes, it has fewer cells for each thread, or none.
inline state_pool lay_out_pool(const pool_demand& demand, std::uint64_t available = UINT64_MAX) {
  if (demand.loop_cells == 0U) return {};
  state_pool pool;
  pool.capacity = static_cast<unsigned>((
      std::min)(demand.job_blocks, (std::max)(2 * demand.resident_blocks, demand.restored_blocks)));
  while (pool.table_size() < 2 * word{pool.capacity}) ++pool.table_log2;
  pool.wave = static_cast<unsigned>(demand.resident_blocks);
  pool.shared_bytes = static_cast<unsigned>(demand.shared_bytes);
  pool.half_bytes = demand.resident_blocks * pool.head_bytes();
  if (pool.size_bytes() > available) return {};

  const word bytes_per_cell = demand.resident_warps * warp_lanes * sizeof(cell);
  const word most_cells = demand.thread_bytes / sizeof(cell) + position_cells;
  pool.max_cells = static_cast<unsigned>(
      (std::min<word>)({most_cells, demand.loop_cells.value_or(~0U),
                        (available - pool.size_bytes()) / 2 / bytes_per_cell}));
  pool.half_bytes += pool.max_cells * bytes_per_cell;
  if (demand.restored_bytes > pool.half_bytes &&
      demand.restored_bytes - pool.half_bytes <= (available - pool.size_bytes()) / 2) {
    pool.half_bytes = demand.restored_bytes;
  }
  return pool;
}

/// `bytes` has room for the pool's size_bytes().
inline void place_pool(state_pool& pool, std::byte* bytes) {
  if (pool.capacity == 0) return;
  pool.memory = bytes;
  pool.table = reinterpret_cast<word*>(bytes + 2 * pool.half_bytes);
  pool.lists = reinterpret_cast<suspended_block*>(pool.table + pool.table_size());
}

}  // namespace chunked::detail
