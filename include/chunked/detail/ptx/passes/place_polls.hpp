#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/lockstep.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/uniformity.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/passes/cut_strips.hpp>
#include <chunked/detail/ptx/passes/strip_limits.hpp>
#include <chunked/detail/ptx/runtime/yields.hpp>

#include <cstddef>
#include <string>
#include <vector>

// Gives each loop that is not provably short a poll, at which a thread is suspended once the
// launch's time is up.
//
//   before:  do body; while (c);      after:  do body; while (c && poll);
namespace chunked::detail::ptx {

template <class Lazy = void>
class poll_placer {
 public:
  poll_placer(body& code, bool has_shared_memory, bool has_whole_warps = false,
              const loop_knowledge& known = {})
      : code_(&code),
        has_whole_warps_(has_whole_warps),
        nest_(code),
        written_(code, nest_.graph),
        survey_(code, nest_, written_, known),
        facts_(survey_.run()),
        lockstep_(code, nest_, written_, facts_, has_shared_memory) {}

  poll_placer(const poll_placer&) = delete;
  poll_placer& operator=(const poll_placer&) = delete;
  ~poll_placer() = default;

  /// Returns whether it has placed any.
  /// @param entries Null unless the job has a checkpoint. Then, the statements that its file names.
  bool run(bool in_every_loop, const std::vector<origin>* entries = nullptr) {
    entries_ = entries;
    const bool cycles_may_wait = awaited_in(*code_, nest_.graph.order()) != awaited::nobody;
    std::vector<suspension_point> polls;
    std::vector<strip_cutter::freedom> freedoms = find_freedoms();
    id_list after_waits;
    for (id at = 0; at < facts_.size(); ++at) {
      if (facts_[at].fuses_when_unrolled || facts_[at].fuses_when_inverted) keep_whole(at);
      const origin start = code_->origin_at(nest_.all[at].header);
      polls.push_back(
          choose(at, in_every_loop || (entries != nullptr && is_among(start, *entries))));
      after_waits.push_back(polls.back().kind == point_kind::poll && !polls.back().must_yield
                                ? find_barrier_after_wait(at)
                                : none);
      polls.back().from = after_waits.back() != none ? code_->origin_at(after_waits.back()) : start;
      if (is_saved_in_mid_strip(at, start)) freedoms[at].moves_bound = false;
    }
    bool has_polls = !nest_.irreducible.empty();
    for (const edge& closing : nest_.irreducible) {
      suspension_point poll = poll_for(closing.to, cycles_may_wait, false);
      poll.must_yield = cycles_may_wait && !lockstep_.is_relied_on();
      poll.from = code_->origin_at(closing.to);
      poll_on_edges({closing.from}, closing.to, poll);
    }
    // Outer loops come first, because cutting a loop moves the edges that leave it.
    for (std::size_t at = facts_.size(); at-- > 0;) {
      if (!polls[at].exists()) continue;
      has_polls = true;
      const loop& own = nest_.all[at];
      if (strip_limits::length_for(facts_[at]) != 1) {
        strip_cutter(*code_, own, facts_[at]).run(polls[at], freedoms[at]);
      } else if (const id barrier = after_waits[at]; barrier != none) {
        poll_on_edges(nest_.graph.predecessors(barrier), barrier, polls[at]);
      } else {
        poll_on_edges(own.latches, own.header, polls[at]);
      }
    }
    return has_polls;
  }

  [[nodiscard]] const std::vector<loop_facts>& facts() const { return facts_; }

  [[nodiscard]] trip_assumptions assumptions() const { return survey_.assumptions(); }
  [[nodiscard]] bool relies_on_lockstep() const { return lockstep_.is_relied_on(); }
  /// The first construct for which a launch may overrun all the same, or an empty text.
  [[nodiscard]] const std::string& gap() const { return gap_; }

 private:
  void note_gap(const char* construct) {
    if (gap_.empty()) gap_ = construct;
  }

  /// A block of the loop that each iteration comes to straight from a wait, if it has one, and that
  /// has a barrier, as in grid.sync(). A poll there needs no guard of its own, and most threads run
  /// it while they wait.
  [[nodiscard]] id find_barrier_after_wait(id at) const {
    const loop& own = nest_.all[at];
    for (const id member : own.blocks) {
      const block& here = code_->blocks[member];
      bool fits = member != own.header && nest_.loop_of(member) == at && !here.must_stay_whole &&
                  nest_.graph.predecessors(member).size() > 1;

      bool follows_wait = false;
      for (const id from : nest_.graph.predecessors(member)) {
        const id inner = nest_.loop_of(from);
        follows_wait = follows_wait ||
                       (inner != at && inner != none && facts_[inner].waits_for != awaited::nobody);
      }
      if (fits && nest_.repeats_through(own, member) && follows_wait && here.has_barrier() &&
          !lockstep_.is_relied_on())
        return member;
    }
    return none;
  }

  /// Threads that meet in a loop have to end their strips together. They do so by a counter of its
  /// own, even if some leave the loop early.
  [[nodiscard]] std::vector<strip_cutter::freedom> find_freedoms() const {
    std::vector<strip_cutter::freedom> freedoms(facts_.size(), {true, true});
    bool has_meeting = false;
    for (const loop_facts& one : facts_) has_meeting = has_meeting || one.has_meeting;
    if (!has_meeting) return freedoms;
    const uniformity<Lazy> alike(*code_, nest_, written_, has_whole_warps_);
    for (id at = 0; at < facts_.size(); ++at) {
      const id test = code_->blocks[nest_.all[at].latches[0]].condition;
      for (const id member : nest_.all[at].blocks) {
        for (const instruction& one : code_->blocks[member].code) {
          if (test != none && is_meeting(one) && alike.of_register(test) < alike.scope_of(one))
            freedoms[at] = {false, false};
        }
      }
    }
    return freedoms;
  }

  /// Whether a checkpoint may hold a thread in the middle of this loop's strip, at a guard or an
  /// entry. No file has a value for a nearer bound, so the loop then gets a counter, which a
  /// restore sets to 1.
  [[nodiscard]] bool is_saved_in_mid_strip(id at, const origin& start) const {
    if (entries_ == nullptr || facts_[at].fuses_when_unrolled) return false;
    const auto is_entry = [&](const origin& one) {
      return !one.is(start) && is_among(one, *entries_);
    };
    for (const id member : nest_.all[at].blocks) {
      if (is_entry(code_->blocks[member].end_from)) return true;
      for (const instruction& one : code_->blocks[member].code) {
        if (is_meeting(one) || is_entry(one.from)) return true;
      }
    }
    return false;
  }

  suspension_point choose(id at, bool in_every_loop) {
    const loop_facts& facts = facts_[at];
    const bool may_wait = facts.waits_for != awaited::nobody;
    if (facts.is_short) return {};
    if (!in_every_loop && !may_wait && nest_.all[at].parent != none) {
      note_gap("an inner loop, and options.suspend_in is outer_loops");
      return {};
    }
    if (facts.fuses_when_inverted) {
      constexpr const char* construct =
          "a loop that is left in its middle, and whose rounding depends on how ptxas reshapes it, "
          "as a product feeds a sum in another part of it (use __fmul_rn or fmaf)";
      if (may_wait) allow_only(slicing::between_blocks, construct);
      note_gap(construct);
      return {};
    }
    if (facts.fuses_when_unrolled && !strip_cutter::keeps_unrolling(facts)) {
      note_gap(
          "a loop whose rounding depends on how ptxas unrolls it, as a product outlasts its "
          "iteration (use __fmul_rn or fmaf)");
      return {};
    }
    const bool yields = facts.yields || always_calls_stand_in(at);
    suspension_point poll = poll_for(nest_.all[at].header, may_wait, yields);
    poll.must_yield = may_wait && !yields && may_yield(at);
    return poll;
  }

  /// Whether each iteration calls a function that yields.
  [[nodiscard]] bool always_calls_stand_in(id at) const {
    const loop& own = nest_.all[at];
    for (const id member : own.blocks) {
      bool calls = false;
      for (const instruction& one : code_->blocks[member].code)
        calls = calls || calls_stand_in(one);
      if (calls && nest_.repeats_through(own, member)) return true;
    }
    return false;
  }

  /// A poll also leaves the loops around its own, so ptxas may make all of them yield.
  [[nodiscard]] bool may_yield(id at) const {
    for (id in = at; in != none; in = nest_.all[in].parent) {
      if (lockstep_.binds(nest_.all[in].header)) return false;
    }
    return true;
  }

  /// A loop that waits must be able to suspend a single lane. If the loop yields, the rest of its
  /// warp would not have waited long for that lane in one launch either.
  suspension_point poll_for(id header, bool may_wait, bool yields) {
    if (!lockstep_.binds(header)) return {point_kind::poll};
    if (may_wait && !yields) {
      allow_only(
          slicing::between_blocks,
          "a loop that may wait, before code that may count on the lanes of a warp running in "
          "step (volatile memory or activemask, with no __syncwarp before it)");
    }
    if (may_wait) {
      const id clock = code_->add_register(".b32", {register_source::kind::counter});
      code_->blocks[nest_.above.parent(header)].code.push_back(
          computation("mov.u32", {reg_term(clock), {term_kind::special, 0, 0, "%clock"}}));
      return {point_kind::warp_poll, {}, clock};
    }
    note_gap(
        "code that may count on the lanes of a warp running in step (volatile memory or "
        "activemask), so that a warp is suspended only when all of its lanes are in one loop");
    return {point_kind::warp_poll};
  }

  void keep_whole(id at) {
    const loop& own = nest_.all[at];
    const loop_facts& facts = facts_[at];
    const bool has_remainder = facts.fuses_when_unrolled && !facts.has_constant_trips;
    // ptxas unrolls it further only if it can tell that all lanes of a warp make the same trips.
    // Of a strip it cannot, nor after a resume.
    if (has_remainder && (facts.has_meeting || facts.reads_mask)) {
      allow_only(slicing::between_blocks,
                 "a loop with a barrier or warp operation, whose rounding depends on how ptxas "
                 "unrolls it, as a product outlasts its iteration (use __fmul_rn or fmaf)");
    }
    for (const id member : facts.fuses_when_unrolled ? own.blocks : own.latches) {
      code_->blocks[member].must_stay_whole = true;
      if (has_remainder) code_->blocks[member].unrolled_loop = at;
    }
    code_->blocks[own.header].must_stay_whole = true;
    if (facts.counted.is_plain && !facts.has_constant_trips && !facts.fuses_when_inverted) return;
    code_->blocks[nest_.above.parent(own.header)].must_stay_whole = true;
    for (const id target : code_->blocks[own.exits[0]].next) {
      code_->blocks[target].must_stay_whole = true;
    }
  }

  void poll_on_edges(const id_list& sources, id target, const suspension_point& point) {
    const id poll = code_->add_block();
    code_->blocks[poll].point = point;
    code_->blocks[poll].jump_to(target);
    for (const id source : sources) code_->blocks[source].redirect(target, poll);
  }

  body* code_;
  bool has_whole_warps_;
  loop_nest nest_;
  definitions written_;
  loop_survey<Lazy> survey_;
  std::vector<loop_facts> facts_;
  lockstep lockstep_;
  const std::vector<origin>* entries_{};
  std::string gap_;
};

}  // namespace chunked::detail::ptx
