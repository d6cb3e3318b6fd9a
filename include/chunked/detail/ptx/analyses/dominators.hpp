#pragma once

#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <cstddef>

namespace chunked::detail::ptx {

/// A block dominates another if every path from the entry to that one passes through it.
class dominators {
 public:
  explicit dominators(const flow_graph& graph)
      : parent_(graph.size(), none), first_(graph.size(), 0), count_(graph.size(), 1) {
    parent_[0] = 0;
    while (improve(graph)) {
    }
    // A block and those that it dominates get consecutive numbers.
    const id_list& order = graph.order();
    for (std::size_t i = order.size() - 1; i > 0; --i)
      count_[parent_[order[i]]] += count_[order[i]];
    id_list taken(graph.size(), 1);
    for (std::size_t i = 1; i < order.size(); ++i) {
      const id above = parent_[order[i]];
      first_[order[i]] = first_[above] + taken[above];
      taken[above] += count_[order[i]];
    }
  }

  /// The nearest other block that dominates this one. For the entry, the entry.
  [[nodiscard]] id parent(id block) const { return parent_[block]; }

  [[nodiscard]] bool dominates(id upper, id lower) const {
    return first_[lower] - first_[upper] < count_[upper];
  }

 private:
  bool improve(const flow_graph& graph) {
    bool changed = false;
    for (const id at : graph.order()) {
      id common = at == 0 ? 0 : none;
      for (const id from : graph.predecessors(at)) {
        if (parent_[from] != none) common = common == none ? from : meet(graph, common, from);
      }
      changed = changed || parent_[at] != common;
      parent_[at] = common;
    }
    return changed;
  }

  [[nodiscard]] id meet(const flow_graph& graph, id one, id other) const {
    while (one != other) {
      id& later = graph.rank(one) > graph.rank(other) ? one : other;
      later = parent_[later];
    }
    return one;
  }

  id_list parent_;
  id_list first_;
  id_list count_;
};

}  // namespace chunked::detail::ptx
