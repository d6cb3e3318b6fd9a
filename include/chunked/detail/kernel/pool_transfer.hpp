#pragma once

#include <chunked/detail/device/block_record.cuh>
#include <chunked/detail/device/close_pool.cuh>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/kernel/pool_layout.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// Between the device's pool and a checkpoint's suspended blocks. Records are copied as they are, so
// their layout is part of the file format.

namespace chunked::detail {

/// `saved` may hold an earlier save, whose memory is used again.
inline void save_pool(const state_pool& pool, const pool_position& position, memory_copier& memory,
                      saved_work& saved) {
  std::vector<suspended_block> list(position.count);
  if (!list.empty()) {
    memory.copy(list.data(), pool.entry(position.list, 0), list.size() * sizeof(suspended_block));
  }
  std::sort(list.begin(), list.end(),
            [](const suspended_block& a, const suspended_block& b) { return a.offset < b.offset; });

  // Records mostly lie side by side, and each copy has a fixed cost.
  std::vector<index_range> runs;
  std::size_t bytes = 0;
  saved.suspended.clear();
  for (const suspended_block& entry : list) {
    saved.suspended.push_back({entry.block, entry.total, entry.left, entry.threads, entry.cells});
    const word size = block_record::size_bytes(pool, entry.threads, entry.cells);
    append_range(runs, {entry.offset, entry.offset + size});
    bytes += size;
  }
  saved.records.resize(bytes);
  std::byte* next = saved.records.data();
  for (const index_range& run : runs) {
    memory.copy(next, pool.memory + run.begin, run.size());
    next += run.size();
  }
}

/// Refuses records that hold shared memory in another layout, or none where the kernel has some.
inline void check_shared_layout(const saved_work& saved, const facts& own) {
  if (saved.suspended.empty()) return;
  const std::optional<std::string> differing = differences(saved.shared_layout, own);
  if (!differing) return;
  throw snapshot_refused(
      "holds suspended blocks whose shared memory was laid out for another build of the kernel: " +
      *differing + ". The build that wrote it can finish the job");
}

/// `build` says how the kernel was compiled, which matters only if it has shared memory.
inline facts describe_shared_layout(std::uint64_t shared_bytes, facts build) {
  if (shared_bytes == 0) build.clear();
  build.insert(build.begin(), {"shared size", std::to_string(shared_bytes) + " bytes"});
  return build;
}

/// The saved blocks may come from a device that holds more than this one. So may the band of a
/// for_each, all of whose blocks must get to start.
inline pool_demand with_room_for(pool_demand demand, const saved_work& saved) {
  const std::uint64_t wave = saved.bands.wave;
  const std::uint64_t warps = (std::uint64_t{saved.bands.threads} + warp_lanes - 1) / warp_lanes;
  demand.resident_blocks = (std::max)(demand.resident_blocks, wave);
  demand.resident_warps = (std::max)(demand.resident_warps, wave * warps);
  // They may also come from another kernel, which only a trial launch can show.
  if (!saved.suspended.empty()) demand.loop_cells.reset();
  demand.restored_blocks = saved.suspended.size();
  demand.restored_bytes = saved.records.size();
  return demand;
}

/// Puts all records into the first half, as a slice would have left them.
inline pool_position restore_pool(const state_pool& pool, const saved_work& saved,
                                  memory_copier& memory) {
  if (saved.suspended.empty()) return {};
  if (saved.suspended.size() > pool.capacity || saved.records.size() > pool.half_bytes) {
    throw snapshot_refused("holds " + std::to_string(saved.records.size()) +
                           " bytes of suspended loops, for which the device has no room. Free "
                           "some of its memory, or use a larger device");
  }
  pool_position position{};
  position.count = saved.suspended.size();
  position.begin = saved.blocks;
  position.half = 1;
  std::vector<suspended_block> list;
  std::vector<word> table(pool.table_size(), state_pool::absent);
  word offset = 0;
  for (const saved_block& one : saved.suspended) {
    const word size = block_record::size_bytes(pool, one.threads, one.cells);
    require_fit(size <= saved.records.size() - offset);
    unsigned slot = pool.first_slot(one.block);
    while (table[slot] != state_pool::absent) slot = pool.next_slot(slot);
    table[slot] = list.size();
    list.push_back({one.block, offset, 0, one.total, one.left, one.threads, one.cells});
    offset += size;
    position.begin = (std::min<word>)(position.begin, one.block);
    position.end = (std::max<word>)(position.end, one.block + 1);
    position.progress += loop_progress(list.back());
  }
  require_fit(offset == saved.records.size());
  memory.copy(pool.memory, saved.records.data(), saved.records.size());
  memory.copy(pool.table, table.data(), table.size() * sizeof(word));
  memory.copy(pool.entry(position.list, 0), list.data(), list.size() * sizeof(suspended_block));
  return position;
}

}  // namespace chunked::detail
