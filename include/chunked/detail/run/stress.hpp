#pragma once

#include <chunked/detail/sizing/slice_plan.hpp>

#include <cstdint>
#include <optional>

namespace chunked::detail {

/// The stress for a job's slice of this number, which is the same in every run.
///
/// At first loops get one iteration a slice, for long enough that a wave of blocks has started, so
/// that each is suspended at least once. Then they get random numbers, of up to millions.
inline std::optional<stress_plan> stress_for(std::uint64_t slice) {
  constexpr std::uint64_t single_steps = 16;
  constexpr std::uint64_t random_steps = 24;
  if (slice >= single_steps + random_steps) return std::nullopt;
  std::uint64_t mixed = (slice + 1) * 0x9E3779B97F4A7C15ULL;
  mixed = (mixed ^ (mixed >> 29)) * 0x9E3779B97F4A7C15ULL;
  const auto seed = static_cast<std::uint32_t>(mixed >> 32);
  const std::uint32_t reach = slice < single_steps ? 1 : 2U << (slice - single_steps);
  return stress_plan{seed | 1, 1 + seed % reach};
}

}  // namespace chunked::detail
