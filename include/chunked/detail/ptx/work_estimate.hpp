#pragma once

#include <cstdint>
#include <vector>

namespace chunked::detail::ptx {

/// One step of a formula in postfix form, for about how much work a loop is in a given launch.
struct estimate_step {
  enum class kind : std::uint8_t {
    number,
    argument,  ///< The integer in `bytes` bytes at the offset `number`.
    block_threads,
    grid_blocks,
    // These take the last two results.
    larger,
    sum,
    product,
    quotient,
  };

  kind is{};
  double number{};
  std::uint32_t argument{};
  std::uint32_t bytes{};
};

/// An outermost loop that may be long.
struct weighed_loop {
  std::vector<estimate_step> work;
  std::uint32_t earlier{};  ///< A bit for each earlier loop in the list that may run before it.
};

}  // namespace chunked::detail::ptx
