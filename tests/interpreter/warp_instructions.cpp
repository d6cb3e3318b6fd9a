// Operations across a warp. Lanes meet if they have the same operation and mask, at any
// instruction.
#include <interpreter/statement.hpp>
#include <interpreter/threads.hpp>

namespace test::interpreter {
namespace {

/// An instruction's `mode`. Its `variant` is the modifier, such as .bfly, and its `count` says
/// which operand is the mask. All but `sync` have two results, and then their value.
enum class warp_operation : std::uint8_t { sync, shuffle, vote, match, reduce };

constexpr std::size_t value_operand = 2;

/// What the lanes that have met brought with them.
struct meeting {
  lane_mask lanes{};
  std::array<word, warp_size> values{};

  [[nodiscard]] lane_mask lanes_with(word value) const {
    lane_mask found = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane)
      found |= values[lane] == value ? lane_bit(lane) : 0;
    return found & lanes;
  }
};

void finish_shuffle(step now, const meeting& met) {
  const auto lane = static_cast<int>(now.self.lane);
  const auto distance = static_cast<int>(now.u32(3) % warp_size);
  const auto segment = static_cast<int>((now.u32(4) >> 8) % warp_size);
  const int bound = (lane & segment) | (static_cast<int>(now.u32(4) % warp_size) & ~segment);
  const int sources[] = {lane - distance, lane + distance, lane ^ distance,
                         (lane & segment) | (distance & ~segment)};
  const int wanted = sources[now.op.variant];
  const bool in_range = now.op.variant == 0 ? wanted >= bound : wanted <= bound;
  const auto source = static_cast<unsigned>(in_range ? wanted : lane);
  now[0] = (met.lanes & lane_bit(source)) != 0 ? met.values[source]
                                               : now.self.launch->target.random.next();
  now[1] = as_word(in_range);
}

word vote_result(step now, const meeting& met) {
  const lane_mask ayes = met.lanes_with(1);
  const word results[] = {as_word(ayes == met.lanes), as_word(ayes != 0),
                          as_word(ayes == 0 || ayes == met.lanes), ayes};
  return results[now.op.variant];
}

void finish_match(step now, const meeting& met) {
  const lane_mask same = met.lanes_with(met.values[now.self.lane]);
  now[0] = now.op.variant == 0 || same == met.lanes ? same : 0;
  now[1] = as_word(same == met.lanes);
}

word reduction_result(step now, const meeting& met) {
  word total = met.values[first_lane(met.lanes)];
  for (lane_mask rest = met.lanes & (met.lanes - 1); rest != 0; rest &= rest - 1) {
    const word value = met.values[first_lane(rest)];
    const bool is_lower = is_less(value, total, now.op.type);
    const word results[] = {total + value,
                            is_lower ? value : total,
                            is_lower ? total : value,
                            total & value,
                            total | value,
                            total ^ value};
    total = results[now.op.variant];
  }
  return total;
}

void finish_lane(step now, const meeting& met) {
  const auto operation = static_cast<warp_operation>(now.op.mode);
  if (operation == warp_operation::shuffle) finish_shuffle(now, met);
  if (operation == warp_operation::vote) now[0] = vote_result(now, met);
  if (operation == warp_operation::match) finish_match(now, met);
  if (operation == warp_operation::reduce) now[0] = reduction_result(now, met);
  make_runnable(now.self);
}

void finish_if_met(thread& waiter) {
  warp& owner = *waiter.its_warp;
  const lane_mask lanes = waiter.awaited & owner.alive;
  if ((lanes & ~owner.waiting) != 0) return;
  const instruction& op = waiting_step(waiter).op;
  const bool is_vote = static_cast<warp_operation>(op.mode) == warp_operation::vote;
  meeting met{lanes};
  for (lane_mask rest = lanes; rest != 0; rest &= rest - 1) {
    const step other = waiting_step(owner.lanes[first_lane(rest)]);
    if (other.self.awaited != waiter.awaited || other.op.mode != op.mode ||
        other.op.variant != op.variant || other.op.type.bits != op.type.bits) {
      return;
    }
    met.values[other.self.lane] =
        is_vote ? as_word(other.condition(value_operand)) : other.typed(value_operand);
  }
  owner.waiting &= ~lanes;
  for (lane_mask rest = lanes; rest != 0; rest &= rest - 1) {
    finish_lane(waiting_step(owner.lanes[first_lane(rest)]), met);
  }
}

void meet_in_warp(step now) {
  thread& self = now.self;
  self.awaited = now.u32(now.op.count);
  if ((self.awaited & lane_bit(self.lane)) == 0) {
    fail("the mask " + to_hex(self.awaited) + " of a warp operation lacks its own lane");
  }
  make_blocked(self);
  self.its_warp->waiting |= lane_bit(self.lane);
  finish_if_met(self);
}

/// In lockstep, those of the active lanes whose guard holds.
lane_mask enabled_lanes(step now) {
  const warp& owner = *now.self.its_warp;
  lane_mask lanes = 0;
  for (lane_mask rest = owner.active; rest != 0; rest &= rest - 1) {
    if (step{owner.lanes[first_lane(rest)], now.op}.is_enabled())
      lanes |= lane_bit(first_lane(rest));
  }
  return lanes;
}

/// Without lockstep, some of the lanes that happen to be at this instruction run it along with this
/// one. All get the same mask, so they can go on to use it.
void read_active_mask(step now) {
  thread& self = now.self;
  device& target = self.launch->target;
  if (target.gpu.lockstep) {
    now[0] = enabled_lanes(now);
    return;
  }
  const warp& owner = *self.its_warp;
  --self.next;
  lane_mask lanes = lane_bit(self.lane);
  for (auto rest = static_cast<lane_mask>(owner.alive & target.random.next()); rest != 0;
       rest &= rest - 1) {
    thread& other = owner.lanes[first_lane(rest)];
    if (other.is_runnable && compare_positions(self, other) == 0 &&
        step{other, now.op}.is_enabled()) {
      lanes |= lane_bit(other.lane);
    }
  }
  for (lane_mask rest = lanes; rest != 0; rest &= rest - 1) {
    thread& each = owner.lanes[first_lane(rest)];
    step{each, *each.next++}[0] = lanes;
  }
}

}  // namespace

void recheck_warp_operations(warp& left) {
  for (lane_mask rest = left.waiting; rest != 0; rest &= (rest - 1) & left.waiting) {
    finish_if_met(left.lanes[first_lane(rest)]);
  }
}

handler decode_warp(statement& source, instruction& decoded) {
  if (source.opcode == "activemask") return read_active_mask;
  if (source.matches("bar.warp.sync")) return meet_in_warp;
  warp_operation operation{};
  std::optional<std::uint8_t> variant;
  if (source.matches("shfl.sync")) {
    operation = warp_operation::shuffle;
    variant = source.take_one_of({"up", "down", "bfly", "idx"});
  } else if (source.matches("vote.sync")) {
    operation = warp_operation::vote;
    variant = source.take_one_of({"all", "any", "uni", "ballot"});
  } else if (source.matches("match.sync")) {
    operation = warp_operation::match;
    variant = source.take_one_of({"any", "all"});
  } else if (source.matches("redux.sync") && !decoded.type.is_float()) {
    operation = warp_operation::reduce;
    variant = source.take_one_of({"add", "min", "max", "and", "or", "xor"});
  }
  if (!variant) return nullptr;
  source.add_missing_second_result();
  decoded.mode = static_cast<std::uint8_t>(operation);
  decoded.variant = *variant;
  decoded.count = operation == warp_operation::shuffle ? 5 : 3;
  return meet_in_warp;
}

}  // namespace test::interpreter
