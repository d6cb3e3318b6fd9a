#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace chunked::detail::ptx {

/// The threads whose writes some code may notice, and so wait for. Each includes those before it.
enum class awaited : std::uint8_t { nobody, own_block, any_block };

inline awaited awaited_by(const instruction& one) {
  if (one.does == effect::unknown || one.does == effect::fence) return awaited::any_block;
  if (one.does == effect::strong_read) {
    return one.has(".shared") ? awaited::own_block : awaited::any_block;
  }
  return one.does == effect::unsuspendable ? awaited::own_block : awaited::nobody;
}

inline awaited awaited_in(const body& code, const id_list& blocks) {
  awaited most = awaited::nobody;
  for (const id at : blocks) {
    for (const instruction& one : code.blocks[at].code) most = (std::max)(most, awaited_by(one));
  }
  return most;
}

/// What decides when a loop ends.
enum class pacing : std::uint8_t {
  constant_steps,  ///< Only sums with constants, as in the loops that ptxas unrolls.
  own_registers,   ///< Only what the thread computes from its values at the loop's start.
  other,           ///< Perhaps memory, a clock or other threads.
};

/// Follows the conditions of a loop's exits back to all that they are computed from.
class pacing_finder {
 public:
  pacing_finder(const body& code, const loop_nest& nest, const definitions& written)
      : code_(&code), nest_(&nest), written_(&written), seen_in_(code.registers.size(), none) {}

  pacing find(id paced) {
    const loop& own = nest_->all[paced];
    if (own.exits.empty()) return pacing::other;
    id_list work;
    for (const id at : own.exits) {
      if (!runs_once(paced, at)) return pacing::other;
      work.push_back(code_->blocks[at].condition);
    }
    pacing found = pacing::constant_steps;
    while (!work.empty()) {
      const id reg = work.back();
      work.pop_back();
      if (std::exchange(seen_in_[reg], paced) == paced) continue;
      for (const location place : written_->of(reg)) {
        if (!nest_->contains(paced, place.block)) continue;
        if (!runs_once(paced, place.block)) return pacing::other;
        found = (std::max)(found, pacing_of(written_->at(place)));
        add_uses(written_->at(place), work);
      }
    }
    return found;
  }

 private:
  [[nodiscard]] bool runs_once(id paced, id at) const {
    bool is_passed = nest_->loop_of(at) == paced;
    for (const id latch : nest_->all[paced].latches) {
      is_passed = is_passed && nest_->above.dominates(at, latch);
    }
    return is_passed;
  }

  [[nodiscard]] pacing pacing_of(const instruction& one) const {
    const bool reads_constant =
        one.does == effect::constant_read || (one.does == effect::read && one.has(".const"));
    if (reads_constant) return pacing::own_registers;
    if (one.does != effect::compute || one.base() == "activemask" ||
        !find_special(one, special_kind::changing).empty()) {
      return pacing::other;
    }
    const bool adds_constant = is_among(one.base(), "add sub") &&
                               written_->folded(one.single(2)).kind == term_kind::number;
    return adds_constant || is_among(one.base(), "mov cvt setp not") ? pacing::constant_steps
                                                                     : pacing::own_registers;
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  id_list seen_in_;  ///< For each register, the last loop for which it was followed.
};

}  // namespace chunked::detail::ptx
