#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/platform/watchdog_limit.hpp>
#include <chunked/devices.hpp>

#include <cuda_runtime_api.h>

#include <chrono>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

inline int current_device() {
  int device = 0;
  cuda_check(cudaGetDevice(&device), "finding the current device");
  return device;
}

inline int device_attribute(cudaDeviceAttr attribute, int ordinal = current_device()) {
  int value = 0;
  cuda_check(cudaDeviceGetAttribute(&value, attribute, ordinal), "examining the device");
  return value;
}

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
/// only when a display comes or goes, so each thread keeps it for a second.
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
