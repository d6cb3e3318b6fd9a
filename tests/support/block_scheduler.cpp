#include <support/block_scheduler.hpp>

#include <chunked/detail/entry/shapes.hpp>

#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

namespace test {
namespace {

using chunked::detail::volume;
using chunked::detail::warp_lanes;

dim3 index_in(dim3 size, std::uint64_t number) {
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

}  // namespace

block_scheduler::block_scheduler(const simulated_gpu& gpu, const launch_size& size,
                                 std::mt19937& random, std::uint64_t& now,
                                 const std::function<void()>& kernel)
    : gpu_(&gpu),
      static_bytes_(size.static_bytes),
      shared_bytes_(size.static_bytes + size.dynamic_bytes),
      block_threads_(static_cast<unsigned>(volume(size.block))),
      block_warps_((block_threads_ + warp_lanes - 1) / warp_lanes),
      random_(&random),
      now_(&now),
      kernel_(&kernel),
      unstarted_(volume(size.grid)),
      places_(std::size_t{gpu.resident} * simulated_gpu::crowding),
      free_warps_(std::size_t{gpu.resident} * block_warps_) {
  running = this;
  gridDim = size.grid;
  blockDim = size.block;
  // Unlike the other barriers, this one also waits for threads that have exited.
  grid_.members = unstarted_.size() * block_threads_;
  std::iota(unstarted_.rbegin(), unstarted_.rend(), std::uint64_t{0});
  if (gpu.order == start_order::descending) std::reverse(unstarted_.begin(), unstarted_.end());
  if (gpu.order == start_order::shuffled)
    std::shuffle(unstarted_.begin(), unstarted_.end(), random);
}

void block_scheduler::run(host_alarm& alarm) {
  start_blocks();
  while (!events_.empty() && problem_.empty()) {
    const event next = events_.top();
    events_.pop();
    *now_ = next.time;
    if (*now_ >= alarm.time_ns) alarm.action();
    resume(*next.thread);
  }
  if (!problem_.empty()) throw std::logic_error(problem_);
  for (const resident_block& block : places_) {
    if (block.whole.members != 0) throw std::logic_error("threads hang at a barrier");
  }
}

std::uint64_t block_scheduler::clock() const {
  return (*now_ + current_->ahead) / gpu_->tick_ns * gpu_->tick_ns;
}

void block_scheduler::catch_up() {
  if (current_->ahead != 0) sleep(0);
}

void block_scheduler::access_memory() { sleep(latency()); }

block_scheduler::tally block_scheduler::meet(scope group, bool vote) {
  catch_up();
  resident_block& block = *current_->block;
  barrier* place = &grid_;
  if (group == scope::block) place = &block.whole;
  if (group == scope::warp) place = &block.warps[current_->number / warp_lanes];
  place->any = place->any || vote;
  place->waiting.push_back(current_);
  release_if_complete(*place);
  yield();
  return current_->outcome;
}

unsigned block_scheduler::exchange(unsigned value, unsigned lane_mask) {
  current_->offered = value;
  meet(scope::warp, false);
  const unsigned received = current_->block->threads.at(current_->number ^ lane_mask).offered;
  meet(scope::warp, false);
  return received;
}

std::byte* block_scheduler::shared_at(unsigned address, std::size_t bytes) {
  const std::size_t offset = address - gpu_->shared_start;
  if (offset + bytes > shared_bytes_ || address % bytes != 0) fail("a wrong shared address");
  return static_shared() + offset;
}

bool block_scheduler::is_global(const void* address) const {
  const auto lies_in = [=](const auto& memory) {
    const std::less<> before;
    return !before(address, memory.data()) && before(address, memory.data() + memory.size());
  };
  return !lies_in(*current_->stack) && !lies_in(current_->block->shared);
}

void block_scheduler::exit_thread() {
  catch_up();
  // As on a GPU, nothing is unwound.
  current_->exited = true;
  yield();
  std::abort();
}

void block_scheduler::fail(const char* problem) {
  problem_ = problem;
  exit_thread();
}

// Threads switch by jumps. swapcontext() makes a system call, which would take half of the time.
// NOLINTBEGIN(modernize-avoid-setjmp-longjmp)

void block_scheduler::thread_main() {
  _setjmp(running->current_->beginning);
  (*running->kernel_)();
  running->exit_thread();
}

void block_scheduler::enter(fibre& thread) {
  if (std::exchange(thread.has_run, true)) _longjmp(thread.paused_at, 1);
  if (std::exchange(thread.has_stack_frame, true)) _longjmp(thread.beginning, 1);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = thread.stack->data();
  context.uc_stack.ss_size = thread.stack->size();
  makecontext(&context, thread_main, 0);
  setcontext(&context);
  std::abort();
}

void block_scheduler::yield() {
  if (_setjmp(current_->paused_at) == 0) _longjmp(main_, 1);
}

void block_scheduler::resume(fibre& thread) {
  current_ = &thread;
  threadIdx = index_in(blockDim, thread.number);
  blockIdx = thread.block->index;
  if (_setjmp(main_) == 0) enter(thread);
  if (thread.exited) retire(thread);
}

// NOLINTEND(modernize-avoid-setjmp-longjmp)

void block_scheduler::wake(fibre& thread, std::uint64_t delay) {
  events_.push({*now_ + delay, ++serial_, &thread});
}

void block_scheduler::sleep(std::uint64_t nanoseconds) {
  wake(*current_, std::exchange(current_->ahead, 0) + nanoseconds);
  yield();
}

void block_scheduler::release_if_complete(barrier& group) {
  if (group.waiting.size() != group.members) return;
  const tally outcome{static_cast<unsigned>(group.members), std::exchange(group.any, false)};
  for (fibre* const waiting : group.waiting) {
    waiting->outcome = outcome;
    wake(*waiting, latency() / 4);
  }
  group.waiting.clear();
}

void block_scheduler::start_blocks() {
  for (resident_block& place : places_) {
    if (unstarted_.empty() || free_warps_ < block_warps_) return;
    if (place.whole.members == 0) start(place);
  }
}

void block_scheduler::start(resident_block& block) {
  block.index = index_in(gridDim, unstarted_.back());
  unstarted_.pop_back();
  free_warps_ -= block_warps_;
  block.whole.members = block_threads_;
  block.warps.resize(block_warps_);
  block.threads.resize(block_threads_);
  block.shared.assign(shared_bytes_, static_cast<std::byte>((*random_)()));
  unsigned number = 0;
  for (fibre& thread : block.threads) {
    ++block.warps[number / warp_lanes].members;
    thread.block = &block;
    thread.number = number++;
    thread.exited = false;
    thread.has_run = false;
    wake(thread, latency());
  }
}

void block_scheduler::retire(fibre& thread) {
  resident_block& block = *thread.block;
  barrier& warp = block.warps[thread.number / warp_lanes];
  for (barrier* const group : {&warp, &block.whole}) {
    --group->members;
    release_if_complete(*group);
  }
  if (warp.members != 0) return;
  ++free_warps_;
  start_blocks();
}

}  // namespace test
