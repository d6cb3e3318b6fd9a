#include <interpreter/interpreter_error.hpp>
#include <interpreter/threads.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace test::interpreter {
namespace {

/// In lockstep, lanes give way to the rest of their warp after this many accesses that may wait.
constexpr unsigned spins_before_deferring = 1024;
constexpr unsigned steps_while_deferred = 2048;
/// The size and the barrier that cooperative groups expect.
constexpr std::size_t grid_workspace_bytes = 8;

word volume(const extent& size) { return word{size[0]} * size[1] * size[2]; }

std::string describe(const thread& subject) {
  const extent& block_index = subject.its_block->index;
  return "thread " + std::to_string(subject.index) + " of block (" +
         std::to_string(block_index[0]) + ", " + std::to_string(block_index[1]) + ", " +
         std::to_string(block_index[2]) + "), in " + subject.code->name;
}

/// Starts the blocks of a launch as there is room, and chooses at random which thread runs next.
class scheduler {
 public:
  scheduler(device& target, const launch_request& request)
      : target_(target),
        launch_{target, request},
        block_count_(volume(request.grid)),
        resident_(std::min<word>(request.resident_blocks, block_count_)) {
    copy_arguments();
    if (target.gpu.shuffles_blocks) {
      next_block_ = target.random.next() % block_count_;
      do {
        block_stride_ = 1 + target.random.next() % block_count_;
      } while (std::gcd(block_stride_, block_count_) != 1);
    }
    for (std::size_t i = 0; i < resident_.size(); ++i)
      prepare(resident_[i], static_cast<unsigned>(i));
    if (request.cooperative) {
      std::byte* const workspace =
          target.memory.allocate(grid_workspace_bytes, memory_use::variable);
      launch_.grid_workspace = address_of(std::memset(workspace, 0, grid_workspace_bytes));
    }
  }

  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;
  ~scheduler() { target_.memory.release(launch_.grid_workspace, memory_use::variable); }

  std::uint64_t run() {
    target_.spend(target_.gpu.launch_ns);
    for (block& each : resident_) start_next_block(each);
    while (!launch_.runnable.empty()) {
      const auto parallel = static_cast<double>(launch_.runnable.size());
      const unsigned ran = run_one_turn();
      instructions_ += ran;
      if (instructions_ > target_.gpu.instruction_limit) refuse_endless();
      for (block* const each : launch_.finished) start_next_block(*each);
      launch_.finished.clear();
      target_.spend(ran * target_.gpu.ns_per_round / parallel);
    }
    check_all_exited();
    return instructions_;
  }

 private:
  void copy_arguments() {
    const launch_request& request = launch_.request;
    void** argument = request.arguments;
    for (const kernel_parameter& each : request.kernel->kernel_parameters) {
      launch_.parameters.resize(each.offset + each.bytes);
      std::memcpy(&launch_.parameters[each.offset], *argument++, each.bytes);
    }
    launch_.generic_parameters = parameter_window + (++target_.launches % 65536 << 32);
  }

  void prepare(block& room, unsigned number) {
    const launch_request& request = launch_.request;
    room.threads.resize(volume(request.block));
    room.warps.resize((room.threads.size() + warp_size - 1) / warp_size);
    room.shared.resize(request.kernel->static_shared_bytes + request.dynamic_shared_bytes);
    room.multiprocessor = number % target_.gpu.multiprocessors;
    room.first_warp_id =
        number / target_.gpu.multiprocessors * static_cast<unsigned>(room.warps.size());
    for (unsigned i = 0; i < room.threads.size(); ++i) {
      thread& each = room.threads[i];
      each.index = i;
      each.lane = i % warp_size;
      each.its_warp = &room.warps[i / warp_size];
      each.its_block = &room;
      each.launch = &launch_;
    }
  }

  void start_next_block(block& room) {
    if (started_ == block_count_) return;
    ++started_;
    const extent& grid = launch_.request.grid;
    room.index = {static_cast<unsigned>(next_block_ % grid[0]),
                  static_cast<unsigned>(next_block_ / grid[0] % grid[1]),
                  static_cast<unsigned>(next_block_ / grid[0] / grid[1])};
    next_block_ = (next_block_ + block_stride_) % block_count_;
    target_.random.fill(room.shared.data(), room.shared.size());
    room.barriers = {};
    room.live_warps = static_cast<unsigned>(room.warps.size());
    for (thread& each : room.threads) {
      if (each.lane == 0) *each.its_warp = {&each};
      each.its_warp->alive |= lane_bit(each.lane);
      each.carry = target_.random.below(2) != 0;
      each.register_stack.clear();
      each.local.clear();
      each.frames.clear();
      each.copies.clear();
      enter_function(each, *launch_.request.kernel);
      make_runnable(each);
    }
  }

  unsigned run_one_turn() {
    random_bits& random = target_.random;
    current_ = launch_.runnable[random.below(launch_.runnable.size())];
    // Short runs find races, and long ones let a thread get far ahead.
    const auto length =
        static_cast<unsigned>(1 + (random.below(target_.gpu.longest_run) >> 2 * random.below(3)));
    try {
      return target_.gpu.lockstep ? run_warp(*current_->its_warp, length)
                                  : run_lane(*current_, length);
    } catch (const interpreter_error& fault) {
      fail(fault.what() + (" (" + describe_last_instruction(*current_) + ")"));
    }
  }

  static void execute(thread& self) {
    const step now{self, *self.next++};
    if (now.is_enabled()) now.op.run(now);
  }

  static unsigned run_lane(thread& self, unsigned length) {
    unsigned ran = 0;
    for (; ran < length && self.is_runnable; ++ran) execute(self);
    return ran;
  }

  unsigned run_warp(warp& chosen, unsigned length) {
    unsigned ran = 0;
    for (; length != 0; --length) {
      for (lane_mask rest = choose_lanes(chosen); rest != 0; rest &= rest - 1, ++ran) {
        current_ = &chosen.lanes[first_lane(rest)];
        execute(*current_);
      }
    }
    return ran;
  }

  /// The lanes that run the warp's next instruction: those furthest behind, unless they spin.
  static lane_mask choose_lanes(warp& chosen) {
    lane_mask runnable = 0;
    for (lane_mask rest = chosen.alive; rest != 0; rest &= rest - 1) {
      if (chosen.lanes[first_lane(rest)].is_runnable) runnable |= lane_bit(first_lane(rest));
    }
    if ((runnable & ~chosen.deferred) == 0 || ++chosen.deferred_steps > steps_while_deferred) {
      chosen.deferred = 0;
    }
    lane_mask& group = chosen.active;
    group = 0;
    for (lane_mask rest = runnable & ~chosen.deferred; rest != 0; rest &= rest - 1) {
      const unsigned lane = first_lane(rest);
      const int order =
          group == 0 ? 0 : compare_positions(chosen.lanes[lane], chosen.lanes[first_lane(group)]);
      if (order < 0) group = 0;
      if (order <= 0) group |= lane_bit(lane);
    }
    if (group == runnable) {
      chosen.spins = 0;
    } else if (chosen.lanes[first_lane(group)].next->may_wait &&
               ++chosen.spins == spins_before_deferring) {
      chosen.deferred |= group;
      chosen.spins = 0;
      chosen.deferred_steps = 0;
    }
    return group;
  }

  static std::string describe_last_instruction(const thread& subject) {
    const bool at_start = subject.next == subject.code->code.data();
    const instruction* const last = at_start ? subject.next : subject.next - 1;
    return describe(subject) + ", line " + std::to_string(last->line);
  }

  [[noreturn]] void refuse_endless() const {
    fail("the launch has passed its limit of " + std::to_string(target_.gpu.instruction_limit) +
         " instructions (" + describe_last_instruction(*current_) + ")");
  }

  /// Names one thread for each instruction at which any waits.
  void check_all_exited() const {
    std::vector<const instruction*> seen;
    std::string waiting;
    for (const block& room : resident_) {
      for (const thread& each : room.threads) {
        if ((each.its_warp->alive & lane_bit(each.lane)) == 0) continue;
        if (std::find(seen.begin(), seen.end(), each.next) != seen.end()) continue;
        seen.push_back(each.next);
        waiting += "\n  " + describe_last_instruction(each);
      }
    }
    if (!seen.empty()) fail("deadlock: every thread is blocked, among them" + waiting);
  }

  device& target_;
  running_launch launch_;
  word block_count_;
  std::vector<block> resident_;
  word started_{};
  word next_block_{};
  word block_stride_ = 1;
  std::uint64_t instructions_{};
  thread* current_{};
};

}  // namespace

int compare_positions(const thread& a, const thread& b) {
  const auto position = [](const thread& of, std::size_t depth) {
    return depth < of.frames.size() ? of.frames[depth].call : of.next;
  };
  const std::size_t common = std::min(a.frames.size(), b.frames.size());
  for (std::size_t depth = 0; depth <= common; ++depth) {
    const word at_a = address_of(position(a, depth));
    const word at_b = address_of(position(b, depth));
    if (at_a != at_b) return at_a < at_b ? -1 : 1;
  }
  return static_cast<int>(a.frames.size()) - static_cast<int>(b.frames.size());
}

std::uint64_t run_launch(device& target, const launch_request& request) {
  return scheduler(target, request).run();
}

}  // namespace test::interpreter
