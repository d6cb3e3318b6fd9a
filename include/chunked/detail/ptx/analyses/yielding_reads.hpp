#pragma once

#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

// ptxas adds a YIELD to the entry of a function that lanes may call apart, if outside its loops the
// function has any of these:
//
// - an `atom`, or a `red` that is neither .global nor .async;
// - a test of an mbarrier, or `cp.async.mbarrier`;
// - a volatile or ordered load;
// - a .ca, .cg or .cv load of global memory whose value is used.
//
// A .nc load does not count. Under -G, atomicCAS is such a function. ../runtime/yields.hpp keeps
// the YIELD when the function is inlined.
namespace chunked::detail::ptx {

/// Where a function has instructions for which ptxas may give it a YIELD at its entry.
struct yielding_reads {
  bool outside_loops{};
  /// These count only if unrolling moves a copy out of the loop, which cannot be foreseen. So a
  /// kernel that inlines such a function runs as one launch if it may wait and has no polls.
  bool in_loops{};
};

/// @param is_needed For each register, whether anything reads it.
inline bool is_yielding_read(const instruction& one, const id_list& is_needed) {
  if (one.base() == "red") return !has_any(one, ".global .async");
  if (one.base() == "atom" || has_any(one, ".test_wait .try_wait") ||
      begins_with(one.opcode, "cp.async.mbarrier")) {
    return true;
  }
  if (one.base() != "ld" || !is_strong_load(one) || one.has(".nc")) return false;
  if (!has_any(one, ".ca .cg .cv")) return true;
  // A choice of cache holds only for global memory, and does not keep a load that nothing uses.
  if (has_any(one, ".shared .local .const .param")) return false;
  bool is_kept = false;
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
