#pragma once

#include <interpreter/device.hpp>
#include <interpreter/program.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// The state of a running launch, and what instructions do with it.
namespace test::interpreter {

using lane_mask = std::uint32_t;

constexpr unsigned warp_size = 32;
constexpr unsigned barrier_count = 16;

constexpr lane_mask lane_bit(unsigned lane) { return lane_mask{1} << lane; }
inline unsigned first_lane(lane_mask lanes) { return static_cast<unsigned>(__builtin_ctz(lanes)); }

struct block;
struct running_launch;
struct warp;

/// What a call has to restore when it returns.
struct frame {
  const function* caller;
  const instruction* call;
  std::size_t first_register;
  std::size_t local_end;
};

/// A cp.async that has not arrived.
struct pending_copy {
  std::byte* to;
  std::array<std::byte, 16> data;
  std::size_t bytes;
  word group;
};

struct thread {
  const instruction* next{};
  word* registers{};  ///< Of the innermost call.
  const function* code{};
  bool is_runnable{};
  bool carry{};
  unsigned index{};  ///< In its block.
  unsigned lane{};
  std::size_t place{};  ///< In the launch's list, while it is runnable.
  lane_mask awaited{};  ///< The mask of the warp operation that it waits at.
  warp* its_warp{};
  block* its_block{};
  running_launch* launch{};

  std::vector<word> register_stack;
  std::vector<std::byte> local;
  std::vector<frame> frames;
  std::vector<pending_copy> copies;
  word committed_groups{};
};

struct warp {
  thread* lanes{};
  lane_mask alive{};
  lane_mask waiting{};  ///< At a warp operation.
  /// The lanes that wait for the others, so that the warp can arrive at a barrier.
  std::array<lane_mask, barrier_count> gathering{};

  // In lockstep, `active` run the current instruction, and lanes that seem to spin are deferred.
  lane_mask active{};
  lane_mask deferred{};
  unsigned spins{};
  unsigned deferred_steps{};
};

/// The current phase of a barrier.
struct barrier {
  unsigned warps{};             ///< That have arrived.
  unsigned expected_threads{};  ///< 0 for the whole block.
  std::uint8_t reduction{};
  std::vector<thread*> waiting;
};

struct block {
  extent index{};
  unsigned multiprocessor{};
  unsigned first_warp_id{};
  unsigned live_warps{};
  std::vector<thread> threads;
  std::vector<warp> warps;
  std::array<barrier, barrier_count> barriers;
  std::vector<std::byte> shared;
};

struct running_launch {
  device& target;
  launch_request request;
  std::vector<std::byte> parameters{};
  /// Where generic addresses find the parameters. It differs between launches.
  word generic_parameters{};
  word grid_workspace{};
  std::vector<thread*> runnable{};
  std::vector<block*> finished{};
};

/// One thread's execution of one instruction.
struct step {
  thread& self;
  const instruction& op;

  word& operator[](std::size_t operand) const { return self.registers[op.slots[operand]]; }
  /// An operand of the instruction's type, widened to 64 bits.
  [[nodiscard]] word typed(std::size_t operand) const { return extend((*this)[operand], op.type); }
  [[nodiscard]] std::uint32_t u32(std::size_t operand) const {
    return static_cast<std::uint32_t>((*this)[operand]);
  }
  /// The predicate operand that may be negated.
  [[nodiscard]] bool condition(std::size_t operand) const {
    return (((*this)[operand] & 1) != 0) != op.operand_is_negated;
  }
  [[nodiscard]] bool is_enabled() const {
    return ((self.registers[op.guard] & 1) != 0) != op.guard_is_negated;
  }
};

/// The instruction that a blocked thread waits at.
inline step waiting_step(thread& blocked) { return {blocked, blocked.next[-1]}; }

inline void make_runnable(thread& woken) {
  std::vector<thread*>& runnable = woken.launch->runnable;
  woken.is_runnable = true;
  woken.place = runnable.size();
  runnable.push_back(&woken);
}

inline void make_blocked(thread& blocked) {
  std::vector<thread*>& runnable = blocked.launch->runnable;
  blocked.is_runnable = false;
  runnable[blocked.place] = runnable.back();
  runnable[blocked.place]->place = blocked.place;
  runnable.pop_back();
}

/// Gives a thread a new frame, full of garbage, and makes it go on at the function's start.
void enter_function(thread& self, const function& entered);

/// Where an access lands. Throws if it is out of bounds or misaligned.
std::byte* locate(thread& self, state_space space, word address, std::size_t bytes, bool writes);
/// The same for a parameter as a whole, whose size need not be its alignment.
std::byte* locate_parameter(thread& self, word address, std::size_t bytes);

/// Runs a function that the driver provides, such as vprintf.
word call_system(thread& self, const std::string& name, const std::vector<word>& arguments);

// These let go on those who waited only for a lane that has exited.
void recheck_barriers(block& owner, warp& left);
void recheck_warp_operations(warp& left);

/// Negative if `a` is behind `b` in the code, and 0 if both have come to one instruction by the
/// same calls.
int compare_positions(const thread& a, const thread& b);

}  // namespace test::interpreter
