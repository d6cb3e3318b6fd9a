#pragma once

#include <chunked/detail/executors/current_device.hpp>
#include <chunked/detail/module_local.hpp>
#include <chunked/detail/platform/watchdog_limit.hpp>
#include <chunked/watchdog.hpp>

#include <cuda_runtime_api.h>

#include <chrono>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

inline watchdog device_watchdog(int ordinal = current_device()) {
  if (device_attribute(cudaDevAttrKernelExecTimeout, ordinal) == 0 ||
      device_attribute(cudaDevAttrTccDriver, ordinal) != 0) {
    return {};
  }
  // A new setting takes a reboot to have effect.
  static const watchdog of_system = system_watchdog();
  return of_system;
}

/// For the current device. Asking takes a third of what a tiny job may cost, and the answer changes
/// only when a display comes or goes, so it stands for a second.
inline watchdog recent_watchdog() {
  using clock = std::chrono::steady_clock;
  struct answer {
    int ordinal = -1;
    clock::time_point given;
    watchdog found;
  };
  thread_local answer last;
  const int ordinal = current_device();
  if (ordinal != last.ordinal || clock::now() - last.given > std::chrono::seconds(1)) {
    last = {ordinal, clock::now(), device_watchdog(ordinal)};
  }
  return last.found;
}

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
