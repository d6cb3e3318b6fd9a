#pragma once

#include <support/launch_size.hpp>

#include <chunked/detail/device/primitives.cuh>

#include <cstdint>
#include <functional>
#include <random>

// What a kernel uses besides the library. They describe the simulated thread that is running.
extern dim3 threadIdx;
extern dim3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
unsigned atomicAdd(unsigned* target, unsigned value);
void __syncthreads();
unsigned __shfl_xor_sync(unsigned mask, unsigned value, int lane_mask);
#define __launch_bounds__(threads)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace test {

enum class start_order { ascending, descending, shuffled };

struct simulated_gpu {
  /// As on a GPU, warps that exit make room for more blocks: up to this many times `resident`.
  static constexpr unsigned crowding = 2;

  std::uint32_t seed{};
  start_order order{};
  unsigned resident = 6;
  std::uint64_t tick_ns = 32;
  unsigned ring_log2 = 12;
  unsigned shared_start = 1024;
  /// If not 0, the host interrupts the job at random, at most this long after the last time.
  std::uint64_t interrupt_ns{};
  const char* compiler = "simulator";
  std::size_t memory_bytes = std::size_t{1} << 36;
  /// What the device says of the blocks on a multiprocessor. Under `crowding`, it says too few.
  unsigned declared_crowding = crowding;
};

/// What the host does while a launch runs. The action may set the next time.
struct host_alarm {
  std::uint64_t time_ns = UINT64_MAX;
  std::function<void()> action;
};

/// Runs device code on the host, with the library's primitives defined on a virtual clock.
///
/// Each thread is a fibre. Every access to shared state takes a seeded random time, in which other
/// threads run, so races show and can be replayed. Shared memory starts as garbage.
class block_simulator {
 public:
  explicit block_simulator(const simulated_gpu& gpu) : gpu_(gpu), random_(gpu.seed) {}

  /// Runs `kernel` in every thread, and returns when all have ended. Throws std::logic_error if
  /// they hang at a barrier, trap, or have the library stray from their shared memory.
  void launch(const launch_size& size, const std::function<void()>& kernel);

  [[nodiscard]] std::uint64_t now_ns() const { return now_ns_; }
  void idle(std::uint64_t nanoseconds) { now_ns_ += nanoseconds; }
  [[nodiscard]] host_alarm& alarm() { return alarm_; }

 private:
  simulated_gpu gpu_;
  std::mt19937 random_;
  std::uint64_t now_ns_ = 1'000'000;
  host_alarm alarm_;
};

/// Keeps the calling simulated thread busy.
void spend(std::uint64_t nanoseconds);

void grid_sync();

void* static_shared_memory();
void* dynamic_shared_memory();

template <class T>
T& static_shared() {
  return *static_cast<T*>(static_shared_memory());
}

}  // namespace test
