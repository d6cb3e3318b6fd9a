#pragma once

#include <chunked/duration.hpp>

#include <functional>
#include <vector>

namespace bench {

struct launch_times {
  /// In order, and without the library's own kernels.
  std::vector<chunked::duration> launches;
  chunked::duration longest{};
  chunked::duration span{};         ///< From the first kernel's start to the last one's end.
  chunked::duration busy{};         ///< The sum of the kernels' times.
  chunked::duration longest_gap{};  ///< Between two kernels.
};

/// Between these two, CUPTI records each kernel launch.
void begin_timing();
launch_times end_timing();

/// Runs `work`, and reports its kernel launches as CUPTI saw them. It leaves out any kernel
/// whose name holds "bystander".
launch_times time_launches(const std::function<void()>& work);

}  // namespace bench
