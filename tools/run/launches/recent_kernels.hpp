#pragma once

#include "launches/kernel.hpp"
#include "launches/kernel_table.hpp"
#include "launches/launch_request.hpp"
#include "system/process.hpp"
#include "watching/sliced_launch.hpp"
#include "watching/watcher.hpp"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace chunked_run {

/// Lets a launch that is neither to be sliced nor timed reach the driver with no lock and no call
/// of CUDA. Each thread remembers the kernels that it has launched.
class recent_kernels {
 public:
  static bool lets_pass(const launch_request& request) {
    const entry& known = *place_in(group_of(request.handle), request.handle);
    return known.handle == request.handle &&
           known.generation == kernel_table::generation.load(std::memory_order_acquire) &&
           !watcher::wants_sample.load(std::memory_order_relaxed) &&
           sliced_launch::being_queued.load(std::memory_order_relaxed) == 0 &&
           known.of->parameters.fits(request) && known.of->history.lets_pass(request);
  }

  /// For a kernel that the program is launching, and so cannot unload meanwhile. One of unknown
  /// origin is left out, since it goes with the unloading of any module.
  static void add(CUfunction handle, const kernel& launched) {
    if (!launched.image || the_settings().times_every_launch()) return;
    group& own = group_of(handle);
    entry* const taken = place_in(own, handle);
    std::move_backward(own.data(), taken, taken + 1);
    own.front() = {handle, kernel_table::generation, &launched};
  }

 private:
  struct entry {
    CUfunction handle;
    std::uint64_t generation;
    const kernel* of;
  };

  using group = std::array<entry, 4>;  ///< The newest is first.

  static group& group_of(CUfunction handle) {
    thread_local std::array<group, 64> groups{};
    return groups[reinterpret_cast<std::uintptr_t>(handle) * 0x9E37'79B9'7F4A'7C15 >> 58];
  }

  /// The handle's own entry, or else the oldest.
  static entry* place_in(group& entries, CUfunction handle) {
    return std::find_if(entries.data(), &entries.back(),
                        [handle](const entry& one) { return one.handle == handle; });
  }
};

}  // namespace chunked_run
