#pragma once

#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

namespace chunked::detail::ptx {

/// Where a function has instructions for which ptxas may give it a YIELD at its entry.
struct yielding_reads {
  bool outside_loops{};
  /// These count only if unrolling moves a copy out of the loop, which cannot be foreseen.
  bool in_loops{};
};

/// @param is_needed For each register, whether anything reads it.
inline bool is_yielding_read(const instruction& one, const id_list& is_needed) {
  if (one.base() == "red") return !one.has(".global");
  if (one.base() == "atom") return true;
  if (one.does != effect::strong_read || one.has(".nc")) return false;
  // ptxas drops a load that is only uncached, if nothing uses it.
  bool is_kept = !has_any(one, ".cg .cv");
  id_list results;
  add_results(one, results);
  for (const id reg : results) is_kept = is_kept || is_needed[reg] != 0;
  return is_kept;
}

template <class Lazy = void>
yielding_reads find_yielding_reads(const body& code, const id_list& is_needed) {
  const loop_nest nest(code);
  yielding_reads found;
  for (const id at : nest.graph.order()) {
    bool& place = nest.loop_of(at) == none ? found.outside_loops : found.in_loops;
    for (const instruction& one : code.blocks[at].code) {
      place = place || is_yielding_read(one, is_needed);
    }
  }
  return found;
}

}  // namespace chunked::detail::ptx
