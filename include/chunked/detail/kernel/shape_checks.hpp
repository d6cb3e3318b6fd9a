#pragma once

#include <chunked/detail/entry/shapes.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>

namespace chunked::detail {

/// Refuses a block that no CUDA device can run.
inline void check_block(dim3 block) {
  if (block.x > 1024 || block.y > 1024 || block.z > 64 || volume(block) > 1024 ||
      volume(block) == 0) {
    throw error(failure::misuse, "a block of " + to_text(block) +
                                     " threads is impossible. A block has 1 to 1024 threads, and "
                                     "at most 64 along z.");
  }
}

/// The number of blocks in a grid. Refuses a grid that cannot be launched or counted.
inline std::uint64_t count_blocks(dim3 grid, bool launches_whole_grid) {
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return 0;
  if (launches_whole_grid && (grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535)) {
    throw error(failure::misuse, "a grid of " + to_text(grid) +
                                     " blocks is beyond CUDA's 2147483647 x 65535 x 65535. Reshape "
                                     "it, or give the kernel a chunked::compact_slice.");
  }
  if (std::uint64_t{grid.x} * grid.y > std::uint64_t{INT64_MAX} / grid.z) {
    throw error(failure::misuse,
                "a grid of " + to_text(grid) +
                    " blocks is too large: a job has under 2^63. Split it into several jobs.");
  }
  return volume(grid);
}

/// Refuses a kernel that cannot be sliced, or not be launched with this shape.
inline void check_kernel(const cudaFuncAttributes& kernel, const launch_config& config) {
  if (kernel.clusterDimMustBeSet != 0 || kernel.requiredClusterWidth != 0) {
    throw error(failure::misuse,
                "the kernel uses thread block clusters, whose blocks must run together, and a "
                "slice may end between any two blocks. Remove __cluster_dims__, or use <<<>>>.");
  }
  if (volume(config.block) > static_cast<std::uint64_t>(kernel.maxThreadsPerBlock)) {
    throw error(failure::misuse,
                "a block of " + std::to_string(volume(config.block)) +
                    " threads is too large for this kernel, whose " +
                    std::to_string(kernel.numRegs) + " registers or __launch_bounds__ allow " +
                    std::to_string(kernel.maxThreadsPerBlock) +
                    ". A slice.loop adds registers. Use smaller blocks, or declare the kernel "
                    "with __launch_bounds__(" +
                    std::to_string(volume(config.block)) + ").");
  }
  if (config.shared_bytes > static_cast<std::size_t>(kernel.maxDynamicSharedSizeBytes)) {
    throw error(failure::misuse,
                std::to_string(config.shared_bytes) +
                    " bytes of dynamic shared memory are more than this kernel's limit of " +
                    std::to_string(kernel.maxDynamicSharedSizeBytes) +
                    ". Use less, or raise cudaFuncAttributeMaxDynamicSharedMemorySize with "
                    "cudaFuncSetAttribute.");
  }
}

/// Refuses a cooperative grid whose blocks cannot all run at once.
inline void check_cooperative(const cudaFuncAttributes& kernel, std::uint64_t blocks,
                              std::uint64_t resident, bool is_supported) {
  if (!is_supported) {
    throw error(failure::misuse,
                "this device has no cooperative launches, which need Pascal or later and a driver "
                "that allows them. Use another device, or one job for each step of the grid.");
  }
  if (blocks > resident) {
    throw error(failure::misuse,
                "a cooperative launch of " + std::to_string(blocks) +
                    " blocks is too large: with its " + std::to_string(kernel.numRegs) +
                    " registers, this kernel fits " + std::to_string(resident) +
                    " on the device. A slice.loop adds registers. Size the grid with "
                    "cudaOccupancyMaxActiveBlocksPerMultiprocessor, or give __launch_bounds__ the "
                    "blocks for each multiprocessor.");
  }
}

}  // namespace chunked::detail
