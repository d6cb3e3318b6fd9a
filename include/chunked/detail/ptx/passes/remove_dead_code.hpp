#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <utility>
#include <vector>

// Drops what only computes values that nothing reads, as ptxas does before it fuses products. An
// atomic operation whose result is not read counts as a write from then on, since it cannot wait.
//
//   before:  t = a * b; u = t + c; v = t * t; store u;      after:  t = a * b; u = t + c; store u;
namespace chunked::detail::ptx {

/// Even an unused `activemask` changes how ptxas unrolls a loop.
inline bool is_removable(const instruction& one) {
  return one.has_result && one.base() != "activemask" &&
         (one.does == effect::compute || one.does == effect::constant_read);
}

/// For each register, whether something that stays may read it.
template <class Lazy = void>
id_list find_needed_registers(const body& code) {
  const flow_graph graph(code);
  const definitions written(code, graph);
  id_list work;
  for (const id at : graph.order()) {
    const block& own = code.blocks[at];
    for (const id reg : {own.condition, own.point.waiting_since,
                         own.point.mask.kind == term_kind::reg ? own.point.mask.index : none}) {
      if (reg != none) work.push_back(reg);
    }
    for (const id reg : own.observed) work.push_back(reg);
    for (const instruction& one : code.blocks[at].code) {
      if (!is_removable(one)) add_uses(one, work);
    }
  }
  id_list is_needed(code.registers.size(), 0);
  while (!work.empty()) {
    const id reg = work.back();
    work.pop_back();
    if (std::exchange(is_needed[reg], 1) != 0) continue;
    for (const location place : written.of(reg)) add_uses(written.at(place), work);
  }
  return is_needed;
}

/// For a body that returns nothing in registers.
template <class Lazy = void>
void remove_dead_code(body& code) {
  const id_list is_needed = find_needed_registers(code);
  id_list results;
  for (block& own : code.blocks) {
    std::vector<instruction> old = std::exchange(own.code, {});
    for (instruction& one : old) {
      results.clear();
      add_results(one, results);
      bool is_read = false;
      for (const id reg : results) is_read = is_read || is_needed[reg] != 0;
      if (!is_read && one.does == effect::strong_read && one.base() == "atom")
        one.does = effect::write;
      if (is_read || !is_removable(one)) own.code.push_back(std::move(one));
    }
  }
}

}  // namespace chunked::detail::ptx
