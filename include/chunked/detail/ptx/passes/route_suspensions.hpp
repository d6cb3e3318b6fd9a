#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

// Plans the way of a suspended thread out of the kernel. The thread stops at each join below its
// poll, and does nothing there.
//
//   before:  poll: save; goto suspend;
//   after:   poll: save; leaving = true; goto inner_join;
//            inner_join: if (leaving) goto outer_join; ...
//            outer_join: if (leaving) goto suspend; ...
//
// ptxas may stop bringing the lanes of a warp together at a join that any path can miss, even a
// path that is never taken. Lanes that part at its branch then stay apart, whether or not they are
// suspended. That is slow, and wrong where they count on running in step. For the same reason a
// resuming thread passes each branch and join above its point, which route_resumes.hpp plans.
//
// There are three exceptions, none of which applies to a kernel that counts on lanes in step:
//
// - A suspended lane does not stop at a join before which others may wait for it at a meeting.
// - In a kernel with waits, threads pass only the headers of loops, which is faster there.
// - The same holds where more stations would change how a product is rounded.
//
// In the last two cases a warp can come to a barrier in parts, as it does after the wait in
// grid.sync(). `rejoining_barrier` in ../runtime/points.hpp brings it together again.
namespace chunked::detail::ptx {

/// The way on from a poll, or from a stop: a join that suspended threads pass.
struct way_out {
  id from{};
  id stop = none;   ///< `none` for the code that suspends.
  id_list unset{};  ///< Live at the stop, but not before.
};

struct suspension_routes {
  std::vector<way_out> from_polls;
  std::vector<way_out> from_stops;
};

template <class Lazy = void>
class suspension_router {
 public:
  /// @param is_in_step Lanes may count on running in step, so what matters is the way of warps.
  suspension_router(const body& code, const loop_nest& nest, const definitions& written,
                    const liveness& live, bool is_in_step)
      : code_(&code),
        nest_(&nest),
        graph_(nest.with_loops_together(code)),
        written_(&written),
        live_(&live),
        is_in_step_(is_in_step) {
    for (const id at : graph_.order()) {
      const block& own = code.blocks[at];
      bool meets =
          own.point.kind == point_kind::barrier_guard || own.point.kind == point_kind::warp_guard;
      for (const instruction& one : own.code) meets = meets || is_meeting(one);
      meetings_before_.push_back(meetings_before_.back() + (meets ? 1 : 0));
    }
  }

  [[nodiscard]] suspension_routes run() const {
    suspension_routes routes;
    id_list is_stop(code_->blocks.size(), 0);
    const auto add = [&](std::vector<way_out>& ways, id from) {
      ways.push_back(find_way(from));
      if (ways.back().stop != none) is_stop[ways.back().stop] = 1;
    };
    for (const id at : graph_.order()) {
      if (is_stop[at] != 0) add(routes.from_stops, at);
      const suspension_point& point = code_->blocks[at].point;
      // Lanes that have waited go without the others, and must not wait for those at a join.
      const bool takes_warp = point.kind == point_kind::warp_poll && point.waiting_since == none;
      if (is_in_step_ ? takes_warp : point.kind == point_kind::poll) add(routes.from_polls, at);
    }
    return routes;
  }

 private:
  [[nodiscard]] way_out find_way(id from) const {
    const id_list& order = graph_.order();
    for (std::size_t rank = graph_.rank(from) + std::size_t{1}; rank < order.size(); ++rank) {
      if (!joins_after(from, order[rank])) continue;
      if (!is_in_step_ && may_be_awaited(from, order[rank])) break;
      way_out way{from, order[rank], find_unset(from, order[rank])};
      if (!has_product(way.unset)) return way;
    }
    return {from};
  }

  /// Whether a meeting may lie between the branch and the stop. Lanes there would wait for this one
  /// to exit, while it waits for them at the stop.
  [[nodiscard]] bool may_be_awaited(id from, id stop) const {
    id first = (std::min)(graph_.rank(from), graph_.rank(nest_->above.parent(stop)));
    id end = graph_.rank(stop);
    for (id in = nest_->loop_of(from); in != none && !nest_->contains(in, stop);
         in = nest_->all[in].parent) {
      for (const id member : nest_->all[in].blocks) {
        first = (std::min)(first, graph_.rank(member));
        end = (std::max)(end, graph_.rank(member) + 1);
      }
    }
    return meetings_before_[end] != meetings_before_[first];
  }

  [[nodiscard]] bool is_return(id at) const {
    return code_->blocks[at].end == ending::exit && code_->blocks[at].code.empty();
  }

  /// Whether lanes that parted before `from`, or in a loop around it, come together at `at`.
  [[nodiscard]] bool joins_after(id from, id at) const {
    const id own = nest_->loop_of(at);
    if (is_return(at) || (own != none && !nest_->contains(own, from))) return false;
    const id branch = nest_->above.parent(at);
    const bool is_join = graph_.predecessors(at).size() > 1;
    if (is_join && branch != from && nest_->above.dominates(branch, from)) return true;
    for (id in = nest_->loop_of(branch); in != none && in != own; in = nest_->all[in].parent) {
      if (nest_->contains(in, from) && (is_join || has_one_exit(in))) return true;
    }
    return false;
  }

  [[nodiscard]] bool has_one_exit(id loop) const {
    std::size_t exits = 0;
    for (const id member : nest_->all[loop].blocks) {
      for (const id next : code_->blocks[member].next)
        exits += !nest_->contains(loop, next) && !is_return(next) ? 1U : 0U;
    }
    return exits == 1;
  }

  [[nodiscard]] id_list find_unset(id from, id stop) const {
    id_list has_value(code_->registers.size(), 0);
    for (const id reg : live_->at_start_of(from)) has_value[reg] = 1;
    id_list unset;
    for (const id reg : live_->at_start_of(stop)) {
      if (has_value[reg] == 0 && !written_->of(reg).empty()) unset.push_back(reg);
    }
    return unset;
  }

  /// A product that also gets a value on the way out could not be fused into a sum below the stop.
  [[nodiscard]] bool has_product(const id_list& regs) const {
    bool found = false;
    for (const id reg : regs) {
      const instruction* const source = written_->only(reg_term(reg));
      found = found || (source != nullptr && is_fusable_product(*source));
    }
    return found;
  }

  const body* code_;
  const loop_nest* nest_;
  flow_graph graph_;
  const definitions* written_;
  const liveness* live_;
  bool is_in_step_;
  id_list meetings_before_{0};  ///< For each place in the graph's order, the blocks that have one.
};

}  // namespace chunked::detail::ptx
