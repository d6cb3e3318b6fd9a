#pragma once

#include <chunked/detail/ptx/analyses/constant_factors.hpp>
#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/lane_patterns.hpp>
#include <chunked/detail/ptx/analyses/lockstep.hpp>
#include <chunked/detail/ptx/analyses/meetings.hpp>
#include <chunked/detail/ptx/analyses/waits.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/program.hpp>

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

// A suspended thread has exited, and so counts as having arrived at a barrier or a warp operation.
// This puts a guard before each one that could miss a thread. The threads that come there meet, and
// if one is missing because it is suspended, they are suspended too.
//
//   before:  poll; ... shfl.sync x, y, 1, 31, m;      after:  poll; ... guard m; shfl.sync ...
//   before:  poll; ... bar.sync 0;                    after:  poll; ... guard;
//
// Threads may meet at different instructions, so in general all meetings that may pair up are
// guarded or none is, and a loop with a meeting has a guard in each iteration.
// ../analyses/meetings.hpp finds those. If ../analyses/uniformity.hpp proves that threads always
// meet at one instruction, and the kernel has no wait, a guard is needed only on the way from a
// point. ../runtime/points.hpp has the code of the guards.
namespace chunked::detail::ptx {

template <class Lazy = void>
class guard_placer {
 public:
  explicit guard_placer(body& code)
      : code_(&isolate_predicated(code)),
        graph_(code),
        written_(code, graph_),
        products_(code),
        guards_(code.blocks.size()),
        has_strong_reads_(awaited_in(code, graph_.order()) != awaited::nobody) {}

  guard_placer(const guard_placer&) = delete;
  guard_placer& operator=(const guard_placer&) = delete;
  ~guard_placer() = default;

  void run() {
    guard_warp_operations();
    guard_barriers();
    insert_all();
  }

  /// For a kernel in which all that meet do so at one instruction, each having come there as often.
  /// A meeting then needs a guard only if a way leads there from a point, past no meeting as wide.
  void run_together(bool has_whole_warps) {
    const lane_patterns lanes(written_, has_whole_warps);
    // For each block, the widest scope whose groups are whole at its start: all threads of such a
    // group are suspended, or none is.
    id_list whole(code_->blocks.size(), block_scope);
    for (bool changed = true; std::exchange(changed, false);) {
      for (const id at : graph_.order()) {
        const scope after = guard_block(at, whole[at], lanes);
        for (const id target : code_->blocks[at].next) {
          changed = changed || after < whole[target];
          whole[target] = (std::min)(whole[target], after);
        }
      }
    }
    insert_all();
    for (block& own : code_->blocks) {
      for (instruction& one : own.code) {
        if (is_meeting(one) && !one.from.exists()) one = verbatim({});
      }
    }
  }

 private:
  struct guard {
    suspension_point point;
    bool replaces_barrier{};
  };

  /// Returns the groups that are whole at the block's end.
  scope guard_block(id at, scope whole, const lane_patterns& lanes) {
    const block& own = code_->blocks[at];
    if (own.point.exists())
      whole = suspends_warp(own.point) ? (std::min)(whole, warp_scope) : lane_scope;
    for (id index = 0; index < own.code.size(); ++index) {
      const instruction& one = own.code[index];
      if (!is_meeting(one) || lanes.scope_of(one) <= whole) continue;
      whole = lanes.scope_of(one);
      whole == block_scope ? guard_barrier({at, index}, may_be_own_guard({at, index}))
                           : guard_warp_operation({at, index});
    }
    return whole;
  }

  static bool suspends_warp(const suspension_point& poll) {
    return poll.kind == point_kind::warp_poll && poll.waiting_since == none;
  }

  void insert_all() {
    for (const id at : graph_.order()) {
      for (std::size_t index = guards_[at].size(); index-- > 0;) {
        if (guards_[at][index].point.exists()) insert(at, index, guards_[at][index]);
      }
    }
  }

  /// Gives each predicated meeting a block of its own. ptxas too ends its block there.
  static body& isolate_predicated(body& code) {
    for (id at = 0; at < code.blocks.size(); ++at) {
      for (std::size_t index = code.blocks[at].code.size(); index-- > 0;) {
        const instruction& one = code.blocks[at].code[index];
        if (is_meeting(one) && one.guard != none) code.isolate_predicated(at, index);
      }
    }
    return code;
  }

  [[nodiscard]] term mask_at(location place) const {
    const term mask = written_.folded(mask_of(written_.at(place)));
    if (mask.kind != term_kind::number && mask.kind != term_kind::reg) {
      allow_only(slicing::between_blocks, "a warp operation whose mask is an expression");
    }
    return mask;
  }

  /// The polls and all meetings, in the graph's order. A poll is a place in an empty block.
  [[nodiscard]] std::vector<location> places_of_interest() const {
    std::vector<location> places;
    for (const id at : graph_.order()) {
      const block& own = code_->blocks[at];
      if (own.point.exists()) places.push_back({at, 0});
      for (id index = 0; index < own.code.size(); ++index) {
        if (is_meeting(own.code[index])) places.push_back({at, index});
      }
    }
    return places;
  }

  [[nodiscard]] bool is_poll(location place) const {
    return code_->blocks[place.block].point.exists();
  }

  /// An operation for part of a warp is always guarded. So are all of an opcode that some place
  /// uses with a computed mask, since that one may pair up with any of them.
  void guard_warp_operations() {
    const std::vector<location> places = places_of_interest();
    name_table has_computed_mask;
    bool may_lack_lanes = false;
    for (const location place : places) {
      may_lack_lanes =
          may_lack_lanes || (is_poll(place) && !suspends_warp(code_->blocks[place.block].point));
      if (is_poll(place) || written_.at(place).does != effect::warp_operation) continue;
      if (mask_at(place).kind == term_kind::reg) has_computed_mask[written_.at(place).base()] = 1;
    }
    if (!may_lack_lanes) return;
    std::vector<meetings::site> sites;
    std::vector<location> suspensions;
    for (const location place : places) {
      if (is_poll(place)) {
        if (!suspends_warp(code_->blocks[place.block].point)) suspensions.push_back(place);
      } else if (const instruction& one = written_.at(place); one.does == effect::barrier) {
        sites.push_back({place, {}});
      } else if (is_full_mask(mask_at(place)) && look_up(has_computed_mask, one.base()) == none) {
        sites.push_back({place, one.base()});
      } else {
        suspensions.push_back(place);
        guard_warp_operation(place);
      }
    }
    const meetings found(*code_, graph_, sites, suspensions);
    for (const meetings::site& one : found.sites()) {
      if (!one.kind.empty() && found.needs_guard(one)) guard_warp_operation(one.place);
    }
  }

  void guard_warp_operation(location place) {
    const term mask = mask_at(place);
    guard_at(place.block, last_safe_index(place, mask)) = {{point_kind::warp_guard, mask}};
    guarded_operations_.push_back(place);
  }

  /// A barrier becomes its own guard. If any of those that may pair up cannot, because it has a
  /// result or a product is fused across it, each of them gets another barrier before it.
  void guard_barriers() {
    std::vector<meetings::site> sites;
    std::vector<location> suspensions;
    std::vector<id_list> is_guarded(code_->blocks.size());
    for (const location place : guarded_operations_) is_guarded[place.block].push_back(place.index);
    for (const location place : places_of_interest()) {
      const id_list& guarded = is_guarded[place.block];
      if (is_poll(place) ||
          std::find(guarded.begin(), guarded.end(), place.index) != guarded.end()) {
        suspensions.push_back(place);
      } else if (written_.at(place).does == effect::barrier) {
        sites.push_back({place, {}});
      }
    }
    const meetings found(*code_, graph_, sites, suspensions);
    id_list needs_another(found.region_limit(), 0);
    for (const meetings::site& one : found.sites()) {
      if (!found.needs_guard(one)) continue;
      if (!may_be_own_guard(one.place)) {
        needs_another[one.before] = 1;
      }
    }
    for (const meetings::site& one : found.sites()) {
      if (found.needs_guard(one)) guard_barrier(one.place, needs_another[one.before] == 0);
    }
  }

  bool may_be_own_guard(location barrier) {
    return !written_.at(barrier).has_result && last_safe_index(barrier, {}) == barrier.index;
  }

  void guard_barrier(location place, bool is_own_guard) {
    const instruction& barrier = written_.at(place);
    const bool is_aligned = barrier.base() == "bar" || barrier.has(".aligned");
    guard_at(place.block, last_safe_index(place, {})) = {
        {point_kind::barrier_guard, {}, none, is_aligned}, is_own_guard};
  }

  guard& guard_at(id at, std::size_t index) {
    guards_[at].resize(code_->blocks[at].code.size());
    return guards_[at][index];
  }

  /// A guard ends a block, so it moves up until no product is fused across it.
  std::size_t last_safe_index(location place, const term& mask) {
    const block& own = code_->blocks[place.block];
    if (std::exchange(scanned_, place.block) != place.block) {
      products_.clear();
      products_.add(own);
      open_until_.assign(own.code.size() + 1, 0);
      for (const fused_products::product& one : products_.all()) {
        // repeat_products.hpp sees to the others.
        if (constant_factors(written_).find_in(own.code[one.position]) != 0) continue;
        open_until_[one.position + 1] = static_cast<id>(one.last_sum);
      }
      for (std::size_t i = 1; i < open_until_.size(); ++i) {
        open_until_[i] = (std::max)(open_until_[i], open_until_[i - 1]);
      }
    }
    std::size_t index = place.index;
    const auto is_open = [&] { return index != 0 && open_until_[index] >= index; };
    while (is_open() && may_pass(own.code[index - 1], mask)) --index;
    if (is_open() || (own.must_stay_whole && !own.starts_strip)) {
      allow_only(slicing::between_blocks,
                 "a product that ptxas may fuse into a sum across barriers or warp operations, "
                 "where a guard would change the rounding (use __fmul_rn or fmaf)");
    }
    return index;
  }

  /// Whether a guard may move up past an instruction. It may not pass a write that another thread
  /// may need to see before it can come to the guard.
  [[nodiscard]] bool may_pass(const instruction& one, const term& mask) const {
    const bool writes =
        one.does == effect::write || one.base() == "atom" || one.does == effect::fence;
    if (writes && has_strong_reads_ && !one.has(".local")) return false;
    id_list results;
    add_results(one, results);
    const bool sets_mask = mask.kind == term_kind::reg &&
                           std::find(results.begin(), results.end(), mask.index) != results.end();
    const bool is_in_call =
        one.does == effect::call || (one.has(".param") && one.does != effect::constant_read);
    return !sets_mask && !is_in_call && !is_meeting(one);
  }

  void insert(id at, std::size_t index, const guard& made) {
    suspension_point point = made.point;
    point.from = code_->origin_at(at, index);
    const bool is_added =
        is_meeting(code_->blocks[at].code[index]) && !code_->blocks[at].code[index].from.exists();
    point.precedes_meeting = !made.replaces_barrier && !is_added;
    // A poll resumes at the start of its strip, which then needs no station.
    if (is_added && index == 0) {
      code_->split(at, 0);
      code_->blocks[at].point = point;
      return;
    }
    code_->insert_point(at, index + (made.replaces_barrier ? 1 : 0), point);
    if (made.replaces_barrier) code_->blocks[at].code.pop_back();
  }

  body* code_;
  flow_graph graph_;
  definitions written_;
  fused_products products_;
  std::vector<std::vector<guard>> guards_;  ///< For each block, before each instruction.
  bool has_strong_reads_;
  std::vector<location> guarded_operations_;
  id scanned_ = none;
  /// For each index in that block, the last sum of the products before it.
  id_list open_until_;
};

}  // namespace chunked::detail::ptx
