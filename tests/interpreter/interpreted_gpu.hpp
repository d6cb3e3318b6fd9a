#pragma once

#include <cstddef>
#include <cstdint>

namespace test {

/// The device that the PTX interpreter models.
struct interpreted_gpu {
  unsigned seed = 1;
  unsigned multiprocessors = 2;
  /// The most that are resident. Shared memory and the limit of 2048 threads may allow fewer.
  unsigned blocks_per_multiprocessor = 2;
  int architecture = 90;
  std::size_t shared_per_multiprocessor = std::size_t{100} << 10;
  std::size_t memory_bytes = std::size_t{1} << 30;

  /// Whether blocks start in a shuffled order, rather than in ascending order.
  bool shuffles_blocks = false;
  /// Whether the lanes of a warp that are furthest behind run together, one instruction at a time.
  /// Otherwise every lane is scheduled by itself.
  bool lockstep = false;
  /// The most instructions that a lane runs before the scheduler chooses again.
  unsigned longest_run = 128;
  /// A launch throws once its threads together have run more instructions than this.
  std::uint64_t instruction_limit = 1'000'000'000;

  /// The virtual time in which every thread that is not blocked runs one instruction.
  double ns_per_round = 10;
  /// The virtual time that a launch takes before its first instruction.
  double launch_ns = 1000;
  /// %globaltimer advances in steps of this size.
  std::uint64_t timer_step_ns = 1;
  /// What %globaltimer reads when the virtual clock is at zero.
  std::uint64_t timer_start_ns = 1'700'000'000'000'000'000;
};

}  // namespace test
