#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

inline bool is_full_mask(const term& mask) {
  return mask.kind == term_kind::number && static_cast<std::uint32_t>(mask.value) == ~0U;
}

/// Finds where a kernel may count on the lanes of a warp running in step although nothing makes
/// them. Old code does so when it sums within a warp through volatile memory with no __syncwarp,
/// and so does code that reads `activemask`. On the way to such a place:
///
/// - A warp is suspended only when all its live lanes are at one poll. The exception is for lanes
///   that have spent long in a wait, which waits.hpp describes.
/// - Threads pass all branches and joins around their point, as they leave and as they resume.
/// - No load of a poll or guard is volatile, since that can make ptxas add a YIELD, after which
///   lanes do not wait for each other.
class lockstep {
 public:
  lockstep(const body& code, const loop_nest& nest, const definitions& written,
           const std::vector<loop_facts>& facts, bool has_shared_memory)
      : code_(&code),
        nest_(&nest),
        written_(&written),
        facts_(&facts),
        has_shared_memory_(has_shared_memory),
        leads_there_(code.blocks.size(), 0) {
    survey();
    find_fenced_blocks();
    id_list work;
    id_list is_open(code.blocks.size(), 0);
    for (const id at : nest.graph.order()) {
      const outcome first = scan(at);
      if (first == outcome::relies) work.push_back(at);
      is_open[at] = first == outcome::passes ? 1 : 0;
    }
    while (!work.empty()) {
      const id at = work.back();
      work.pop_back();
      leads_there_[at] = 1;
      for (const id from : nest.graph.predecessors(at)) {
        if (std::exchange(is_open[from], 0) != 0) work.push_back(from);
      }
    }
  }

  [[nodiscard]] bool is_relied_on() const { return is_relied_on_; }

  /// Whether lanes that come to a block must be suspended together or not at all. A guard of part
  /// of a warp passes one lane's suspension on to others, wherever those are going.
  [[nodiscard]] bool binds(id block) const {
    return is_relied_on_ && (has_partial_masks_ || leads_there_[block] != 0);
  }

 private:
  enum class outcome : std::uint8_t { passes, relies, synchronises };

  static bool stores(const instruction& one) {
    return one.base() == "st" && !has_any(one, ".local .param");
  }

  void survey() {
    stores_in_.assign(facts_->size(), 0);
    for (const id at : nest_->graph.order()) {
      for (const instruction& one : code_->blocks[at].code) {
        has_volatile_store_ = has_volatile_store_ || (stores(one) && one.has(".volatile"));
        has_partial_masks_ =
            has_partial_masks_ || (one.does == effect::warp_operation && !joins_warp(one));
        if (!stores(one)) continue;
        for (id in = nest_->loop_of(at); in != none; in = nest_->all[in].parent) stores_in_[in] = 1;
      }
    }
  }

  [[nodiscard]] bool joins_warp(const instruction& one) const {
    return one.does == effect::barrier ||
           (one.does == effect::warp_operation && is_full_mask(written_->folded(mask_of(one))));
  }

  /// A volatile read that serves a wait does not count on when the other lanes write.
  [[nodiscard]] bool relies(const instruction& one, id at) const {
    if (one.base() == "activemask") return true;
    if (one.base() != "ld" || !one.has(".volatile") || one.has(".local")) return false;
    const id in = nest_->loop_of(at);
    const bool only_waits = is_in_wait(at) && stores_in_[in] == 0 && reads_one_place(one, in);
    return !only_waits && (may_read_shared(one) || has_volatile_store_) &&
           !follows_wait_on(one, at);
  }

  [[nodiscard]] bool reads_one_place(const instruction& load, id in_loop) const {
    id_list work;
    add_uses(load, work);
    // The address may be computed in the loop, but not from an earlier iteration's.
    for (std::size_t i = 0; i < work.size(); ++i) {
      for (const location place : written_->of(work[i])) {
        if (!nest_->contains(in_loop, place.block)) continue;
        if (written_->of(work[i]).size() > 1 || work.size() > 64) return false;
        add_uses(written_->at(place), work);
      }
    }
    return true;
  }

  /// Some code has a fence in place of `volatile`. This finds the blocks that start after one, with
  /// no barrier or full warp operation between.
  void find_fenced_blocks() {
    is_fenced_.assign(code_->blocks.size(), 0);
    for (id_list work = nest_->graph.order(); !work.empty();) {
      const id at = work.back();
      work.pop_back();
      bool is_fenced = is_fenced_[at] != 0;
      for (const instruction& one : code_->blocks[at].code)
        is_fenced = is_fenced_after(one, is_fenced);
      for (const id target : code_->blocks[at].next) {
        if (is_fenced && std::exchange(is_fenced_[target], 1) == 0) work.push_back(target);
      }
    }
  }

  [[nodiscard]] bool is_fenced_after(const instruction& one, bool was_fenced) const {
    if (one.does == effect::fence && one.base() != "nanosleep") return true;
    return was_fenced && (one.guard != none || !joins_warp(one));
  }

  [[nodiscard]] bool may_read_shared(const instruction& one) const {
    return has_shared_memory_ && one.base() == "ld" &&
           !has_any(one, ".global .local .param .const");
  }

  [[nodiscard]] bool is_in_wait(id at) const {
    const id in = nest_->loop_of(at);
    return in != none && (*facts_)[in].waits_for != awaited::nobody;
  }

  /// Whether it reads again what the loop just before it has waited for.
  [[nodiscard]] bool follows_wait_on(const instruction& load, id at) const {
    const id before = nest_->above.parent(at);
    if (!is_in_wait(before) || nest_->contains(nest_->loop_of(before), at)) return false;
    bool follows = false;
    for (const instruction& one : code_->blocks[before].code) {
      follows = follows || (one.opcode == load.opcode && have_same_address(one, load));
    }
    return follows;
  }

  [[nodiscard]] bool have_same_address(const instruction& one, const instruction& other) const {
    if (one.operands.size() != 2 || other.operands.size() != 2) return false;
    const operand& first = one.operands[1];
    const operand& second = other.operands[1];
    bool same = first.size() == second.size();
    for (std::size_t i = 0; same && i < first.size(); ++i) {
      same = first[i].kind == second[i].kind && first[i].index == second[i].index &&
             first[i].value == second[i].value &&
             (first[i].kind != term_kind::reg || written_->only(first[i]) != nullptr);
    }
    return same;
  }

  outcome scan(id at) {
    outcome first = outcome::passes;
    bool is_fenced = is_fenced_[at] != 0;
    for (const instruction& one : code_->blocks[at].code) {
      outcome own = one.guard == none && joins_warp(one) ? outcome::synchronises : outcome::passes;
      is_fenced = is_fenced_after(one, is_fenced);
      if (relies(one, at) || (is_fenced && one.does == effect::read && may_read_shared(one))) {
        own = outcome::relies;
        is_relied_on_ = true;
      }
      if (first == outcome::passes) first = own;
    }
    return first;
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  const std::vector<loop_facts>* facts_;
  bool has_shared_memory_;
  bool has_volatile_store_{};
  bool has_partial_masks_{};
  bool is_relied_on_{};
  id_list stores_in_;    ///< For each loop.
  id_list is_fenced_;    ///< For each block.
  id_list leads_there_;  ///< For each block: with no barrier or full warp operation between.
};

}  // namespace chunked::detail::ptx
