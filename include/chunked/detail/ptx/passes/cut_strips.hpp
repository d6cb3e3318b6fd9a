#pragma once

#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/passes/strip_limits.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

// Cuts a loop into strips, so that it polls between them and not in every iteration. A counted loop
// only gets a nearer bound, so that ptxas still unrolls it. Any other gets a counter.
//
//   before:  do body; while (++i < n);
//   after:   do {
//              limit = min(n, i + length);
//              do body; while (++i < limit);
//            } while (i < n && poll);
namespace chunked::detail::ptx {

class strip_cutter {
 public:
  /// Whether ptxas unrolls the loop in strips as it does the original.
  static bool keeps_unrolling(const loop_facts& facts) {
    const counted_loop& counted = facts.counted;
    return counted.is_plain && !facts.has_constant_trips && !facts.fuses_at_last &&
           (!counted.has_constant_bound || counted.only_counts);
  }

  strip_cutter(body& code, const loop& cut, const loop_facts& facts)
      : code_(&code),
        facts_(&facts),
        strip_(cut.header),
        latches_(cut.latches),
        exits_(cut.exits),
        is_outermost_(cut.parent == none),
        limits_(code, facts, cut.header) {}

  /// What a loop may get in place of a counter of its own.
  struct freedom {
    bool moves_bound;
    bool shares_test;  ///< The counter's test may join the loop's own, in one branch.
  };

  void run(const suspension_point& poll, const freedom& may) {
    header_ = code_->split(strip_, 0);
    for (id_list* const list : {&latches_, &exits_})
      std::replace(list->begin(), list->end(), strip_, header_);
    poll_ = code_->add_block();
    code_->blocks[poll_].point = poll;
    code_->blocks[poll_].jump_to(strip_);
    code_->blocks[strip_].starts_strip = true;
    const counted_loop& counted = facts_->counted;
    if (facts_->fuses_when_unrolled) return move_bound(counted);
    // The new test may be one that ptxas unrolls a loop by.
    if (facts_->carries_product) forbid_unrolling(code_->blocks[header_]);
    const std::int64_t stride = std::abs(counted.step);
    if (may.moves_bound && counted.has_fixed_step() && (stride & (stride - 1)) == 0)
      return repeat_while("setp.ne.s", limits_.counted_limit(counted));
    if (may.moves_bound && counted.is_plain) return move_bound(counted);
    // For an inner loop, which is likely to be brief, a counter costs less.
    const bool strides = counted.addend.kind == term_kind::reg &&
                         counted.moves == loop_test::motion::rises && counted.relation == "lt" &&
                         !counted.lags;
    if (may.moves_bound && strides && is_outermost_)
      return repeat_while(comparison_of(counted), limits_.strided_limit(counted));
    add_counter(may.shares_test);
  }

 private:
  /// Replaces the loop's test with one of its index against a limit.
  void repeat_while(std::string_view test, const term& limit) {
    const counted_loop& counted = facts_->counted;
    const std::string_view bits = counted.is_wide ? "64" : "32";
    term tested = reg_term(counted.index);
    const id check = end_strip_unless(
        append(*code_, latches_[0], ".pred", joined({test, bits}), {tested, limit}));
    if (counted.lags)
      tested = append(*code_, check, counted.is_wide ? ".b64" : ".b32", joined({"sub.s", bits}),
                      {tested, number_term(counted.step)});
    code_->blocks[check].condition =
        append(*code_, check, ".pred", joined({comparison_of(counted), bits}),
               {tested, counted.bound})
            .index;
    code_->blocks[check].is_negated = false;
    if (counted.recomputed.empty() && facts_->breaks_in_each_iteration) break_to(check);
  }

  /// A break that passes the strip's end takes one more instruction in each iteration, since the
  /// lanes come together there. So it leads there too, if it has the same target.
  void break_to(id check) {
    block& breaking = code_->blocks[exits_[0]];
    const id after = code_->blocks[check].next[1];
    if (breaking.next[0] != after && breaking.next[1] != after) return;
    term stays = reg_term(breaking.condition);
    if ((breaking.next[0] == after) != breaking.is_negated)
      stays = append(*code_, check, ".pred", "not.pred", {stays});
    breaking.redirect(after, check);
    const term goes_on = append(*code_, check, ".pred", "and.pred",
                                {stays, reg_term(code_->blocks[check].condition)});
    code_->blocks[check].condition = goes_on.index;
  }

  /// Makes the latch repeat on a new condition, or on its opposite. Returns the block after the
  /// strip, which goes on to the poll on the old one.
  id end_strip_unless(const term& repeats, bool is_negated = false) {
    const id check = code_->add_block();
    block& latch = code_->blocks[latches_[0]];
    const bool stays_if_taken = latch.next[0] == strip_;
    code_->blocks[check].branch_on(latch.condition, latch.is_negated == stays_if_taken, poll_,
                                   latch.next[stays_if_taken ? 1 : 0]);
    latch.branch_on(repeats.index, is_negated, header_, check);
    return check;
  }

  /// It keeps the exact form of the loop's test, and so how ptxas unrolls it.
  void move_bound(const counted_loop& counted) {
    const std::string_view type = limits_.index_type();
    const std::string_view bits = type.substr(2);
    const std::string compare = joined({comparison_of(counted), bits});
    const std::string subtract = joined({"sub.s", bits});
    const term index = reg_term(counted.index);
    const term limit = limits_.nearer_bound(counted);
    const id check = code_->add_block();
    if (facts_->fuses_when_unrolled && counted.has_constant_bound) {
      // The loop keeps its test unchanged, and its index is moved nearer to the bound for the
      // strip.
      const term rest = append(*code_, strip_, type, subtract, {limit, counted.bound});
      code_->blocks[strip_].code.push_back(computation(subtract, {index, index, rest}));
      code_->blocks[check].code.push_back(
          computation(joined({"add.s", bits}), {index, index, rest}));
    } else {
      test_against(limit, counted);
    }
    block& latch = code_->blocks[latches_[0]];
    const std::size_t back = latch.next[0] == strip_ ? 0 : 1;
    const id after = latch.next[1 - back];
    latch.next[back] = header_;
    latch.next[1 - back] = check;
    const term goes_on =
        append(*code_, check, ".pred", compare, {reg_term(counted.tested), counted.bound});
    code_->blocks[check].branch_on(goes_on.index, false, poll_, after);
  }

  /// Whether ptxas unrolls a loop depends on the exact form of its test.
  void test_against(const term& limit, const counted_loop& counted) {
    instruction test = counted.comparison;
    test.from = {};
    test.operands[0] = {reg_term(code_->add_register(".pred"))};
    test.operands[counted.bound_operand] = {limit};
    block& latch = code_->blocks[latches_[0]];
    latch.condition = test.reg(0);
    latch.code.push_back(std::move(test));
  }

  void add_counter(bool shares_test) {
    const term left = limits_.further_iterations();
    code_->sources[left.index].is = register_source::kind::counter;
    const block& latch = code_->blocks[latches_[0]];
    const bool is_shared = shares_test && latches_.size() == 1 && latch.end == ending::branch &&
                           std::find(exits_.begin(), exits_.end(), latches_[0]) != exits_.end();
    const id counter = is_shared ? latches_[0] : code_->add_block();
    code_->blocks[counter].code.push_back(computation("add.s32", {left, left, number_term(-1)}));
    if (is_shared) return share_test(left);
    code_->blocks[counter].branch_on(compare_with_zero(counter, "lt", left).index, true, header_,
                                     poll_);
    for (const id from : latches_) code_->blocks[from].redirect(strip_, counter);
  }

  term compare_with_zero(id at, std::string_view relation, const term& left) {
    return append(*code_, at, ".pred", joined({"setp.", relation, ".s32"}), {left, number_term(0)});
  }

  /// ptxas makes one instruction of a plain comparison and an `or`, which suits count_by_carry.hpp.
  /// Any other condition costs least in an `and`, which becomes part of the branch.
  void share_test(const term& left) {
    const id at = latches_[0];
    const block& latch = code_->blocks[at];
    bool is_comparison = false;
    for (const instruction& one : latch.code) {
      if (one.has_result && one.reg(0) == latch.condition)
        is_comparison = one.base() == "setp" && one.operands.size() == 3;
    }
    const term counted = compare_with_zero(at, is_comparison ? "lt" : "ge", left);
    const bool leaves_if_set = (latch.next[0] == strip_) == latch.is_negated;
    term own = reg_term(latch.condition);
    if (leaves_if_set != is_comparison) own = append(*code_, at, ".pred", "not.pred", {own});
    const term both =
        append(*code_, at, ".pred", is_comparison ? "or.pred" : "and.pred", {counted, own});
    end_strip_unless(both, is_comparison);
  }

  body* code_;
  const loop_facts* facts_;
  id strip_;  ///< The old header, which now starts a strip.
  id_list latches_;
  id_list exits_;
  bool is_outermost_;
  strip_limits limits_;
  id header_{};
  id poll_{};
};

}  // namespace chunked::detail::ptx
