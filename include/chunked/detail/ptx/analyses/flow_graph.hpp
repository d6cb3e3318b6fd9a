#pragma once

#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace chunked::detail::ptx {

/// The reachable blocks of a body, and their edges read backwards.
class flow_graph {
 public:
  /// @param depths If given, how many loops hold each block. The order then keeps loops together.
  explicit flow_graph(const body& code, const id_list* depths = nullptr)
      : rank_(code.blocks.size(), none), predecessors_(code.blocks.size()) {
    id_list path{0};
    id_list taken(code.blocks.size(), 0);
    rank_[0] = 0;
    while (!path.empty()) {
      const id at = path.back();
      const id_list& next = code.blocks[at].next;
      if (taken[at] == next.size()) {
        order_.push_back(at);
        path.pop_back();
        continue;
      }
      const bool is_swapped = next.size() == 2 && comes_first(code, depths, next[0], next[1]);
      const id target = next[taken[at]++ ^ (is_swapped ? 1U : 0U)];
      predecessors_[target].push_back(at);
      if (rank_[target] == none) path.push_back(target);
      rank_[target] = 0;
    }
    std::reverse(order_.begin(), order_.end());
    for (id i = 0; i < order_.size(); ++i) rank_[order_[i]] = i;
  }

  /// In reverse postorder: only an edge that closes a cycle leads to an earlier block.
  [[nodiscard]] const id_list& order() const { return order_; }
  /// A block's place in that order.
  [[nodiscard]] id rank(id block) const { return rank_[block]; }
  /// One for each edge.
  [[nodiscard]] const id_list& predecessors(id block) const { return predecessors_[block]; }
  /// Of all blocks, reachable or not.
  [[nodiscard]] std::size_t size() const { return rank_.size(); }

 private:
  /// The order keeps to that of the source, but an early return stands right at its branch.
  static bool comes_first(const body& code, const id_list* depths, id one, id other) {
    const auto only_exits = [&](id at) {
      const block& own = code.blocks[at];
      return own.end == ending::exit && own.code.size() == 1 &&
             own.code[0].does == effect::verbatim;
    };
    if (depths != nullptr && (*depths)[one] != (*depths)[other]) {
      return (*depths)[one] > (*depths)[other];
    }
    if (only_exits(one) != only_exits(other)) return only_exits(one);
    return one < other;
  }

  id_list order_;
  id_list rank_;
  std::vector<id_list> predecessors_;
};

}  // namespace chunked::detail::ptx
