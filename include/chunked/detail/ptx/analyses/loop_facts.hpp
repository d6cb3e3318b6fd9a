#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loop_rounding.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/trip_counts.hpp>
#include <chunked/detail/ptx/analyses/unrolling.hpp>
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
  bool yields{};  ///< See loop_wait.
  /// Of one iteration, with the short loops inside it.
  std::uint64_t iteration_cost = 1;
  bool holds_long_loop{};
  bool is_short{};
  /// A product at the end of one iteration feeds only sums at the start of the next.
  bool carries_product{};
  /// ptxas may unroll it, and so fuse products between iterations or with the code around it.
  bool fuses_when_unrolled{};
  /// ptxas may move its test to the end, and so fuse other products than it could with a poll.
  bool fuses_when_inverted{};

  /// Of one iteration, with the loops that ptxas may unroll whole inside it.
  std::uint64_t instructions{};
  bool holds_lasting_loop{};
};

/// Works out the facts of each loop, from the inner ones outwards.
template <class Lazy = void>
class loop_survey {
 public:
  loop_survey(const body& code, const loop_nest& nest, const definitions& written)
      : code_(&code),
        nest_(&nest),
        written_(&written),
        waits_(code, nest, written),
        unrollable_(code, nest, written),
        rounding_(code, nest, written),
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
    if (!holds_cycle) found.counted = trip_counter(*code_, *nest_, *written_, at).count();
    const loop_wait wait = waits_.find(at);
    found.waits_for = wait.waits_for;
    found.yields = wait.yields;
    const std::uint64_t trips = found.counted.most_trips;
    found.is_short = !found.holds_long_loop && found.waits_for == awaited::nobody &&
                     trips <= strip_cost / found.iteration_cost;

    const bool may_unroll = !found.holds_lasting_loop &&
                            found.instructions <= largest_unrolled_body && unrollable_.has_form(at);
    const bool may_vanish = may_unroll && found.counted.has_constant_trips &&
                            trips <= largest_unrolled_loop / (found.instructions + 1);
    found.carries_product = rounding_.carries_product(own);
    // ptxas counts some loops that we cannot, such as one with a real number for a counter.
    const bool may_know_trips = found.counted.has_constant_trips || !found.counted.exists();
    found.fuses_when_unrolled =
        may_unroll &&
        (found.carries_product || (may_know_trips && (rounding_.fuses_at_ends(at, may_vanish) ||
                                                      rounding_.fuses_from_afar(at))));

    found.fuses_when_inverted = is_tested_at_top(own) && rounding_.fuses_when_copied(own.header);

    if (own.parent == none) return;
    loop_facts& outer = facts_[own.parent];
    outer.holds_long_loop = outer.holds_long_loop || !found.is_short;
    outer.holds_lasting_loop = outer.holds_lasting_loop || !may_vanish;
    if (found.is_short) outer.iteration_cost += trips * found.iteration_cost;
    if (may_vanish) outer.instructions += found.instructions;
  }

  [[nodiscard]] bool is_tested_at_top(const loop& own) const {
    bool ends_in_jump = false;
    for (const id latch : own.latches) {
      ends_in_jump = ends_in_jump || code_->blocks[latch].end == ending::jump;
    }
    return ends_in_jump && !own.exits.empty() && own.exits[0] == own.header;
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  wait_finder waits_;
  unrollable_loops unrollable_;
  loop_rounding rounding_;
  std::vector<loop_facts> facts_;
};

}  // namespace chunked::detail::ptx
