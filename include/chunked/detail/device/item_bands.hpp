#pragma once

#include <cstdint>

namespace chunked::detail {

/// How for_each lays its items over a grid: consecutive bands, each swept by one wave of blocks.
///
/// A multiprocessor favours its oldest blocks. With a single wave they finish far apart, which
/// leaves the GPU partly idle toward the end, and makes the time left come out short.
struct item_bands {
  std::uint64_t count{};
  std::uint64_t band_items{};
  unsigned wave{};
  unsigned blocks{};
  unsigned threads{};     ///< Of a block.
  std::uint64_t first{};  ///< The index of the first item.

  [[nodiscard]] double items_per_block() const { return static_cast<double>(count) / blocks; }
};

}  // namespace chunked::detail
