#pragma once

#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <cstddef>
#include <utility>

// Makes blocks as long as ptxas will, and empties those that cannot be reached.
//
//   before:  a; bra X;  ...  X: bra Y;  ...  Y: b;        after:  a; b;
namespace chunked::detail::ptx {

template <class Lazy = void>
void skip_empty_blocks(body& code) {
  const auto is_empty = [&](id at) {
    return code.blocks[at].code.empty() && code.blocks[at].end == ending::jump;
  };
  for (block& from : code.blocks) {
    for (id& target : from.next) {
      // The limit is for a cycle of empty blocks.
      for (int steps = 0; steps < 16 && is_empty(target); ++steps) {
        target = code.blocks[target].next[0];
      }
    }
    if (from.end == ending::branch && from.next[0] == from.next[1]) from.jump_to(from.next[0]);
  }
}

template <class Lazy = void>
void simplify_graph(body& code) {
  skip_empty_blocks(code);
  const flow_graph graph(code);
  for (id at = 0; at < code.blocks.size(); ++at) {
    if (graph.rank(at) == none) code.blocks[at] = {};
  }
  for (const id at : graph.order()) {
    block& first = code.blocks[at];
    while (first.end == ending::jump && graph.predecessors(first.next[0]).size() == 1) {
      block second = std::exchange(code.blocks[first.next[0]], {});
      for (instruction& one : second.code) first.code.push_back(std::move(one));
      second.code = std::move(first.code);
      first = std::move(second);
    }
  }
}

}  // namespace chunked::detail::ptx
