#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/cuda/device_queries.hpp>
#include <chunked/detail/platform/watchdog_limit.hpp>
#include <chunked/devices.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <tuple>
#include <vector>

// What devices() and best_device() do.
CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

inline device describe_device(int ordinal) {
  cudaDeviceProp properties{};
  cuda_check(cudaGetDeviceProperties(&properties, ordinal), "examining the device");
  driver_model model = runs_on_windows_driver() ? driver_model::wddm : driver_model::native;
  if (device_attribute(cudaDevAttrTccDriver, ordinal) != 0) model = driver_model::tcc;
  return {ordinal, properties.name, model,
          device_attribute(cudaDevAttrComputePreemptionSupported, ordinal) != 0,
          device_watchdog(ordinal)};
}

/// Good enough to tell a display card from a compute card. 0 for a device that takes no work.
inline double rough_speed(int ordinal) {
  if (device_attribute(cudaDevAttrComputeMode, ordinal) == cudaComputeModeProhibited) return 0;
  return static_cast<double>(device_attribute(cudaDevAttrMultiProcessorCount, ordinal)) *
         (std::max)(device_attribute(cudaDevAttrClockRate, ordinal), 1);
}

inline std::vector<device> list_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (classify(status) == failure::no_device) {
    static_cast<void>(cudaGetLastError());
    return {};
  }
  cuda_check(status, "counting the devices");
  std::vector<device> found;
  found.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    found.push_back(describe_device(ordinal));
  }
  return found;
}

inline std::optional<device> choose_device(const std::vector<device>& all) {
  double fastest = 0;
  for (const device& one : all) fastest = (std::max)(fastest, rough_speed(one.ordinal));
  if (fastest == 0) return std::nullopt;
  const auto rank = [&](const device& one) {
    const double speed = rough_speed(one.ordinal);
    return std::tuple(speed >= fastest / 4, !one.watchdog.limit, speed);
  };
  return *std::max_element(all.begin(), all.end(),
                           [&](const device& a, const device& b) { return rank(a) < rank(b); });
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
