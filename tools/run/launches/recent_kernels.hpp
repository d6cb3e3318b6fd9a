#pragma once

#include "launches/kernel.hpp"
#include "launches/kernel_table.hpp"
#include "launches/launch_request.hpp"
#include "system/process.hpp"
#include "watching/sliced_launch.hpp"
#include "watching/watcher.hpp"

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace chunked_run {

/// The way by which a launch that needs no care gets to the driver with no lock and no call of
/// CUDA. Each thread remembers the kernels that it has launched.
class recent_kernels {
 public:
  static bool lets_pass(const launch_request& request) {
    const entry& known = entry_for(request.handle);
    return known.handle == request.handle &&
           known.generation == kernel_table::generation.load(std::memory_order_acquire) &&
           !watcher::wants_sample.load(std::memory_order_relaxed) &&
           sliced_launch::being_queued.load(std::memory_order_relaxed) == 0 &&
           known.of->parameters.fits(request) && known.of->history.lets_pass(request);
  }

  /// For a kernel that the program is launching, and so cannot unload meanwhile. One of unknown
  /// origin is left out, since it goes with the unloading of any module.
  static void add(CUfunction handle, const kernel& launched) {
    if (launched.image && !the_settings().times_every_launch())
      entry_for(handle) = {handle, kernel_table::generation, &launched};
  }

 private:
  struct entry {
    CUfunction handle;
    std::uint64_t generation;
    const kernel* of;
  };

  /// The handle's own, or else one that it may take.
  static entry& entry_for(CUfunction handle) {
    thread_local std::array<std::array<entry, 4>, 64> groups{};
    auto& group = groups[reinterpret_cast<std::uintptr_t>(handle) * 0x9E37'79B9'7F4A'7C15 >> 58];
    entry* oldest = group.data();
    for (entry& one : group) {
      if (one.handle == handle) return one;
      if (one.generation < oldest->generation) oldest = &one;
    }
    return *oldest;
  }
};

}  // namespace chunked_run
