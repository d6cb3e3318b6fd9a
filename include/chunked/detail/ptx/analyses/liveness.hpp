#pragma once

#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <vector>

namespace chunked::detail::ptx {

/// For each block, the registers whose values at its start may be read later, in ascending order.
///
/// It walks back from each register's uses, so its work is in step with the size of the result.
class liveness {
 public:
  liveness(const body& code, const flow_graph& graph)
      : code_(&code),
        read_in_(code.registers.size()),
        written_in_(code.registers.size()),
        live_(code.blocks.size()) {
    for (const id at : graph.order()) scan(at);
    id_list writer(code.blocks.size(), none);
    for (id reg = 0; reg < code.registers.size(); ++reg) {
      for (const id at : written_in_[reg]) writer[at] = reg;
      id_list& work = read_in_[reg];
      while (!work.empty()) {
        const id at = work.back();
        work.pop_back();
        if (ends_with(live_[at], reg)) continue;
        live_[at].push_back(reg);
        for (const id from : graph.predecessors(at)) {
          if (writer[from] != reg) work.push_back(from);
        }
      }
    }
  }

  [[nodiscard]] const id_list& at_start_of(id block) const { return live_[block]; }

 private:
  static bool ends_with(const id_list& list, id last) {
    return !list.empty() && list.back() == last;
  }

  void note_read(id reg, id at) {
    if (!ends_with(written_in_[reg], at) && !ends_with(read_in_[reg], at)) {
      read_in_[reg].push_back(at);
    }
  }

  void scan(id at) {
    const block& scanned = code_->blocks[at];
    id_list regs;
    if (scanned.point.waiting_since != none) note_read(scanned.point.waiting_since, at);
    if (scanned.point.mask.kind == term_kind::reg) note_read(scanned.point.mask.index, at);
    for (const id reg : scanned.observed) note_read(reg, at);
    for (const instruction& one : scanned.code) {
      regs.clear();
      add_uses(one, regs);
      for (const id reg : regs) note_read(reg, at);
      regs.clear();
      if (one.guard == none) add_results(one, regs);
      // An instruction may write only one element of a vector.
      for (const id reg : regs) {
        if (!begins_with(code_->registers[reg], ".v")) written_in_[reg].push_back(at);
      }
    }
    if (scanned.condition != none) note_read(scanned.condition, at);
  }

  const body* code_;
  std::vector<id_list> read_in_;  ///< The blocks that read a register before they write it.
  std::vector<id_list> written_in_;
  std::vector<id_list> live_;
};

}  // namespace chunked::detail::ptx
