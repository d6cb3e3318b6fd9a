#pragma once

#include <chunked/detail/executors/cuda_check.hpp>
#include <chunked/detail/executors/current_device.hpp>
#include <chunked/detail/executors/device_watchdog.hpp>
#include <chunked/detail/module_local.hpp>
#include <chunked/detail/platform/watchdog_limit.hpp>
#include <chunked/watchdog.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace chunked {

/// `native` is Linux's own driver. Under WSL, a GPU goes through Windows and is `wddm`.
enum class driver_model { native, wddm, tcc };

struct device {
  int ordinal{};  ///< For cudaSetDevice().
  std::string name;
  chunked::driver_model driver_model{};
  bool preemption{};  ///< Whether the GPU can suspend a kernel to run other work.
  chunked::watchdog watchdog;
};

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace detail {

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

}  // namespace detail

/// The GPUs that CUDA can see, and none if there is no driver. It creates no context.
[[nodiscard]] inline std::vector<device> devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (detail::classify(status) == failure::no_device) {
    static_cast<void>(cudaGetLastError());
    return {};
  }
  detail::cuda_check(status, "counting the devices");
  std::vector<device> found;
  found.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    found.push_back(detail::describe_device(ordinal));
  }
  return found;
}

/// The fastest GPU without a watchdog, unless it has under a quarter of the speed of the fastest of
/// all. It is not made current.
[[nodiscard]] inline std::optional<device> best_device() {
  const std::vector<device> all = devices();
  double fastest = 0;
  for (const device& one : all) fastest = (std::max)(fastest, detail::rough_speed(one.ordinal));
  if (fastest == 0) return std::nullopt;
  const auto rank = [&](const device& one) {
    const double speed = detail::rough_speed(one.ordinal);
    return std::tuple(speed >= fastest / 4, !one.watchdog.limit, speed);
  };
  return *std::max_element(all.begin(), all.end(),
                           [&](const device& a, const device& b) { return rank(a) < rank(b); });
}

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked
