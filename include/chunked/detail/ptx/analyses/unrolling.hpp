#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <utility>
#include <vector>

// How ptxas unrolls loops. It fuses products between the copies of a body, so a loop that carries a
// product to a later iteration or past its end must be unrolled as the original was.
// fused_products.hpp says which versions of ptxas this was observed on.
//
// - It unrolls a loop with one exit and a constant step, whole or real, from the first iteration
//   on. So such a loop keeps the exact form of its test, and its strips are a multiple of 16
//   iterations.
// - Of a product that is read after the loop, it fuses all copies but the last. If the loop has a
//   remainder, it fuses none into a sum after the loop. So the loop counts as carrying a product,
//   and one that such a sum takes is neither repeated nor saved.
// - If the count is constant, it unrolls by any factor. No strip is sure to be a multiple of that,
//   so such a loop gets no poll if it carries a product.
// - It unrolls a loop with a barrier, a warp operation or `activemask` only if it knows that all
//   lanes make the same trips. If that loop carries a product, no thread of the kernel is
//   suspended.
// - It unrolls no loop that has a call, or that repeats on a negated predicate or by `bra.uni`. So
//   each branch keeps its sense, and a pass that removes such a cause adds `nounroll`.
namespace chunked::detail::ptx {

/// Tells the loops that have the form which ptxas unrolls: one exit, whose condition is not a
/// negated one at the latch and follows from sums with constants that each iteration makes once,
/// and neither a call nor a pragma against it.
class unrollable_loops {
 public:
  unrollable_loops(const body& code, const loop_nest& nest, const definitions& written)
      : code_(&code), nest_(&nest), written_(&written), seen_in_(code.registers.size(), none) {}

  bool has_form(id examined) {
    const loop& own = nest_->all[examined];
    if (own.exits.size() != 1 || !runs_once(examined, own.exits[0]) || forbids(own)) return false;
    const block& test = code_->blocks[own.exits[0]];
    if (test.is_negated && own.exits[0] == own.latches[0]) return false;
    for (id_list work{test.condition}; !work.empty();) {
      const id reg = work.back();
      work.pop_back();
      if (std::exchange(seen_in_[reg], examined) == examined) continue;
      for (const location place : written_->of(reg)) {
        if (!nest_->contains(examined, place.block)) continue;
        if (!runs_once(examined, place.block) || !is_linear(written_->at(place))) return false;
        add_uses(written_->at(place), work);
      }
    }
    return true;
  }

 private:
  [[nodiscard]] bool forbids(const loop& own) const {
    const std::vector<instruction>& first = code_->blocks[own.header].code;
    bool is_forbidden = !first.empty() && first[0].opcode == no_unrolling;
    for (const id at : own.blocks) {
      for (const instruction& one : code_->blocks[at].code) {
        is_forbidden = is_forbidden || one.does == effect::call;
      }
    }
    return is_forbidden;
  }

  [[nodiscard]] bool runs_once(id examined, id at) const {
    return nest_->loop_of(at) == examined && nest_->repeats_through(nest_->all[examined], at);
  }

  [[nodiscard]] bool is_linear(const instruction& one) const {
    if (one.does == effect::constant_read) return true;
    if (is_among(one.base(), "add sub")) {
      // The counter may be a real number.
      const instruction* const source = written_->only(one.single(2));
      return one.reg(2) == none || written_->folded(one.single(2)).kind == term_kind::number ||
             (source != nullptr && source->base() == "mov" &&
              source->single(1).kind == term_kind::text);
    }
    return is_among(one.base(), "mov cvt setp not");
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  id_list seen_in_;  ///< For each register, the last loop for which it was followed.
};

}  // namespace chunked::detail::ptx
