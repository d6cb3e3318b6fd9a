#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/fused_products.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

namespace chunked::detail::ptx {

/// Unless a loop's test is for equality, ptxas may write out its last iterations apart from the
/// others. It drops from them what only a further iteration would need, loads, shuffles and
/// branches included. A product may then be left with sums alone, and be fused, or with one sum,
/// and be preferred to another. After a strip, a further iteration can always follow, so a loop in
/// which this makes a difference gets no poll.
class last_iterations {
 public:
  last_iterations(const body& code, const loop_nest& nest, const definitions& written)
      : code_(&code), nest_(&nest), written_(&written), products_(code) {}

  /// Whether the last iterations of a loop with one exit fuse anything that those of a strip would
  /// not.
  bool fuse_more_than_a_strip(id at) {
    bool has_product = false;
    for (const id member : nest_->all[at].blocks) {
      for (const instruction& one : code_->blocks[member].code)
        has_product = has_product || is_fusable_product(one);
    }
    if (!has_product) return false;
    const liveness& live = live_ ? *live_ : live_.emplace(*code_, nest_->graph);
    id_list read_later = live.at_start_of(nest_->after(*code_, at));
    const fusions in_original = find_fused(at, read_later);
    for (const id reg : live.at_start_of(nest_->all[at].header)) read_later.push_back(reg);
    const fusions in_strip = find_fused(at, read_later);
    return !has_all(in_strip.products, in_original.products) ||
           !has_all(in_strip.choices, in_original.choices);
  }

 private:
  static constexpr int written_out = 4;

  /// By their positions, in ascending order.
  struct fusions {
    std::vector<std::size_t> products;
    std::vector<fused_products::choice> choices;
  };

  template <class List>
  static bool has_all(const List& whole, const List& part) {
    return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
  }

  fusions find_fused(id at, const id_list& read_later) {
    is_live_.assign(code_->registers.size(), 0);
    for (const id reg : read_later) is_live_[reg] = 1;
    std::vector<const instruction*> kept;  // The last first, and null for one that is dropped.
    for (int iteration = 0; iteration < written_out; ++iteration) step_back_through(at, kept);
    products_.clear();
    for (auto one = kept.rbegin(); one != kept.rend(); ++one) products_.add_if_any(*one);
    for (const id reg : read_later) products_.read_elsewhere(reg);
    fusions found{{}, products_.choices()};
    for (const fused_products::product& one : products_.all())
      found.products.push_back(one.position);
    return found;
  }

  /// One iteration. A branch is dropped too, if all that it could skip is.
  void step_back_through(id at, std::vector<const instruction*>& kept) {
    const loop& own = nest_->all[at];
    bool may_skip_needed = false;
    for (auto member = own.blocks.rbegin(); member != own.blocks.rend(); ++member) {
      const block& here = code_->blocks[*member];
      const bool decides =
          may_skip_needed || *member == own.exits[0] || nest_->loop_of(*member) != at;
      if (here.condition != none && decides) is_live_[here.condition] = 1;
      const bool always_runs = nest_->repeats_through(own, *member);
      for (auto one = here.code.rbegin(); one != here.code.rend(); ++one) {
        kept.push_back(step_back(*one, always_runs) ? &*one : nullptr);
        may_skip_needed = may_skip_needed || kept.back() != nullptr;
      }
      if (always_runs) may_skip_needed = false;
    }
  }

  static bool only_gives_result(const instruction& one) {
    return one.has_result && (one.does == effect::compute || one.does == effect::constant_read ||
                              one.does == effect::read || one.does == effect::warp_operation);
  }

  /// Returns whether the instruction is needed.
  bool step_back(const instruction& one, bool always_runs) {
    id_list regs;
    add_results(one, regs);
    bool is_needed = !only_gives_result(one);
    for (const id reg : regs) {
      is_needed = is_needed || is_live_[reg] != 0;
      if (one.guard == none && (always_runs || written_->of(reg).size() == 1)) is_live_[reg] = 0;
    }
    regs.clear();
    if (is_needed) add_uses(one, regs);
    for (const id reg : regs) is_live_[reg] = 1;
    return is_needed;
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  fused_products products_;
  std::optional<liveness> live_;
  id_list is_live_;  ///< For each register.
};

}  // namespace chunked::detail::ptx
