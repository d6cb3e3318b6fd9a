#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/trip_counts.hpp>
#include <chunked/detail/ptx/analyses/waits.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace chunked::detail::ptx {

/// The cost of the code that a thread runs between two polls, and the most that a short loop has.
inline constexpr std::uint64_t strip_cost = 16'384;

struct loop_facts {
  counted_loop counted{};
  awaited waits_for{};
  /// Of one iteration, with the short loops inside it.
  std::uint64_t iteration_cost = 1;
  bool holds_long_loop{};
  bool is_short{};
  /// A product at the end of one iteration feeds only sums at the start of the next.
  bool carries_product{};
  /// ptxas may unroll it, and so fuse products between iterations or with the code around it.
  bool fuses_when_unrolled{};

  /// Of one iteration, with the loops that ptxas may unroll whole inside it.
  std::uint64_t instructions{};
  bool holds_lasting_loop{};
};

/// Works out the facts of each loop, from the inner ones outwards.
class loop_survey {
 public:
  loop_survey(const body& code, const loop_nest& nest, const definitions& written)
      : code_(&code),
        nest_(&nest),
        written_(&written),
        paces_(code, nest, written),
        products_(code),
        facts_(nest.all.size()) {}

  std::vector<loop_facts> run() {
    for (const id at : nest_->graph.order()) {
      if (nest_->loop_of(at) == none) continue;
      loop_facts& own = facts_[nest_->loop_of(at)];
      own.instructions += code_->blocks[at].code.size();
      for (const instruction& one : code_->blocks[at].code) own.iteration_cost += one.cost;
    }
    id_list holds_cycle(facts_.size(), 0);
    for (const edge& closing : nest_->irreducible) {
      for (id at = nest_->loop_of(closing.from); at != none; at = nest_->all[at].parent) {
        holds_cycle[at] = 1;
        facts_[at].holds_long_loop = facts_[at].holds_lasting_loop = true;
      }
    }
    for (id at = 0; at < facts_.size(); ++at) survey(at, holds_cycle[at] != 0);
    return facts_;
  }

 private:
  /// ptxas was seen to unroll bodies of up to 100 instructions, to 400 in all.
  static constexpr std::uint64_t largest_unrolled_body = 400;
  static constexpr std::uint64_t largest_unrolled_loop = 2000;

  void survey(id at, bool holds_cycle) {
    const loop& own = nest_->all[at];
    loop_facts& found = facts_[at];
    const pacing pace = holds_cycle ? pacing::other : paces_.find(at);
    if (!holds_cycle) found.counted = trip_counter(*code_, *nest_, *written_, at).count();
    if (pace == pacing::other) found.waits_for = awaited_in(*code_, own.blocks);
    const std::uint64_t trips = found.counted.most_trips;
    found.is_short = !found.holds_long_loop && found.waits_for == awaited::nobody &&
                     trips <= strip_cost / found.iteration_cost;

    const bool may_unroll = pace == pacing::constant_steps && own.exits.size() == 1 &&
                            !found.holds_lasting_loop && !forbids_unrolling(own) &&
                            found.instructions <= largest_unrolled_body;
    const bool may_vanish = may_unroll && found.counted.has_constant_trips &&
                            trips <= largest_unrolled_loop / (found.instructions + 1);
    found.carries_product = carries_product(own);
    found.fuses_when_unrolled =
        may_unroll && (found.carries_product ||
                       (found.counted.has_constant_trips && fuses_at_ends(at, may_vanish)));

    if (own.parent == none) return;
    loop_facts& outer = facts_[own.parent];
    outer.holds_long_loop = outer.holds_long_loop || !found.is_short;
    outer.holds_lasting_loop = outer.holds_lasting_loop || !may_vanish;
    if (found.is_short) outer.iteration_cost += trips * found.iteration_cost;
    if (may_vanish) outer.instructions += found.instructions;
  }

  [[nodiscard]] bool forbids_unrolling(const loop& own) const {
    const std::vector<instruction>& first = code_->blocks[own.header].code;
    bool forbids = !first.empty() && first[0].opcode == no_unrolling;
    for (const id at : own.blocks) {
      for (const instruction& one : code_->blocks[at].code) {
        forbids = forbids || one.does == effect::call;
      }
    }
    return forbids;
  }

  std::size_t add_iteration(const loop& own, bool is_apart = false) {
    std::size_t end = 0;
    for (const id at : own.blocks) end = products_.add(code_->blocks[at], is_apart);
    return end;
  }

  bool carries_product(const loop& own) {
    products_.clear();
    const std::size_t seam = add_iteration(own);
    add_iteration(own);
    return products_.is_open_at(seam);
  }

  /// With a constant number of trips, ptxas joins some first and last iterations to the blocks
  /// around the loop, or all of them.
  bool fuses_at_ends(id at, bool may_vanish) {
    const loop& own = nest_->all[at];
    const id_list& next = code_->blocks[own.exits[0]].next;
    const block& after = code_->blocks[next[nest_->contains(at, next[0]) ? 1 : 0]];
    products_.clear();
    const std::size_t start = products_.add(code_->blocks[nest_->above.parent(own.header)]);
    add_iteration(own);
    if (!may_vanish) add_iteration(own, true);
    const std::size_t end = add_iteration(own, !may_vanish);
    products_.add(after, !may_vanish);
    if (products_.is_open_at(start) || products_.is_open_at(end)) return true;
    products_.clear();
    const std::size_t last = add_iteration(own);
    products_.add(after);
    return products_.is_open_at(last);
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  pacing_finder paces_;
  fused_products products_;
  std::vector<loop_facts> facts_;
};

}  // namespace chunked::detail::ptx
