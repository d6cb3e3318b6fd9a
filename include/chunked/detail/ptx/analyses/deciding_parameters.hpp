#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/analyses/job_reads.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <vector>

namespace chunked::detail::ptx {

/// The registers that say which way a thread goes, or how long it sleeps. The list is just `none`
/// if the kernel has a call, whose callee may have more.
template <class Lazy = void>
id_list deciding_registers(const body& code, const flow_graph& graph) {
  id_list found;
  for (const id at : graph.order()) {
    if (code.blocks[at].condition != none) found.push_back(code.blocks[at].condition);
    for (const instruction& one : code.blocks[at].code) {
      if (one.does == effect::call) return {none};
      if (one.base() == "nanosleep") add_uses(one, found);
    }
  }
  return found;
}

/// The parameters whose values cannot change how many instructions a thread runs, by their numbers.
/// There are none if that depends on memory, through which any might reach it.
template <class Lazy = void>
CHUNKED_DETAIL_COLD id_list undeciding_parameters(const body& code, const id_list& parameters) {
  const flow_graph graph(code);
  const definitions written(code, graph);
  id_list is_seen(code.registers.size());
  id_list decides(parameters.size());
  for (id_list open = deciding_registers<Lazy>(code, graph); !open.empty();) {
    const id reg = open.back();
    open.pop_back();
    if (reg == none) return {};
    if (is_seen[reg]++ != 0) continue;
    for (const location& place : written.of(reg)) {
      const instruction& one = written.at(place);
      add_uses(one, open);
      if (one.does == effect::compute) continue;
      const id argument = one.does == effect::constant_read
                              ? argument_read_by(one, reg, parameters).argument
                              : none;
      if (argument == none) return {};
      decides[argument] = 1;
    }
  }
  id_list others;
  for (id i = 0; i < decides.size(); ++i) {
    if (decides[i] == 0) others.push_back(i);
  }
  return others;
}

}  // namespace chunked::detail::ptx
