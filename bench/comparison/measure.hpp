#pragma once

#include "workload.hpp"

#include <array>
#include <string>

namespace bench {

inline constexpr const char* single_launch = "one_launch";
inline constexpr std::array<const char*, 4> baseline_names{"best_fixed", "tune_once", "by_tenths",
                                                           "running_mean"};

/// In the order of chunked::suspend_in.
inline constexpr std::array<const char*, 2> rewritten_names{"every_loop", "outer_loops"};

inline std::string benchmark_name(const std::string& work, int budget_ms,
                                  const std::string& method) {
  return work + "/budget_ms:" + std::to_string(budget_ms) + "/" + method;
}

inline std::string single_launch_name(const std::string& work) {
  return work + "/" + single_launch;
}

/// Adds a benchmark for each workload, budget and method. The machine outlives their runs.
void register_comparisons(machine& device);

}  // namespace bench
