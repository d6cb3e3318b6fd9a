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

/// ptxas may write out a loop's last iterations, and drop from them what only a further one would
/// need. A product may then be left with sums alone, and be fused. After a strip, a further
/// iteration can always follow.
class last_iterations {
 public:
  last_iterations(const body& code, const loop_nest& nest, const definitions& written)
      : code_(&code), nest_(&nest), written_(&written), products_(code) {}

  /// For a loop with one exit.
  bool fuse_more_than_a_strip(id at) {
    bool has_product = false;
    for (const id member : nest_->all[at].blocks) {
      for (const instruction& one : code_->blocks[member].code)
        has_product = has_product || is_fusable_product(one);
    }
    if (!has_product) return false;
    const liveness& live = live_ ? *live_ : live_.emplace(*code_, nest_->graph);
    id_list read_later = live.at_start_of(nest_->after(*code_, at));
    const std::vector<std::size_t> in_original = find_fused(at, read_later);
    for (const id reg : live.at_start_of(nest_->all[at].header)) read_later.push_back(reg);
    const std::vector<std::size_t> in_strip = find_fused(at, read_later);
    return !std::includes(in_strip.begin(), in_strip.end(), in_original.begin(), in_original.end());
  }

 private:
  static constexpr int written_out = 4;

  /// The positions of the products, in ascending order.
  std::vector<std::size_t> find_fused(id at, const id_list& read_later) {
    is_live_.assign(code_->registers.size(), 0);
    for (const id reg : read_later) is_live_[reg] = 1;
    const loop& own = nest_->all[at];
    std::vector<const instruction*> kept;  // The last first, and null for one that is dropped.
    for (int iteration = 0; iteration < written_out; ++iteration) {
      for (auto member = own.blocks.rbegin(); member != own.blocks.rend(); ++member) {
        const block& here = code_->blocks[*member];
        if (here.condition != none) is_live_[here.condition] = 1;
        const bool always_runs = nest_->repeats_through(own, *member);
        for (auto one = here.code.rbegin(); one != here.code.rend(); ++one)
          kept.push_back(step_back(*one, always_runs) ? &*one : nullptr);
      }
    }
    products_.clear();
    for (auto one = kept.rbegin(); one != kept.rend(); ++one) products_.add_if_any(*one);
    for (const id reg : read_later) products_.read_elsewhere(reg);
    std::vector<std::size_t> positions;
    for (const fused_products::product& one : products_.all()) positions.push_back(one.position);
    return positions;
  }

  /// Returns whether the instruction is needed.
  bool step_back(const instruction& one, bool always_runs) {
    id_list regs;
    add_results(one, regs);
    bool is_needed = one.does != effect::compute;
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
