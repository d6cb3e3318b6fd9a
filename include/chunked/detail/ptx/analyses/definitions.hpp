#pragma once

#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <vector>

namespace chunked::detail::ptx {

struct location {
  id block = none;
  id index{};
};

/// Where each register is written. It holds for as long as no instruction moves.
class definitions {
 public:
  definitions(const body& code, const flow_graph& graph)
      : code_(&code), places_(code.registers.size()) {
    id_list results;
    for (const id at : graph.order()) {
      const std::vector<instruction>& list = code.blocks[at].code;
      for (id index = 0; index < list.size(); ++index) {
        results.clear();
        add_results(list[index], results);
        for (const id reg : results) places_[reg].push_back({at, index});
      }
    }
  }

  [[nodiscard]] const std::vector<location>& of(id reg) const { return places_[reg]; }

  [[nodiscard]] const instruction& at(location place) const {
    return code_->blocks[place.block].code[place.index];
  }

  /// The one instruction that gives a term its value, if there is one and it is not predicated.
  [[nodiscard]] const instruction* only(const term& value) const {
    if (value.kind != term_kind::reg || places_[value.index].size() != 1) return nullptr;
    const instruction& one = at(places_[value.index][0]);
    return one.guard == none && one.reg(0) == value.index ? &one : nullptr;
  }

  /// The number that a register is a copy of, or else the term itself.
  [[nodiscard]] term folded(const term& value) const {
    term source = value;
    for (int steps = 0; steps < 8; ++steps) {
      const instruction* const copy = only(source);
      if (copy == nullptr || copy->base() != "mov") break;
      source = copy->single(1);
    }
    return source.kind == term_kind::number ? source : value;
  }

  /// What the instruction at a place copies, or an empty text. Compilers set several registers from
  /// one that they write again later, so this looks through such a one.
  [[nodiscard]] term copied_at(location place, const flow_graph& graph) const {
    for (int steps = 0; steps < 8 && place.block != none; ++steps) {
      const instruction& copy = at(place);
      if (copy.base() != "mov" || copy.guard != none || copy.reg(0) == none) break;
      if (copy.reg(1) == none || of(copy.reg(1)).size() == 1) return copy.single(1);
      place = last_write(copy.reg(1), place, graph);
    }
    return {};
  }

  /// Before a place, on the only way there.
  [[nodiscard]] location last_write(id reg, location place, const flow_graph& graph) const {
    for (int steps = 0; steps < 4; ++steps) {
      location found;
      for (const location write : of(reg)) {
        if (write.block == place.block && write.index < place.index) found = write;
      }
      const id_list& before = graph.predecessors(place.block);
      if (found.block != none || before.size() != 1) return found;
      place = {before[0], none};
    }
    return {};
  }

 private:
  const body* code_;
  std::vector<std::vector<location>> places_;
};

}  // namespace chunked::detail::ptx
