#pragma once

#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/device/state_pool.cuh>

#include <cstddef>
#include <cstring>
#include <type_traits>

// Copies one thread's variables to and from its cells in a block_record.

namespace chunked::detail {

template <class... Values>
inline constexpr unsigned cells_for =
    (0U + ... + static_cast<unsigned>((sizeof(Values) + sizeof(cell) - 1) / sizeof(cell)));

/// A thread's first cell, which tells one loop's state from another's, also in a checkpoint: the
/// FNV-1a steps, over the size of each value in place of bytes.
template <class... Values>
__host__ __device__ constexpr cell signature_of() {
  cell signature = 2166136261U;
  ((signature = (signature ^ static_cast<cell>(sizeof(Values))) * 16777619U), ...);
  return signature;
}

/// std::is_pointer is false for a __restrict__ one.
template <class Value>
inline constexpr bool is_address_v = std::is_pointer_v<Value>;
template <class Target>
inline constexpr bool is_address_v<Target* __restrict> = true;

template <class... Values>
inline constexpr bool holds_pointer_v =
    (is_address_v<std::remove_cv_t<std::remove_all_extents_t<Values>>> || ...);

/// Calls `copy(cell, bytes, size)` for each cell of a value, and moves `cells` past them.
/// They lie `Step` apart.
template <unsigned Step, class Cell, class Value, class Copy>
__device__ CHUNKED_DETAIL_INLINE void for_each_cell(Cell*& cells, Value& value, const Copy& copy) {
  constexpr std::size_t size = sizeof(Value);
  constexpr std::size_t whole = size / sizeof(cell);
  constexpr std::size_t rest = size % sizeof(cell);
  // An array stays in registers only if all its indices are constants. One with more cells than
  // there are registers is in local memory anyway, and would only bloat the code.
  [[maybe_unused]] constexpr int unrolling = whole < 255 ? 255 : 4;
  // NOLINTNEXTLINE(modernize-avoid-c-style-cast): no named cast drops __restrict__
  char* const bytes = (char*)__builtin_addressof(value);
  Cell* const own = cells;
  cells += std::size_t{cells_for<Value>} * Step;
  // Global memory outlasts a slice anyway, and a restore would undo other threads' changes to it.
  if (gpu::is_global(bytes)) return;
  if constexpr (whole != 0) {
    CHUNKED_DETAIL_UNROLL(unrolling)
    for (std::size_t i = 0; i < whole; ++i) {
      copy(own[i * Step], bytes + i * sizeof(cell), sizeof(cell));
    }
  }
  if constexpr (rest != 0) copy(own[whole * Step], bytes + whole * sizeof(cell), rest);
}

template <unsigned Step, class Cell, class... Values>
__device__ CHUNKED_DETAIL_INLINE void copy_values(Cell* cells, const Values&... values) {
  const auto save = [](Cell& to, const char* from, std::size_t size) {
    cell content = 0;
    std::memcpy(&content, from, size);
    to = content;
  };
  (detail::for_each_cell<Step>(cells, values, save), ...);
}

/// Saves the values in the cells that `find_cells()` returns. Meanwhile they wait in local memory,
/// so that the kernel does not need registers for both. Larger ones may be there already, and
/// twice their size would outgrow CUDA's default stack of 1 KiB, so they stay where they are.
template <class FindCells, class... Values>
__device__ CHUNKED_DETAIL_INLINE void save_values(const FindCells& find_cells,
                                                  const Values&... values) {
  constexpr unsigned count = cells_for<Values...>;
  if constexpr (count * sizeof(cell) <= 384) {
    cell waiting[count] = {};
    detail::copy_values<1>(+waiting, values...);
    cell* const cells = find_cells();
    CHUNKED_DETAIL_UNROLL(1)
    for (unsigned i = 0; i < count; ++i) cells[std::size_t{i} * warp_lanes] = waiting[i];
  } else {
    detail::copy_values<warp_lanes, volatile cell>(find_cells(), values...);
  }
}

template <class... Values>
__device__ CHUNKED_DETAIL_INLINE void restore_values(volatile cell* cells, Values&... values) {
  const auto restore = [](const volatile cell& from, char* to, std::size_t size) {
    const cell content = from;
    std::memcpy(to, &content, size);
  };
  (detail::for_each_cell<warp_lanes>(cells, values, restore), ...);
}

}  // namespace chunked::detail
