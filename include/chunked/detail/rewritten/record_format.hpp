#pragma once

#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/ptx/saving/state_map.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

// What saving and restoring a rewritten kernel's suspended blocks have in common. The first two
// structs are written to the file as they are.
namespace chunked::detail {

/// The values of its statement follow.
struct filed_thread {
  std::uint32_t thread;
  std::uint32_t statement;
  float span;
};

/// Says that some bytes of the values before it are counted from the start of a region.
struct filed_address {
  std::uint32_t offset;
  std::uint16_t region;
  std::uint16_t bytes;
};

static_assert(sizeof(filed_thread) == 12 && sizeof(filed_address) == 8);

/// A rewritten kernel as one job has it.
struct record_layout {
  const ptx::state_map* map;
  const ptx::slice_parameters* slice;
  std::vector<std::uint64_t> starts;  ///< Of each region.
  dim3 grid;
  std::uint64_t dynamic_shared_bytes;
  std::uint64_t warp_bytes;

  [[nodiscard]] std::uint64_t bytes_of_shared(const ptx::saved_value& variable) const {
    return variable.bytes != 0 ? variable.bytes : dynamic_shared_bytes;
  }

  /// In a block's record, a variable keeps its alignment.
  [[nodiscard]] std::uint64_t offset_of_shared(const ptx::saved_value& variable) const {
    return variable.offset + starts[variable.region] % ptx::shared_piece_bytes;
  }
};

/// Of 8 bytes or fewer.
inline std::uint64_t read_bytes(const std::byte* from, std::size_t bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, from, bytes);
  return value;
}

inline void add_to_bytes(std::byte* at, std::size_t bytes, std::uint64_t more) {
  const std::uint64_t sum = read_bytes(at, bytes) + more;
  std::memcpy(at, &sum, bytes);
}

}  // namespace chunked::detail
