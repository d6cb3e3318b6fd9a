#pragma once

#include <chunked/detail/ptx/analyses/array_walks.hpp>
#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/last_iterations.hpp>
#include <chunked/detail/ptx/analyses/loop_rounding.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/trip_counts.hpp>
#include <chunked/detail/ptx/analyses/unrolling.hpp>
#include <chunked/detail/ptx/analyses/value_formulas.hpp>
#include <chunked/detail/ptx/analyses/waits.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/trip_bounds.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

// What the passes need to know of each loop, and above all whether it is short, and so needs no
// poll. A loop is short if it is no wait, holds no loop that is not short, and its most trips cost
// no more than the constants below allow. The most trips come from one of three sources:
//
// - A formula over ranges of integers (../trip_bounds.hpp), for a loop that moves an index towards
//   a bound, or halves or doubles it. The bound may come from a few steps of real arithmetic.
// - The size of the thread's arrays (array_walks.hpp), for a loop whose every iteration goes a
//   fixed step further through local memory.
// - The same formula with one job's arguments, grid and block, if the code alone is not enough. The
//   rewrite then holds up to the next power of two of those trips, and each later job checks that.
//   An outermost loop is taken for short in this way only in a grid of many waves.
namespace chunked::detail::ptx {

/// The cost of the code that a thread runs between two polls, in simple instructions. A loop that
/// costs no more in all is short.
inline constexpr std::uint64_t strip_cost = 16'384;
/// A loop that costs more is short too, for as long as it and the other short loops at its level,
/// in the same outer loop or in none, together cost no more than this.
inline constexpr std::uint64_t most_unpolled_cost = 4 * strip_cost;

/// What may be known of a kernel's loops besides its code.
struct loop_knowledge {
  id_list parameters{};
  const launch_values* launch{};  ///< Null if the rewrite is to serve any.
  /// Whether the launch may also make an outermost loop short.
  bool has_many_waves{};
  std::uint64_t local_bytes{};  ///< Of all the kernel's arrays, or 0 if that is not known.
};

struct loop_facts {
  counted_loop counted{};
  std::uint64_t most_trips = unbounded;
  bool has_constant_trips{};  ///< Whether ptxas too can tell their number.
  bool may_have_constant_trips{};
  awaited waits_for{};
  bool yields{};  ///< As loop_wait::yields.
  /// Of one iteration, with the short loops inside it.
  std::uint64_t iteration_cost = 1;
  bool holds_long_loop{};
  bool is_short{};
  /// A product that feeds only sums in the loop is read in a later iteration, or after the last.
  bool carries_product{};
  /// ptxas may make an odd last iteration apart, and fuse there what it fuses in no other.
  bool fuses_at_last{};
  /// ptxas may unroll it, and so fuse products between iterations or with the code around it.
  bool fuses_when_unrolled{};
  /// ptxas may move its test to the end, and so fuse other products than it could with a poll.
  bool fuses_when_inverted{};

  /// Of one iteration, with the loops that ptxas may unroll whole inside it.
  std::uint64_t instructions{};
  bool holds_lasting_loop{};  ///< An inner loop that ptxas does not unroll whole.
  bool has_meeting{};         ///< In it, or in a loop inside it.
  bool reads_mask{};          ///< The same for `activemask`.
  /// It has one exit before its latch, on a condition that each iteration computes once.
  bool breaks_in_each_iteration{};
};

/// Works out the facts of each loop, from the inner ones outwards.
template <class Lazy = void>
class loop_survey {
 public:
  loop_survey(const body& code, const loop_nest& nest, const definitions& written,
              loop_knowledge known = {})
      : code_(&code),
        nest_(&nest),
        written_(&written),
        waits_(code, nest, written),
        unrollable_(code, nest, written),
        rounding_(code, nest, written),
        last_(code, nest, written),
        known_(std::move(known)),
        facts_(nest.all.size()),
        spent_(nest.all.size() + 1, 0) {}

  std::vector<loop_facts> run() {
    for (const id at : nest_->graph.order()) {
      if (nest_->loop_of(at) == none) continue;
      loop_facts& own = facts_[nest_->loop_of(at)];
      own.instructions += code_->blocks[at].code.size();
      for (const instruction& one : code_->blocks[at].code) {
        own.iteration_cost += one.cost;
        own.has_meeting = own.has_meeting || is_meeting(one);
        own.reads_mask = own.reads_mask || one.base() == "activemask";
      }
    }
    id_list holds_cycle(facts_.size(), 0);
    for (const edge& closing : nest_->irreducible) {
      for (id at = nest_->loop_of(closing.from); at != none; at = nest_->all[at].parent) {
        holds_cycle[at] = 1;
        facts_[at].holds_long_loop = facts_[at].holds_lasting_loop = true;
      }
    }
    count_trips(holds_cycle);
    for (id at = 0; at < facts_.size(); ++at) survey(at);
    return facts_;
  }

  /// What run() has taken from the launch.
  [[nodiscard]] trip_assumptions assumptions() const {
    return assumed_.limits.empty() ? trip_assumptions{} : assumed_;
  }

 private:
  /// ptxas was seen to unroll bodies of up to 100 instructions, to 400 in all.
  static constexpr std::uint64_t largest_unrolled_body = 400;
  static constexpr std::uint64_t largest_unrolled_loop = 2000;

  void count_trips(const id_list& holds_cycle) {
    formula_builder<Lazy> values(*code_, nest_->graph, *written_, known_.parameters);
    for (id at = 0; at < facts_.size(); ++at) {
      trip_counter<Lazy> counter(*code_, *nest_, *written_, at);
      const counted_loop counted = holds_cycle[at] == 0 ? counter.count() : counted_loop{};
      formulas_.push_back(counter.formula_for(counted, values));
      // The passes take an index and its bound to be of one width.
      if (!counted.converts) facts_[at].counted = counted;
    }
    assumed_.steps = values.steps();
    range_evaluator::run(assumed_.steps, nullptr, ranges_);
    for (id at = 0; at < facts_.size(); ++at) {
      loop_facts& found = facts_[at];
      found.most_trips = formulas_[at].most_trips(assumed_.steps, ranges_);
      const counted_loop& counted = found.counted;
      const bool is_constant = formulas_[at].is_constant(ranges_);
      found.has_constant_trips =
          counted.is_plain && written_->of(counted.index).size() == 2 && is_constant;
      // ptxas counts some loops that we cannot, such as one with a real number for a counter.
      found.may_have_constant_trips =
          counted.is_plain ? found.has_constant_trips : !counted.reloads_bound || is_constant;
    }
    if (known_.launch != nullptr) range_evaluator::run(assumed_.steps, known_.launch, ranges_);
  }

  [[nodiscard]] std::uint64_t most_trips_in_arrays(id at) const {
    if (known_.local_bytes == 0) return unbounded;
    const std::uint64_t stride = array_walks<Lazy>(*code_, *nest_, *written_, at).longest_stride();
    // The last iteration may end before its access.
    return stride != 0 ? round_up(known_.local_bytes, stride) / stride + 1 : unbounded;
  }

  /// If the loop is short, its most trips are then those that it is taken to make.
  bool judge_short(id at) {
    loop_facts& found = facts_[at];
    const loop& own = nest_->all[at];
    if (found.holds_long_loop || found.waits_for != awaited::nobody) return false;
    std::uint64_t& spent = spent_[(std::min)(own.parent, static_cast<id>(facts_.size()))];
    const std::uint64_t room =
        (std::max)(strip_cost, most_unpolled_cost - spent) / found.iteration_cost;
    const bool may_assume =
        known_.launch != nullptr && (own.parent != none || known_.has_many_waves);
    if (rests_on_launch_[at] != 0 && !may_assume) return false;
    const std::uint64_t in_arrays = most_trips_in_arrays(at);
    const std::uint64_t trips = found.most_trips > room && may_assume
                                    ? formulas_[at].most_trips(assumed_.steps, ranges_)
                                    : unbounded;
    // An array is often far larger than the part that a launch uses.
    if (trips <= room && trips < in_arrays) {
      // So that a somewhat larger job can use the same rewrite.
      for (found.most_trips = 1; found.most_trips < trips;) found.most_trips *= 2;
      found.most_trips = (std::min)(found.most_trips, room);
      assumed_.limits.push_back({formulas_[at], found.most_trips});
      rests_on_launch_[at] = 1;
    } else {
      found.most_trips = (std::min)(found.most_trips, in_arrays);
      if (found.most_trips > room) return false;
    }
    if (own.parent != none) rests_on_launch_[own.parent] |= rests_on_launch_[at];
    spent = (std::min)(spent + found.most_trips * found.iteration_cost, most_unpolled_cost);
    return true;
  }

  void survey(id at) {
    const loop& own = nest_->all[at];
    loop_facts& found = facts_[at];
    const loop_wait wait = waits_.find(at);
    found.waits_for = wait.waits_for;
    found.yields = wait.yields;
    found.is_short = judge_short(at);
    const std::uint64_t trips = found.most_trips;

    const bool may_unroll = !found.holds_lasting_loop &&
                            found.instructions <= largest_unrolled_body && unrollable_.has_form(at);
    const bool may_vanish = may_unroll && found.has_constant_trips &&
                            trips <= largest_unrolled_loop / (found.instructions + 1);
    found.breaks_in_each_iteration = breaks_in_each_iteration(at);
    found.carries_product = rounding_.carries_product(at);
    found.fuses_at_last = may_unroll && !found.has_constant_trips &&
                          own.exits[0] == own.latches[0] &&
                          !(found.counted.is_plain && found.counted.relation == "ne") &&
                          last_.fuse_more_than_a_strip(at);
    found.fuses_when_unrolled =
        may_unroll && (found.carries_product || found.fuses_at_last ||
                       (found.may_have_constant_trips && (rounding_.fuses_at_ends(at, may_vanish) ||
                                                          rounding_.fuses_from_afar(at))));

    found.fuses_when_inverted = is_tested_at_top(own) && rounding_.fuses_when_copied(own.header);

    if (own.parent == none) return;
    loop_facts& outer = facts_[own.parent];
    outer.reads_mask = outer.reads_mask || found.reads_mask;
    outer.has_meeting = outer.has_meeting || found.has_meeting;
    outer.holds_long_loop = outer.holds_long_loop || !found.is_short;
    outer.holds_lasting_loop = outer.holds_lasting_loop || !may_vanish;
    if (found.is_short) outer.iteration_cost += trips * found.iteration_cost;
    if (may_vanish) outer.instructions += found.instructions;
  }

  [[nodiscard]] bool breaks_in_each_iteration(id at) const {
    const loop& own = nest_->all[at];
    if (own.exits.size() != 2 || own.exits[1] != own.latches[0] || own.exits[0] == own.exits[1])
      return false;
    const block& test = code_->blocks[own.exits[0]];
    return test.end == ending::branch && nest_->loop_of(own.exits[0]) == at &&
           nest_->above.dominates(own.exits[0], own.latches[0]) &&
           written_->of(test.condition).size() == 1 &&
           written_->of(test.condition)[0].block == own.exits[0];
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
  last_iterations last_;
  loop_knowledge known_;
  std::vector<loop_facts> facts_;
  std::vector<std::uint64_t>
      spent_;  ///< By the short loops in each loop, and last by those in none.
  id_list rests_on_launch_ = id_list(facts_.size(), 0);
  std::vector<trip_formula> formulas_;
  std::vector<value_range> ranges_;
  trip_assumptions assumed_;
};

}  // namespace chunked::detail::ptx
