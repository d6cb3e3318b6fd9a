#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <cstddef>
#include <utility>
#include <vector>

// Takes out of the body the values that a suspension would have to save although they follow from
// parameters and indices alone. They are computed at the kernel's start, in every launch.
//
//   before:  if (c) { p = out + tid; loop }      after:  p = out + tid; resume; if (c) { loop }
namespace chunked::detail::ptx {

/// The tag of an address is saved if the address is.
inline bool is_tag_of_saved(const register_source& reg, const id_list& is_invariant) {
  return reg.is == register_source::kind::tag && is_invariant[reg.number] == 0;
}

/// Returns their instructions, in an order in which they can run.
template <class Lazy = void>
std::vector<instruction> hoist_invariants(body& code) {
  const flow_graph graph(code);
  const definitions written(code, graph);
  id_list is_invariant(code.registers.size(), 0);
  std::vector<location> candidates;
  id_list uses;
  for (const id at : graph.order()) {
    for (id index = 0; index < code.blocks[at].code.size(); ++index) {
      const instruction& one = code.blocks[at].code[index];
      bool qualifies = one.has_result && written.only(one.single(0)) == &one && is_repeatable(one);
      uses.clear();
      add_uses(one, uses);
      for (const id reg : uses) qualifies = qualifies && is_invariant[reg] != 0;
      if (!qualifies || is_tag_of_saved(code.sources[one.reg(0)], is_invariant)) continue;
      is_invariant[one.reg(0)] = 1;
      candidates.push_back({at, index});
    }
  }

  const liveness live(code, graph);
  id_list is_wanted(code.registers.size(), 0);
  for (const id at : graph.order()) {
    if (!code.blocks[at].point.exists()) continue;
    for (const id reg : live.at_start_of(at)) is_wanted[reg] = 1;
  }
  for (std::size_t i = candidates.size(); i-- > 0;) {
    uses.clear();
    if (is_wanted[written.at(candidates[i]).reg(0)] != 0) add_uses(written.at(candidates[i]), uses);
    for (const id reg : uses) is_wanted[reg] = 1;
  }

  std::vector<instruction> hoisted;
  for (const location place : candidates) {
    instruction& one = code.blocks[place.block].code[place.index];
    if (is_wanted[one.reg(0)] != 0) hoisted.push_back(std::exchange(one, verbatim({})));
  }
  return hoisted;
}

}  // namespace chunked::detail::ptx
