#pragma once

#include <interpreter/device_memory.hpp>
#include <interpreter/interpreted_gpu.hpp>
#include <interpreter/random_bits.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

namespace test::interpreter {

struct function;

/// What lasts from one launch to the next.
struct device {
  explicit device(const interpreted_gpu& settings)
      : gpu(settings), memory(word{settings.seed} << 32), random(settings.seed) {}

  /// Advances the virtual clock, and rings the alarm if its time has come.
  void spend(double ns) {
    now_ns += ns;
    if (alarm && now_ns >= alarm_ns) std::exchange(alarm, nullptr)();
  }

  interpreted_gpu gpu;
  device_memory memory;
  random_bits random;
  double now_ns{};
  double alarm_ns{};
  std::function<void()> alarm;
  std::string printed;
  word launches{};
};

using extent = std::array<unsigned, 3>;

struct launch_request {
  const function* kernel{};
  extent grid{};
  extent block{};
  std::size_t dynamic_shared_bytes{};
  bool cooperative{};
  std::size_t resident_blocks{};
  void** arguments{};
};

/// Runs a launch to its end, and returns how many instructions its threads ran.
std::uint64_t run_launch(device& target, const launch_request& request);

}  // namespace test::interpreter
