#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/stream_executor.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/pool_layout.hpp>
#include <chunked/detail/kernel/shape_checks.hpp>
#include <chunked/detail/sizing/item_grid.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>

namespace chunked::detail {

/// Sizes that suit a GPU. The tests lower them, so that a small job reaches every case.
struct kernel_limits {
  /// The ring, and so the longest window, is 2^25 blocks. Only a grid that is launched whole and is
  /// several times that gets more, lest its slices be nearly all skipping.
  unsigned usual_ring_log2 = 25;
  unsigned largest_ring_log2 = 29;
  /// For a for_each. A block of this size fits whatever registers the function takes.
  unsigned item_threads = 256;
  std::uint64_t fewest_rounds = usual_fewest_rounds;
};

/// What the kernel executor launches, and what for.
struct kernel_launch {
  kernel_handle kernel;
  launch_config config;
  void** arguments;  ///< With the slice's value last.
  slice_argument slice;
  kernel_limits limits;
  work_unit unit;
  symbol function;  ///< The user's, if the kernel is the library's.
  bool checkpointed;
};

/// The host's side of holds_whole_grid().
inline bool launches_whole_grid(const slice_argument& slice, const launch_config& config) {
  return !slice.is_compact || config.cooperative;
}

inline unsigned ring_log2_for(const job_geometry& job, const kernel_limits& limits) {
  unsigned log2 = limits.usual_ring_log2;
  while (job.launches_whole_grid && log2 < limits.largest_ring_log2 && (job.blocks >> log2) >= 4) {
    ++log2;
  }
  return log2;
}

/// The attributes do not tell whether a kernel has a loop or what it keeps, so this assumes the
/// most.
inline pool_demand describe_state(cuda_api& cuda, const cudaFuncAttributes& kernel,
                                  const launch_config& config) {
  const auto limit = [&](cudaDeviceAttr attribute) {
    return static_cast<std::uint64_t>(cuda.attribute(attribute));
  };
  const std::uint64_t register_bytes =
      sizeof(cell) * static_cast<std::uint64_t>((std::max)(kernel.numRegs, 1));
  const std::uint64_t shared_bytes = kernel.sharedSizeBytes + config.shared_bytes;
  const std::uint64_t warps =
      (std::min)(limit(cudaDevAttrMaxThreadsPerMultiProcessor),
                 limit(cudaDevAttrMaxRegistersPerMultiprocessor) * sizeof(cell) / register_bytes) /
      warp_lanes;
  const std::uint64_t blocks = (std::min)({warps, limit(cudaDevAttrMaxBlocksPerMultiprocessor),
                                           limit(cudaDevAttrMaxSharedMemoryPerMultiprocessor) /
                                               (std::max<std::uint64_t>)(shared_bytes, 1)});

  const std::uint64_t multiprocessors = limit(cudaDevAttrMultiProcessorCount);
  const std::uint64_t warps_per_block = (volume(config.block) + warp_lanes - 1) / warp_lanes;
  pool_demand demand;
  demand.job_blocks = volume(config.grid);
  demand.resident_blocks = (std::min)(demand.job_blocks, blocks * multiprocessors);
  demand.resident_warps =
      (std::min)(demand.resident_blocks * warps_per_block, warps * multiprocessors);
  demand.thread_bytes = register_bytes + kernel.localSizeBytes;
  demand.shared_bytes = shared_bytes;
  return demand;
}

/// How many blocks of a launch the device runs at once.
inline std::uint64_t count_resident(cuda_api& cuda, const void* kernel,
                                    const launch_config& config) {
  const int per_multiprocessor = cuda.blocks_per_multiprocessor(
      kernel, static_cast<int>(volume(config.block)), config.shared_bytes);
  return static_cast<std::uint64_t>(
      (std::max)(1, per_multiprocessor * cuda.attribute(cudaDevAttrMultiProcessorCount)));
}

struct kernel_description {
  job_description job;
  pool_demand state;
  unsigned ring_log2;
};

/// Checks that a kernel can run as a job on the current device, and describes that job.
inline kernel_description describe_kernel(cuda_api& cuda, const kernel_launch& launch) {
  const void* const kernel = launch.kernel.address;
  const launch_config& config = launch.config;
  const cudaFuncAttributes attributes = cuda.attributes(kernel, "loading the kernel");
  check_kernel(attributes, config);

  job_description job = describe_device_job(cuda);
  job.geometry.blocks = volume(config.grid);
  job.geometry.resident = count_resident(cuda, kernel, config);
  job.geometry.launches_whole_grid = launches_whole_grid(launch.slice, config);
  const unsigned ring_log2 = ring_log2_for(job.geometry, launch.limits);
  job.geometry.max_window = std::uint64_t{1} << ring_log2;
  job.geometry.skip_cost = guess_skip_cost(job.geometry.resident);
  job.unit = launch.unit;
  job.identity = kernel;
  job.name = launch.unit == work_unit::block ? cuda.name_of(kernel) : launch.function;
  if (config.cooperative) {
    check_cooperative(attributes, job.geometry.blocks, job.geometry.resident,
                      cuda.attribute(cudaDevAttrCooperativeLaunch) != 0);
  }
  return {job, describe_state(cuda, attributes, config), ring_log2};
}

}  // namespace chunked::detail
