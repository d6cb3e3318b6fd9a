#pragma once

#include <chunked/detail/device/primitives.cuh>

#include <cstddef>

namespace chunked::detail {

/// The unit in which a thread's state is saved.
using cell = unsigned;

/// A block that has stopped in mid-loop.
struct suspended_block {
  word block;
  word offset;      ///< Of its record.
  word resumed_at;  ///< When it came to enter() again, or 0.
  word total;       ///< The most iterations that any of its threads had, or their sum.
  word left;        ///< The same for what they have left.
  unsigned threads;
  unsigned cells;  ///< For each thread.
};

/// Device memory for the suspended blocks of a job. It needs no clearing.
///
/// There are two lists of them. A slice reads one, through a hash table, and appends to the other.
///
/// A block's record is a mask of the threads in the loop, then its shared memory, then those
/// threads' cells. Records lie in two halves, each large enough for all that the GPU can run at
/// once, which is the most that one slice can suspend. A slice writes to the empty half. If blocks
/// that got no turn leave neither half empty, no fresh block starts until one is. Blocks then move
/// to one half as far as they fit, and otherwise overwrite their own records.
struct state_pool {
  static constexpr unsigned mask_bytes = 1024 / 8;
  static constexpr unsigned alignment = 128;
  static constexpr unsigned absent = ~0U;

  std::byte* memory{};
  word* table{};  ///< A slot holds a place in the list, or `absent`.
  suspended_block* lists{};
  word half_bytes{};
  unsigned capacity{};  ///< Of each list.
  unsigned wave{};      ///< The most blocks that one slice can suspend.
  unsigned table_log2{};
  unsigned max_cells{};  ///< For each thread.
  unsigned shared_start{};
  unsigned shared_bytes{};  ///< Static and dynamic.

  /// The bytes of a record that come before the threads' cells.
  [[nodiscard]] __host__ __device__ word head_bytes() const {
    return mask_bytes + (word{shared_bytes} + alignment - 1) / alignment * alignment;
  }

  [[nodiscard]] __host__ __device__ word table_size() const { return word{1} << table_log2; }

  [[nodiscard]] __host__ __device__ word size_bytes() const {
    return 2 * half_bytes + table_size() * sizeof(word) +
           2 * sizeof(suspended_block) * word{capacity};
  }

  [[nodiscard]] __host__ __device__ suspended_block* entry(word list, unsigned place) const {
    return lists + (static_cast<unsigned>(list) * capacity + place);
  }

  /// Multiplying by 2^32 over the golden ratio spreads consecutive blocks evenly.
  [[nodiscard]] __host__ __device__ unsigned first_slot(word block) const {
    return (static_cast<unsigned>(block) * 0x9E3779B9U) >> (32 - table_log2);
  }

  [[nodiscard]] __host__ __device__ unsigned next_slot(unsigned slot) const {
    return (slot + 1) & ((1U << table_log2) - 1);
  }

  /// A block's place in the list that the table was built for, or `absent`.
  [[nodiscard]] __device__ unsigned find(word list, word block) const {
    CHUNKED_DETAIL_UNROLL(1)
    for (unsigned slot = first_slot(block);; slot = next_slot(slot)) {
      const auto place = static_cast<unsigned>(table[slot]);
      if (place == absent || entry(list, place)->block == block) return place;
    }
  }

  __device__ void insert(word block, unsigned place) const {
    unsigned slot = first_slot(block);
    while (gpu::compare_and_swap(table[slot], absent, place) != absent) slot = next_slot(slot);
  }
};

}  // namespace chunked::detail
