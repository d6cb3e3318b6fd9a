#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <cstddef>
#include <vector>

// Makes a way back in at each statement that a checkpoint names, and that has no poll or guard. A
// statement at which that would change the result gets none, and the file is then refused.
//
//   before:  a; b;      after:  a; entry; b;
namespace chunked::detail::ptx {

/// The block is `none` if the statement has a point already, or is gone. The index of an ending is
/// that after the block's code.
template <class Lazy = void>
location find_statement(const body& code, const flow_graph& graph, const origin& wanted) {
  location found;
  for (const id at : graph.order()) {
    const block& own = code.blocks[at];
    if (own.point.exists() && own.point.from.is(wanted)) return {};
    for (id index = 0; found.block == none && index <= own.code.size(); ++index) {
      const origin& from = index < own.code.size() ? own.code[index].from : own.end_from;
      if (from.is(wanted)) found = {at, index};
    }
  }
  return found;
}

template <class Lazy = void>
bool may_enter_at(const body& code, const flow_graph& graph, location place) {
  const block& own = code.blocks[place.block];
  fused_products products(code);
  products.add(own);
  if (own.must_stay_whole || products.is_open_at(place.index)) return false;

  // A thread that came in between a guard and its operation would miss the guard.
  for (std::size_t i = 0; i < place.index; ++i) {
    if (is_meeting(own.code[i])) return true;
  }
  const id_list& before = graph.predecessors(place.block);
  return before.empty() || !code.blocks[before[0]].point.precedes_meeting;
}

/// Returns whether it has placed any.
template <class Lazy = void>
bool place_entries(body& code, const std::vector<origin>& entries) {
  bool has_placed = false;
  for (const origin& wanted : entries) {
    const flow_graph graph(code);
    const location place = find_statement(code, graph, wanted);
    if (place.block == none || !may_enter_at(code, graph, place)) continue;
    suspension_point point{point_kind::entry};
    point.from = wanted;
    code.insert_point(place.block, place.index, point);
    has_placed = true;
  }
  return has_placed;
}

}  // namespace chunked::detail::ptx
