#pragma once

#include <chunked/detail/kernel/pool_layout.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/ptx/runtime/state_copies.hpp>

#include <cstddef>
#include <cstdint>

namespace chunked::detail {

/// The sizes of the two rings that a rewritten kernel's suspended blocks and warps are saved in.
/// They hold twice the blocks and three times the warps that the device runs at once.
///
/// All blocks that one launch suspends were on the device at its deadline, and no fresh block
/// starts while one is waiting. So no more than one wave ever waits, and the blocks' ring holds
/// that and what a launch adds. The warps of a block do not lie together in their ring. So the
/// oldest record there may be followed by the rest of its launch's, by those of blocks that have
/// resumed since, and by those of the launch in which it resumes.
struct record_rings {
  record_rings(const ptx::rewritten_kernel& kernel, const pool_demand& demand,
               std::size_t dynamic_shared_bytes)
      : blocks(2 * demand.resident_blocks),
        block_bytes(ptx::round_up(
            kernel.block_record_bytes + ptx::room_for_shared(dynamic_shared_bytes), alignment)),
        warps_at_once(demand.resident_warps),
        warp_bytes(kernel.warp_record_bytes) {}

  [[nodiscard]] std::uint64_t warps() const { return 3 * warps_at_once; }
  [[nodiscard]] std::uint64_t bytes() const {
    return homes_offset() + sizeof(std::uint32_t) * 2 * ptx::home_count * ptx::blocks_per_home;
  }

  void describe_in(ptx::slice_parameters& slice, std::byte* memory) const {
    slice.homes = reinterpret_cast<std::uint32_t*>(memory + homes_offset());
    slice.block_records = memory;
    slice.warp_records = memory + warps_offset();
    slice.block_record_count = static_cast<std::uint32_t>(blocks);
    slice.block_record_bytes = static_cast<std::uint32_t>(block_bytes);
    slice.warp_record_count = static_cast<std::uint32_t>(warps());
    slice.most_warps = static_cast<std::uint32_t>(warps_at_once);
  }

  std::uint64_t blocks{};
  std::uint64_t block_bytes{};
  std::uint64_t warps_at_once{};
  std::uint64_t warp_bytes{};

 private:
  static constexpr std::uint64_t alignment = 128;

  [[nodiscard]] std::uint64_t warps_offset() const { return (blocks + 1) * block_bytes; }
  [[nodiscard]] std::uint64_t homes_offset() const {
    return warps_offset() + (warps() + 1) * warp_bytes;
  }
};

}  // namespace chunked::detail
