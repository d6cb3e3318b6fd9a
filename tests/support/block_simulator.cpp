// The hardware's operations, as the block simulator does them.

#include <support/block_scheduler.hpp>
#include <support/block_simulator.hpp>

#include <algorithm>
#include <bitset>
#include <cstring>
#include <utility>

dim3 threadIdx;
dim3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace {

using scope = test::block_scheduler::scope;

test::block_scheduler& scheduler() { return *test::block_scheduler::running; }

/// Applies `change` after a memory latency, and returns the old value.
template <class T, class Change>
T update(T& target, const Change& change) {
  scheduler().access_memory();
  return std::exchange(target, change(target));
}

}  // namespace

namespace test {

void block_simulator::launch(const launch_size& size, const std::function<void()>& kernel) {
  block_scheduler(gpu_, size, random_, now_ns_, kernel).run(alarm_);
}

void spend(std::uint64_t nanoseconds) { scheduler().spend(nanoseconds); }
void grid_sync() { scheduler().meet(scope::grid, false); }
void* static_shared_memory() { return scheduler().static_shared(); }
void* dynamic_shared_memory() { return scheduler().dynamic_shared(); }

}  // namespace test

unsigned atomicAdd(unsigned* target, unsigned value) {
  return update(*target, [=](unsigned old) { return old + value; });
}

// NOLINTBEGIN(bugprone-reserved-identifier)
void __syncthreads() { chunked::detail::gpu::barrier(); }

unsigned __shfl_xor_sync(unsigned /*mask*/, unsigned value, int lane_mask) {
  return scheduler().exchange(value, static_cast<unsigned>(lane_mask));
}
// NOLINTEND(bugprone-reserved-identifier)

namespace chunked::detail::gpu {

dim3 thread_index() { return threadIdx; }
dim3 block_index() { return blockIdx; }
dim3 block_size() { return blockDim; }
dim3 grid_size() { return gridDim; }
word clock() { return scheduler().clock(); }
unsigned cycles() { return static_cast<unsigned>(scheduler().clock() * 2); }
void pause(unsigned nanoseconds) { scheduler().spend(nanoseconds); }
bool vote_any(bool vote) { return scheduler().meet(scope::block, vote).any; }
void barrier_in_step() { barrier(); }
bool vote_in_step(bool vote) { return vote_any(vote); }
unsigned count_threads() { return scheduler().meet(scope::block, false).threads; }
void barrier() { vote_any(false); }
bool warp_vote_any(bool vote) { return scheduler().meet(scope::warp, vote).any; }
void read_shared(unsigned address, unsigned char& value) {
  std::memcpy(&value, scheduler().shared_at(address, sizeof value), sizeof value);
}
void read_shared(unsigned address, uint4& value) {
  std::memcpy(&value, scheduler().shared_at(address, sizeof value), sizeof value);
}
void write_shared(unsigned address, unsigned char value) {
  std::memcpy(scheduler().shared_at(address, sizeof value), &value, sizeof value);
}
void write_shared(unsigned address, uint4 value) {
  std::memcpy(scheduler().shared_at(address, sizeof value), &value, sizeof value);
}
bool is_global(const void* address) { return scheduler().is_global(address); }
void trap() { scheduler().fail("a trap"); }
void exit_thread() { scheduler().exit_thread(); }

word load(const word& source) {
  // The value is stale by the time that it arrives.
  scheduler().catch_up();
  const word value = source;
  scheduler().access_memory();
  return value;
}
void store(word& target, word value) {
  update(target, [=](word) { return value; });
}
word compare_and_swap(word& target, word expected, word value) {
  return update(target, [=](word old) { return old == expected ? value : old; });
}
word atomic_add(word& target, word value) {
  return update(target, [=](word old) { return old + value; });
}
void atomic_or(word& target, word value) {
  update(target, [=](word old) { return old | value; });
}
void atomic_max(word& target, word value) {
  update(target, [=](word old) { return std::max(old, value); });
}
void atomic_xor(word& target, word value) {
  update(target, [=](word old) { return old ^ value; });
}
// Each of the accesses above is complete when it returns.
void fence() {}

unsigned count_ones(word bits) { return static_cast<unsigned>(std::bitset<64>(bits).count()); }
unsigned bit_width(word bits) {
  return bits == 0 ? 0 : 64U - static_cast<unsigned>(__builtin_clzll(bits));
}

}  // namespace chunked::detail::gpu
