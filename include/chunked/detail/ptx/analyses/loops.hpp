#pragma once

#include <chunked/detail/ptx/analyses/dominators.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/obstacle.hpp>

#include <cstddef>
#include <vector>

namespace chunked::detail::ptx {

struct loop {
  id header{};        ///< The only block at which it is entered.
  id_list latches{};  ///< The blocks that lead back there.
  id parent = none;
  id_list blocks{};  ///< With those of inner loops, in the flow graph's order.
  id_list exits{};   ///< Those of them that may leave it.
};

struct edge {
  id from;
  id to;
};

/// A body's loops, and the analyses that they are found with.
class loop_nest {
 public:
  /// It bounds the work of the analyses that visit each loop's blocks.
  static constexpr std::size_t deepest = 64;

  /// @param has_strips Each strip is a loop too.
  explicit loop_nest(const body& code, bool has_strips = false)
      : graph(code), above(graph), innermost_(code.blocks.size(), none) {
    const id_list& order = graph.order();
    for (std::size_t i = order.size(); i-- > 0;) find_loop_at(order[i]);
    for (const id at : order) {
      std::size_t depth = 0;
      for (id outer = innermost_[at]; outer != none; outer = all[outer].parent) {
        if (++depth > deepest + (has_strips ? 1 : 0))
          allow_only(slicing::not_at_all, "loops nested over 64 deep");
        all[outer].blocks.push_back(at);
      }
    }
    for (const id at : order) {
      for (const id target : code.blocks[at].next) {
        for (id left = innermost_[at]; left != none && !contains(left, target);
             left = all[left].parent) {
          all[left].exits.push_back(at);
        }
      }
    }
  }

  /// The same graph, in an order in which a loop's blocks come before those after it.
  [[nodiscard]] flow_graph with_loops_together(const body& code) const {
    id_list depths(code.blocks.size(), 0);
    for (const loop& one : all) {
      for (const id at : one.blocks) ++depths[at];
    }
    return flow_graph(code, &depths);
  }

  /// The innermost loop that holds a block, or `none`.
  [[nodiscard]] id loop_of(id block) const { return innermost_[block]; }

  [[nodiscard]] bool contains(id outer, id block) const {
    id at = innermost_[block];
    while (at < outer) at = all[at].parent;
    return at == outer;
  }

  /// Whether each iteration that is repeated has come to a block.
  [[nodiscard]] bool repeats_through(const loop& own, id block) const {
    bool is_passed = true;
    for (const id latch : own.latches) is_passed = is_passed && above.dominates(block, latch);
    return is_passed;
  }

  /// The block that a loop with one exit leaves to.
  [[nodiscard]] id after(const body& code, id at) const {
    const id_list& next = code.blocks[all[at].exits[0]].next;
    return next[contains(at, next[0]) ? 1 : 0];
  }

  flow_graph graph;
  dominators above;
  std::vector<loop> all;  ///< A loop comes before those that hold it.
  /// Edges that close a cycle which can be entered at several blocks, and so is no loop.
  std::vector<edge> irreducible;

 private:
  void find_loop_at(id header) {
    loop found{header};
    for (const id from : graph.predecessors(header)) {
      if (above.dominates(header, from)) {
        found.latches.push_back(from);
      } else if (graph.rank(from) > graph.rank(header)) {
        irreducible.push_back({from, header});
      }
    }
    if (found.latches.empty()) return;
    const auto own = static_cast<id>(all.size());
    all.push_back(found);
    innermost_[header] = own;
    for (id_list work = found.latches; !work.empty();) {
      id at = work.back();
      work.pop_back();
      id inner = innermost_[at];
      while (inner != none && all[inner].parent != none) inner = all[inner].parent;
      if (inner == own) continue;
      if (inner == none) {
        innermost_[at] = own;
      } else {
        all[inner].parent = own;
        at = all[inner].header;
      }
      for (const id from : graph.predecessors(at)) work.push_back(from);
    }
  }

  id_list innermost_;
};

}  // namespace chunked::detail::ptx
