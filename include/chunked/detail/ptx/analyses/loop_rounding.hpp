#pragma once

#include <chunked/detail/ptx/analyses/constant_factors.hpp>
#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// Finds the loops whose rounding depends on how ptxas reshapes them, because the copies that it
/// makes of their blocks bring a product and a sum together, or part them.
class loop_rounding {
 public:
  loop_rounding(const body& code, const loop_nest& nest, const definitions& written)
      : code_(&code), nest_(&nest), written_(&written), factors_(written), products_(code) {}

  /// Whether a product that has no use but sums in the loop is read in a later iteration, or after
  /// the loop. Unrolled, some of its copies are then fused and others not.
  bool carries_product(id at) {
    find_readers();
    const loop& own = nest_->all[at];
    id_list results;
    for (const id member : own.blocks) {
      for (const instruction& one : code_->blocks[member].code) add_results(one, results);
    }
    products_.clear();
    const std::size_t seam = add_iteration(own);
    id_list read_after;
    bool is_held = true;
    for (int delay = 0; delay < longest_delay && std::exchange(is_held, false); ++delay) {
      for (const id reg : results) {
        const id product = products_.held_by(reg, seam);
        is_held = is_held || product != none;
        if (product != none && is_read_outside(at, reg)) read_after.push_back(product);
      }
      if (is_held) add_iteration(own);
    }
    bool carries = products_.is_open_at(seam);
    for (const id product : read_after) carries = carries || products_.has_only_sums(product);
    return carries;
  }

  /// With a constant number of trips, ptxas joins some first and last iterations to the blocks
  /// around the loop, or all of them.
  bool fuses_at_ends(id at, bool may_vanish) {
    const loop& own = nest_->all[at];
    const block& next = code_->blocks[nest_->after(*code_, at)];
    products_.clear();
    const std::size_t start = products_.add(code_->blocks[nest_->above.parent(own.header)]);
    add_iteration(own);
    if (!may_vanish) add_iteration(own, true);
    const std::size_t end = add_iteration(own, !may_vanish);
    products_.add(next, !may_vanish);
    if (products_.is_open_at(start) || products_.is_open_at(end)) return true;
    products_.clear();
    const std::size_t last = add_iteration(own);
    products_.add(next);
    return products_.is_open_at(last);
  }

  /// Like fuses_at_ends(), for a product with a constant factor, which need not be near its sum:
  /// one that a sum in the loop starts from, or one in the loop that a sum after it uses.
  bool fuses_from_afar(id at) {
    find_readers();
    for (const id member : nest_->all[at].blocks) {
      for (const instruction& one : code_->blocks[member].code) {
        if (one.has_result && one.reg(0) != none && crosses_border(at, one.reg(0))) return true;
      }
    }
    return false;
  }

  /// Whether a copy of this block would join or part a product and its sum. Of a loop that is
  /// tested at its top, ptxas puts a copy of the header before it and one at its end, so that loop
  /// then gets no poll. Of a cycle with several entries it copies any block, so that kernel is then
  /// not sliced.
  bool fuses_when_copied(id copied) {
    find_readers();
    for (const id from : nest_->graph.predecessors(copied)) {
      products_.clear();
      const id_list& further = nest_->graph.predecessors(from);
      if (further.size() == 1 && only_copies(code_->blocks[from]))
        products_.add(code_->blocks[further[0]]);
      const std::size_t seam = products_.add(code_->blocks[from]);
      products_.add(code_->blocks[copied]);
      if (products_.is_open_at(seam)) return true;
    }
    bool fuses = false;
    for (const instruction& one : code_->blocks[copied].code) {
      fuses = fuses || feeds_other_block(one, copied) || takes_one_of_several(one);
    }
    return fuses;
  }

  /// For the cycles that are no loops. In the graph's order, their blocks lie between the ends of
  /// the edge that closes them.
  bool cycles_fuse() {
    const flow_graph& graph = nest_->graph;
    for (const edge& closing : nest_->irreducible) {
      for (id rank = graph.rank(closing.to); rank <= graph.rank(closing.from); ++rank) {
        if (fuses_when_copied(graph.order()[rank])) return true;
      }
    }
    return false;
  }

 private:
  /// In iterations, for a product that is handed on from register to register.
  static constexpr int longest_delay = 16;

  static bool only_copies(const block& own) {
    bool copies = true;
    for (const instruction& one : own.code) copies = copies && one.base() == "mov";
    return copies;
  }

  std::size_t add_iteration(const loop& own, bool is_apart = false) {
    std::size_t end = 0;
    for (const id at : own.blocks) end = products_.add(code_->blocks[at], is_apart);
    return end;
  }

  [[nodiscard]] bool is_read_outside(id at, id reg) const {
    bool is_read = false;
    for (const id reader : readers_of_[reg]) is_read = is_read || !nest_->contains(at, reader);
    return is_read;
  }

  [[nodiscard]] bool crosses_border(id at, id reg) const {
    if (sums_of_[reg].empty()) return false;
    bool crosses = false;
    for (const location place : written_->of(reg)) {
      if (!makes_constant_product(written_->at(place))) continue;
      const bool is_inside = nest_->contains(at, place.block);
      for (const id sum : sums_of_[reg]) crosses = crosses || nest_->contains(at, sum) != is_inside;
    }
    return crosses;
  }

  [[nodiscard]] bool feeds_other_block(const instruction& one, id at) const {
    if (factors_.find_in(one) == 0) return false;
    bool feeds = false;
    for (const id sum : sums_of_[one.reg(0)]) feeds = feeds || sum != at;
    return feeds;
  }

  /// Whether it is a sum, one of whose operands has several sources, a constant's product among
  /// them.
  [[nodiscard]] bool takes_one_of_several(const instruction& one) const {
    bool takes = false;
    for (const id reg : {one.reg(1), one.reg(2)}) {
      if (reg == none || written_->of(reg).size() < 2 || !is_fusable_sum(one)) continue;
      for (const location place : written_->of(reg))
        takes = takes || makes_constant_product(written_->at(place));
    }
    return takes;
  }

  [[nodiscard]] bool makes_constant_product(const instruction& one) const {
    const instruction* const copied = one.base() == "mov" ? written_->only(one.single(1)) : nullptr;
    return factors_.find_in(copied != nullptr ? *copied : one) != 0;
  }

  void find_readers() {
    if (!sums_of_.empty()) return;
    sums_of_.resize(code_->registers.size());
    readers_of_.resize(code_->registers.size());
    id_list uses;
    for (const id at : nest_->graph.order()) {
      for (const instruction& one : code_->blocks[at].code) {
        uses.clear();
        add_uses(one, uses);
        const bool is_sum = is_fusable_sum(one);
        for (const id reg : uses) {
          readers_of_[reg].push_back(at);
          if (is_sum) sums_of_[reg].push_back(at);
        }
      }
    }
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  constant_factors factors_;
  fused_products products_;
  std::vector<id_list> readers_of_;  ///< For each register, the blocks that read it,
  std::vector<id_list> sums_of_;     ///< and those that do so in a sum.
};

}  // namespace chunked::detail::ptx
