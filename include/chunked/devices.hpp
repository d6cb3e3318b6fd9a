#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/duration.hpp>

#include <optional>
#include <string>
#include <vector>

namespace chunked {

/// The system's limit on the time of one launch.
struct watchdog {
  /// How long a launch may run before the system kills it. Empty if there is no limit.
  std::optional<duration> limit{};
  /// The system tells only that there is a limit, and this is the lowest that it comes with.
  bool assumed{};
};

/// `native` is Linux's own driver. Under WSL, a GPU goes through Windows and is `wddm`.
enum class driver_model { native, wddm, tcc };

/// A GPU, as far as it matters for long work.
struct device {
  int ordinal{};     ///< For cudaSetDevice().
  std::string name;  ///< As CUDA gives it.
  chunked::driver_model driver_model{};
  bool preemption{};  ///< Whether the GPU can suspend a kernel to run other work.
  chunked::watchdog watchdog;
};

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

/// Lists the GPUs that CUDA can see. It creates no context.
/// @returns None if there is no driver.
/// @throws error `cuda` if a device cannot be examined.
[[nodiscard]] std::vector<device> devices();

/// Chooses the fastest GPU without a watchdog, unless that has under a quarter of the speed of the
/// fastest of all. It is not made current.
/// @returns Nothing if no GPU takes work.
/// @throws error `cuda` if a device cannot be examined.
[[nodiscard]] std::optional<device> best_device();

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked
