// The barriers of a block. A warp arrives once all its lanes that have not exited are there.
#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

namespace test::interpreter {
namespace {

// The operands are brought into one form. `mode` is the reduction, and `variant` is 1 for
// bar.arrive.
constexpr std::size_t result_operand = 0;
constexpr std::size_t number_operand = 1;
constexpr std::size_t threads_operand = 2;  ///< Only if `count` is 1.
constexpr std::size_t vote_operand = 3;

enum class reduction : std::uint8_t { none, count, all, any };

bool is_complete(const block& owner, const barrier& phase) {
  if (phase.warps == 0) return false;
  if (phase.expected_threads == 0) return phase.warps >= owner.live_warps;
  if (phase.warps * warp_size >= phase.expected_threads) return true;
  const std::size_t exited = owner.warps.size() - owner.live_warps;
  return phase.warps >= owner.live_warps &&
         (phase.warps + exited) * warp_size >= phase.expected_threads;
}

void release_if_complete(const block& owner, barrier& phase) {
  if (!is_complete(owner, phase)) return;
  word votes = 0;
  for (thread* const each : phase.waiting)
    votes += as_word(waiting_step(*each).condition(vote_operand));
  const auto kind = static_cast<reduction>(phase.reduction);
  if (kind == reduction::all) votes = as_word(votes == phase.waiting.size());
  if (kind == reduction::any) votes = as_word(votes != 0);
  for (thread* const each : phase.waiting) {
    waiting_step(*each)[result_operand] = votes;
    make_runnable(*each);
  }
  phase.waiting.clear();
  phase.warps = 0;
}

void arrive_if_gathered(block& owner, warp& gathered, unsigned number) {
  if (gathered.alive == 0 || gathered.gathering[number] != gathered.alive) return;
  gathered.gathering[number] = 0;
  barrier& phase = owner.barriers[number];
  for (lane_mask rest = gathered.alive; rest != 0; rest &= rest - 1) {
    const step lane = waiting_step(gathered.lanes[first_lane(rest)]);
    unsigned expected = lane.op.count != 0 ? lane.u32(threads_operand) : 0;
    if (expected % warp_size != 0) fail("a barrier's count of threads is no multiple of 32");
    if (phase.warps == 0 && rest == gathered.alive) {
      phase.reduction = lane.op.mode;
      phase.expected_threads = expected;
    }
    if (phase.reduction != lane.op.mode)
      fail("one phase of a barrier mixes bar.red with another kind");
    const auto whole_block = static_cast<unsigned>(owner.warps.size()) * warp_size;
    if ((expected == 0 ? whole_block : expected) !=
        (phase.expected_threads == 0 ? whole_block : phase.expected_threads)) {
      fail("one phase of a barrier has two counts of threads");
    }
    if (lane.op.variant != 0) {
      make_runnable(lane.self);
    } else {
      phase.waiting.push_back(&lane.self);
    }
  }
  ++phase.warps;
  release_if_complete(owner, phase);
}

void meet_at_barrier(step now) {
  const unsigned number = now.u32(number_operand);
  if (number >= barrier_count) fail("a block has no barrier " + std::to_string(number));
  make_blocked(now.self);
  now.self.its_warp->gathering[number] |= lane_bit(now.self.lane);
  arrive_if_gathered(*now.self.its_block, *now.self.its_warp, number);
}

}  // namespace

void recheck_barriers(block& owner, warp& left) {
  for (unsigned number = 0; number < barrier_count; ++number) {
    arrive_if_gathered(owner, left, number);
    release_if_complete(owner, owner.barriers[number]);
  }
}

handler decode_barrier(statement& source, instruction& decoded) {
  if ((source.opcode != "bar" && source.opcode != "barrier") || source.operands.empty())
    return nullptr;
  if (!source.modifiers.empty() && source.modifiers[0] == "warp") return nullptr;
  source.take("cta");
  source.take("aligned");
  std::vector<operand>& operands = source.operands;
  if (source.take("red")) {
    decoded.mode =
        static_cast<std::uint8_t>(1 + source.take_one_of({"popc", "and", "or"}).value_or(0));
  } else {
    decoded.variant = source.take_one_of({"sync", "arrive"}).value_or(0);
    operands.insert(operands.begin(), {{sink_slot}});
    operands.push_back({{true_slot}});
  }
  decoded.count = operands.size() > vote_operand ? 1 : 0;
  if (decoded.count == 0) operands.insert(operands.end() - 1, {{true_slot}});
  return meet_at_barrier;
}

}  // namespace test::interpreter
