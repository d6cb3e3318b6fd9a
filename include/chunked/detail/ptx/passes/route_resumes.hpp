#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/parse/declarations.hpp>
#include <chunked/detail/ptx/passes/route_suspensions.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

// Plans how a thread gets back to where it was suspended, and what it saves.
//
// A jump straight into a loop would keep the lanes of a warp apart for good, and make ptxas treat
// the loop's invariants as variables. So a resuming thread stops at stations: the header of each
// loop around its point, and each branch and join above it. Each register is restored on the way to
// the first station from which it stays live.
//
//   before:  outer: ... inner: ... poll;
//   after:   if (resuming) { restore n; goto outer; }
//            outer: if (resuming) { restore i; goto inner; } ...
namespace chunked::detail::ptx {

struct saved_register {
  id reg;
  std::uint32_t offset;  ///< In the thread's staging array.
};

/// A node of the tree of routes. The root is the kernel's start.
struct route_step {
  id block{};
  bool is_last{};  ///< The thread goes on with its work here. Otherwise this is a station.
  id parent = none;
  id_list children{};
  /// The last steps are numbered from 1, such that those under any step are consecutive.
  std::uint32_t first_number{};
  std::uint32_t numbers{};
  id_list wanted{};                      ///< The registers that hold saved values on arrival.
  std::vector<saved_register> saved{};   ///< The same, with their places.
  std::vector<saved_register> loaded{};  ///< Those of them that are restored on the way here.
  id_list unset{};                       ///< Live here, but not on any route from here.
  std::uint32_t bytes{};                 ///< Of the staging array, up to here.
};

struct resume_routes {
  std::vector<route_step> steps;  ///< Each comes after its parent.
  id_list last_step_at;           ///< For each block.
  id_list station_at;
  std::uint32_t staging_bytes = sizeof(staging_head);
  bool keeps_branches{};
  suspension_routes out;
};

/// The bytes that a register takes in the staging array, or 0 if it cannot be saved.
inline std::uint32_t saved_bytes(std::string_view type) {
  const std::uint64_t bytes = type_bytes(type);
  if (type == ".pred" || bytes == 2 || bytes == 4) return 4;
  return bytes == 8 ? 8 : 0;
}

inline id resume_block(const body& code, id point) {
  return code.blocks[point].point.is_poll() ? code.blocks[point].next[0] : point;
}

template <class Lazy = void>
class resume_router {
 public:
  explicit resume_router(const body& code)
      : code_(&code), nest_(code, true), written_(code, nest_.graph), live_(code, nest_.graph) {}

  /// @param keeps_branches Without it, only the headers of loops are stations.
  resume_routes run(bool keeps_branches, bool is_in_step) {
    const std::size_t count = code_->blocks.size();
    id_list is_target(count, 0);
    id_list is_station(count, 0);
    for (const id at : nest_.graph.order()) {
      if (!code_->blocks[at].point.exists()) continue;
      is_target[resume_block(*code_, at)] = 1;
      for (id in = nest_.loop_of(at); in != none; in = nest_.all[in].parent) {
        is_station[nest_.all[in].header] = 1;
      }
    }
    routes_.keeps_branches = keeps_branches;
    if (keeps_branches) {
      add_branches_and_joins(is_target, is_station);
      routes_.out = suspension_router<Lazy>(*code_, nest_, written_, live_, is_in_step).run();
    }
    build_tree(is_target, is_station);
    for (std::size_t i = routes_.steps.size(); i-- > 1;) find_wanted(routes_.steps[i]);
    routes_.steps[0].first_number = 1;
    routes_.steps[0].bytes = sizeof(staging_head);
    for (const route_step& parent : routes_.steps) lay_out_children(parent);
    return routes_;
  }

 private:
  /// Those that have a loop or a point between them, as far as the graph's order tells.
  void add_branches_and_joins(const id_list& is_target, id_list& is_station) const {
    const flow_graph& graph = nest_.graph;
    id_list marked_before{0};
    for (const id at : graph.order()) {
      marked_before.push_back(marked_before.back() + (is_target[at] | is_station[at]));
    }
    for (const id join : graph.order()) {
      const id in = nest_.loop_of(join);
      if (graph.predecessors(join).size() < 2 || (in != none && nest_.all[in].header == join))
        continue;
      const id branch = nest_.above.parent(join);
      if (marked_before[graph.rank(join)] == marked_before[graph.rank(branch) + 1]) continue;
      is_station[join] = is_station[branch] = 1;
    }
    is_station[0] = 0;
  }

  void build_tree(const id_list& is_target, const id_list& is_station) {
    const id_list& order = nest_.graph.order();
    // The nearest station that dominates each block, and whose loops all hold it.
    id_list nearest(code_->blocks.size(), 0);
    for (const id at : order) {
      const id above = nest_.above.parent(at);
      id station = is_station[above] != 0 ? above : nearest[above];
      while (station != 0 && nest_.loop_of(station) != none &&
             !nest_.contains(nest_.loop_of(station), at)) {
        station = nearest[station];
      }
      nearest[at] = station;
    }
    id_list is_passed(code_->blocks.size(), 0);
    for (std::size_t i = order.size(); i-- > 1;) {
      if ((is_target[order[i]] | is_passed[order[i]]) != 0) is_passed[nearest[order[i]]] = 1;
    }
    routes_.last_step_at = routes_.station_at = id_list(code_->blocks.size(), none);
    routes_.steps.emplace_back();
    for (const id at : order) {
      if (at == 0) continue;
      const id parent = nearest[at] == 0 ? 0 : routes_.station_at[nearest[at]];
      if (is_target[at] != 0) routes_.last_step_at[at] = add_step(at, true, parent);
      if (is_passed[at] != 0) routes_.station_at[at] = add_step(at, false, parent);
    }
  }

  id add_step(id at, bool is_last, id parent) {
    const auto added = static_cast<id>(routes_.steps.size());
    routes_.steps.push_back({at, is_last, parent});
    routes_.steps[parent].children.push_back(added);
    return added;
  }

  /// A register that the body never writes is hoisted, or has no value.
  void find_wanted(route_step& step) {
    wanted_by_.resize(code_->registers.size(), none);
    step.numbers = step.is_last ? 1 : 0;
    for (const id child : step.children) {
      step.numbers += routes_.steps[child].numbers;
      for (const id reg : routes_.steps[child].wanted) wanted_by_[reg] = step.block;
    }
    for (const id reg : live_.at_start_of(step.block)) {
      if (written_.of(reg).empty()) continue;
      const bool is_wanted = step.is_last || wanted_by_[reg] == step.block;
      if (saved_bytes(code_->registers[reg]) != 0) {
        (is_wanted ? step.wanted : step.unset).push_back(reg);
      } else if (is_wanted) {
        allow_only(slicing::between_blocks,
                   reg == carry_flag ? "a carry flag that lives across a loop or a barrier"
                                     : joined({"a register of the type ", code_->registers[reg],
                                               " that lives across a loop or a barrier"}));
      }
    }
  }

  void lay_out_children(const route_step& parent) {
    std::uint32_t number = parent.first_number;
    for (const id child : parent.children) {
      route_step& step = routes_.steps[child];
      step.first_number = number;
      number += step.numbers;
      step.bytes = parent.bytes;
      for (const id reg : step.wanted) {
        const auto known = std::lower_bound(parent.wanted.begin(), parent.wanted.end(), reg);
        if (known != parent.wanted.end() && *known == reg) {
          step.saved.push_back(
              parent.saved[static_cast<std::size_t>(known - parent.wanted.begin())]);
          continue;
        }
        const std::uint32_t size = saved_bytes(code_->registers[reg]);
        step.saved.push_back({reg, static_cast<std::uint32_t>(round_up(step.bytes, size))});
        step.loaded.push_back(step.saved.back());
        step.bytes = step.saved.back().offset + size;
      }
      routes_.staging_bytes = (std::max)(routes_.staging_bytes, step.bytes);
    }
  }

  const body* code_;
  loop_nest nest_;
  definitions written_;
  liveness live_;
  resume_routes routes_;
  id_list wanted_by_;  ///< For each register, the last station under which it is wanted.
};

}  // namespace chunked::detail::ptx
