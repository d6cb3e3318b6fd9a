#pragma once

#include <chunked/compact_slice.cuh>
#include <chunked/detail/access.hpp>
#include <chunked/detail/executors/describe_kernel.hpp>
#include <chunked/detail/executors/kernel_executor.cuh>
#include <chunked/detail/loops/visit_items.cuh>
#include <chunked/detail/run/empty_job.hpp>
#include <chunked/detail/run/job_settings.hpp>
#include <chunked/detail/run/run_job.hpp>
#include <chunked/items.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace chunked {
namespace detail {

/// A block of this size fits whatever registers the function takes.
inline constexpr unsigned for_each_threads = 256;

template <class Function>
__global__ void for_each_kernel(std::uint64_t count, const Function function, compact_slice given) {
  // On the host, a __device__ lambda's parameters cannot be examined.
  static_assert(takes_index_v<Function>,
                "for_each: the function takes (std::uint64_t index) or (std::uint64_t index, "
                "chunked::loop_break stop)");
  if constexpr (takes_index_v<Function>) detail::visit_items(access::view(given), count, function);
}

/// One wave of blocks, so that all threads sweep the indices together. Few items get small blocks,
/// to reach every multiprocessor.
inline launch_config shape_for_items(const void* kernel, const item_set& set) {
  const auto multiprocessors =
      static_cast<unsigned>(device_attribute(cudaDevAttrMultiProcessorCount));
  const std::uint64_t warps = (set.count - 1) / multiprocessors / warp_lanes + 1;
  launch_config config;
  config.stream = set.stream;
  config.block =
      static_cast<unsigned>((std::min<std::uint64_t>)(warps, for_each_threads / warp_lanes)) *
      warp_lanes;
  config.grid = static_cast<unsigned>(
      (std::min)((set.count - 1) / config.block.x + 1, count_resident(kernel, config)));
  return config;
}

}  // namespace detail

/// Calls `function(index)` or `function(index, stop)` on the device, once for each index, and
/// returns when the job has ended.
template <class Function>
report for_each(const items& indices, const options& job_options,
                [[maybe_unused]] Function function) {
  static_assert(std::is_class_v<Function>,
                "for_each: the function is an object with a __device__ operator(), or a __device__ "
                "lambda. The host cannot take the address of a __device__ function.");
  if constexpr (std::is_class_v<Function>) {
    const detail::job_settings settings(job_options);
    detail::item_set set = detail::access::contents(indices);
    if (set.count == 0) return detail::run_empty_job(settings);
    const auto* const kernel = reinterpret_cast<const void*>(&detail::for_each_kernel<Function>);
    detail::kernel_executor<compact_slice, 2> work(kernel, detail::shape_for_items(kernel, set),
                                                   detail::work_unit::device_item, set.count,
                                                   function);
    return detail::run_job(work, settings);
  } else {
    return {};
  }
}

template <class Function>
report for_each(const items& indices, Function function) {
  return chunked::for_each(indices, options{}, function);
}

}  // namespace chunked
