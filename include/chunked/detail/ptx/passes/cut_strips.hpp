#pragma once

#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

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
//   after:   do { limit = min(n, i + length); do body; while (++i < limit); } while (i < n &&
//   poll);
namespace chunked::detail::ptx {

class strip_cutter {
 public:
  /// In iterations, and a power of two. 1 if the loop needs no strips.
  static std::uint64_t length_for(const loop_facts& facts) {
    if (facts.holds_long_loop) return 1;
    // ptxas unrolls from the first iteration on, by a smaller power of two. So it then fuses the
    // same products as in one long loop.
    std::uint64_t length = facts.fuses_when_unrolled ? 16 : 1;
    while (2 * length * facts.iteration_cost <= strip_cost) length *= 2;
    return length;
  }

  /// Whether ptxas unrolls the loop in strips as it does the original.
  static bool keeps_unrolling(const loop_facts& facts) {
    const counted_loop& counted = facts.counted;
    return counted.is_plain && !facts.has_constant_trips &&
           (!counted.has_constant_bound || counted.only_counts);
  }

  strip_cutter(body& code, const loop& cut, const loop_facts& facts)
      : code_(&code),
        facts_(&facts),
        strip_(cut.header),
        latches_(cut.latches),
        exits_(cut.exits),
        is_outermost_(cut.parent == none) {}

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
      return count_to_limit(counted);
    if (may.moves_bound && counted.is_plain) return move_bound(counted);
    // For an inner loop, which is likely to be brief, a counter costs less.
    const bool strides = counted.addend.kind == term_kind::reg &&
                         counted.moves == loop_test::motion::rises && counted.relation == "lt" &&
                         !counted.lags;
    if (may.moves_bound && strides && is_outermost_) return stride_to_limit(counted);
    add_counter(may.shares_test);
  }

 private:
  /// Appends an instruction to a block, and returns the new register that holds its result.
  term add(id at, std::string_view type, std::string opcode, std::initializer_list<term> sources) {
    const term result = reg_term(code_->add_register(type));
    instruction made = computation(std::move(opcode), {result});
    for (const term& source : sources) made.operands.push_back({source});
    code_->blocks[at].code.push_back(std::move(made));
    return result;
  }

  term strip_mask() {
    const id mask = code_->add_register(".b32");
    code_->blocks[strip_].code.push_back(constant_load("ld.param.u32", mask,
                                                       text_term(slice_parameter_name),
                                                       offsetof(slice_parameters, strip_mask)));
    return reg_term(mask);
  }

  /// Stress shortens strips, but not where their length could show in the result.
  term length() {
    const auto longest = static_cast<std::int64_t>(length_for(*facts_));
    if (facts_->fuses_when_unrolled) return add(strip_, ".b32", "mov.u32", {number_term(longest)});
    const term more = add(strip_, ".b32", "and.b32", {strip_mask(), number_term(longest - 1)});
    return add(strip_, ".b32", "add.s32", {more, number_term(1)});
  }

  /// A value that the loop does not change, as the start of a strip has it.
  term before_loop(const term& value) {  // NOLINT(misc-no-recursion): at most four deep
    for (instruction copy : facts_->counted.recomputed) {
      if (value.kind != term_kind::reg || copy.reg(0) != value.index) continue;
      for (std::size_t i = 1; i < copy.operands.size(); ++i) {
        for (term& part : copy.operands[i]) part = before_loop(part);
      }
      copy.from = {};
      copy.operands[0] = {reg_term(code_->add_register(code_->registers[value.index]))};
      code_->blocks[strip_].code.push_back(copy);
      return copy.single(0);
    }
    return value;
  }

  /// An instruction on the loop's index, or on a value of its width.
  term on_index(std::string_view name, std::initializer_list<term> sources) {
    const bool is_wide = facts_->counted.is_wide;
    return add(strip_,
               begins_with(name, "setp") ? ".pred"
               : is_wide                 ? ".b64"
                                         : ".b32",
               joined({name, is_wide ? "64" : "32"}), sources);
  }

  [[nodiscard]] std::string comparison() const {
    return joined({"setp.", facts_->counted.relation, facts_->counted.is_signed ? ".s" : ".u"});
  }

  /// For a stride that is a power of two. The strip runs until the index equals a limit, which is a
  /// whole number of steps ahead and no further than the loop would go. So it may wrap.
  void count_to_limit(const counted_loop& counted) {
    const term index = reg_term(counted.index);
    const term bound = before_loop(counted.bound);
    const bool rises = counted.step > 0;
    const std::int64_t stride = std::abs(counted.step);
    const bool is_ne = counted.relation == "ne";
    // Any of the distances that take as many steps as the strip is to have, less one.
    term gap = on_index("sub.s", {rises ? bound : index, rises ? index : bound});
    if (is_ne ? !counted.lags : is_among(counted.relation, "lt gt"))
      gap = on_index("add.s", {gap, number_term(-1)});
    gap = on_index("min.u",
                   {gap, number_term(static_cast<std::int64_t>(length_for(*facts_)) * stride - 1)});
    if (counted.lags && !is_ne) gap = on_index("add.s", {gap, number_term(stride)});
    if (!is_ne)
      gap = on_index("selp.b", {gap, number_term(0), on_index(comparison(), {index, bound})});
    gap = on_index(
        "and.b",
        {gap, counted.is_wide ? add(strip_, ".b64", "cvt.u64.u32", {strip_mask()}) : strip_mask()});
    const term span =
        on_index("add.s", {on_index("or.b", {gap, number_term(stride - 1)}), number_term(1)});
    repeat_while("setp.ne.s", on_index(rises ? "add.s" : "sub.s", {index, span}));
  }

  /// For a stride that only the device knows. A strip has one iteration if that is 0 or huge, or if
  /// the index may wrap.
  void stride_to_limit(const counted_loop& counted) {
    const term index = reg_term(counted.index);
    const term addend = before_loop(counted.addend);
    const std::uint64_t ones = counted.is_wide ? UINT64_MAX : UINT32_MAX;
    const auto most = static_cast<std::int64_t>(counted.is_signed ? ones / 2 : ones);
    const std::int64_t farthest = static_cast<std::int64_t>(ones / 8) / counted.step;
    const term steps = counted.is_wide ? add(strip_, ".b64", "cvt.u64.u32", {length()}) : length();
    const term near = on_index(
        "min.u", {addend, number_term(farthest / static_cast<std::int64_t>(length_for(*facts_)))});
    const term reach =
        on_index("mul.lo.s", {on_index("mul.lo.s", {near, steps}), number_term(counted.step)});
    const term last_safe = on_index(
        "sub.s", {number_term(most), on_index("mul.lo.s", {addend, number_term(counted.step)})});
    const term nearer = on_index(
        "add.s", {index, on_index("min.u", {reach, on_index("sub.s", {last_safe, index})})});
    const term is_usual = on_index(
        "setp.lt.u", {on_index("add.s", {addend, number_term(-1)}), number_term(farthest)});
    const term is_safe =
        add(strip_, ".pred", "and.pred", {is_usual, on_index(comparison(), {index, last_safe})});
    const term limit =
        on_index(counted.is_signed ? "min.s" : "min.u", {nearer, before_loop(counted.bound)});
    repeat_while(comparison(),
                 on_index("selp.b", {limit, number_term(counted.is_signed ? ~most : 0), is_safe}));
  }

  /// Replaces the loop's test with one of its index against a limit.
  void repeat_while(std::string_view test, const term& limit) {
    const counted_loop& counted = facts_->counted;
    const std::string_view bits = counted.is_wide ? "64" : "32";
    term tested = reg_term(counted.index);
    const id check =
        end_strip_unless(add(latches_[0], ".pred", joined({test, bits}), {tested, limit}));
    if (counted.lags)
      tested = add(check, counted.is_wide ? ".b64" : ".b32", joined({"sub.s", bits}),
                   {tested, number_term(counted.step)});
    code_->blocks[check].condition =
        add(check, ".pred", joined({comparison(), bits}), {tested, counted.bound}).index;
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
      stays = add(check, ".pred", "not.pred", {stays});
    breaking.redirect(after, check);
    const term goes_on =
        add(check, ".pred", "and.pred", {stays, reg_term(code_->blocks[check].condition)});
    code_->blocks[check].condition = goes_on.index;
  }

  /// Makes the latch repeat on a new condition. Returns the block after the strip, which goes on to
  /// the poll on the old one.
  id end_strip_unless(const term& repeats) {
    const id check = code_->add_block();
    block& latch = code_->blocks[latches_[0]];
    const bool stays_if_taken = latch.next[0] == strip_;
    code_->blocks[check].branch_on(latch.condition, latch.is_negated == stays_if_taken, poll_,
                                   latch.next[stays_if_taken ? 1 : 0]);
    latch.branch_on(repeats.index, false, header_, check);

    return check;
  }

  /// It keeps the very form of the loop's test, and so how ptxas unrolls it.
  void move_bound(const counted_loop& counted) {
    const std::string_view bits = counted.is_wide ? "64" : "32";
    const std::string_view type = counted.is_wide ? ".b64" : ".b32";
    const std::string compare =
        joined({"setp.", counted.relation, counted.is_signed ? ".s" : ".u", bits});
    const std::string subtract = joined({"sub.s", bits});
    const term index = reg_term(counted.index);
    const bool rises = counted.step > 0;
    const term stride = number_term(std::abs(counted.step));

    term reach =
        add(strip_, type, counted.is_wide ? "mul.wide.u32" : "mul.lo.u32", {length(), stride});
    const term distance =
        add(strip_, type, subtract, {rises ? counted.bound : index, rises ? index : counted.bound});
    // A loop that starts at a bound which it has to meet goes round the whole type.
    const term gap =
        add(strip_, type, subtract, {distance, number_term(counted.relation == "ne" ? 1 : 0)});
    term is_far = add(strip_, ".pred", joined({"setp.ge.u", bits}), {gap, reach});
    if (counted.relation == "ne" && stride.value != 1) {
      // The index may step over the bound, and then go on for ever.
      const term rest = add(strip_, type, joined({"rem.u", bits}), {distance, stride});
      is_far = add(strip_, ".pred", joined({"setp.ne.or.u", bits}), {rest, number_term(0), is_far});
    } else if (counted.relation != "ne") {
      const term is_before = add(strip_, ".pred", compare, {index, counted.bound});
      is_far = add(strip_, ".pred", "and.pred", {is_far, is_before});
    }
    if (is_among(counted.relation, "le ge"))
      reach = add(strip_, type, subtract, {reach, number_term(1)});
    const term nearer =
        add(strip_, type, rises ? joined({"add.s", bits}) : subtract, {index, reach});
    // A strip of another length could change the rounding.
    const term last = facts_->fuses_when_unrolled ? counted.bound : last_limit(counted);
    const term limit = add(strip_, type, joined({"selp", type}), {nearer, last, is_far});

    const id check = code_->add_block();
    if (facts_->fuses_when_unrolled && counted.has_constant_bound) {
      // The loop keeps its very test, and counts from nearer to the bound.
      const term rest = add(strip_, type, subtract, {limit, counted.bound});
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
    const term goes_on = add(check, ".pred", compare, {reg_term(counted.tested), counted.bound});
    code_->blocks[check].branch_on(goes_on.index, false, poll_, after);
  }

  /// The limit of a strip that would reach the bound. An index that wraps is far from it again, so
  /// a step that wraps gets a strip of its own. In any other loop, this acts as the bound.
  term last_limit(const counted_loop& counted) {
    if (counted.relation == "ne") return counted.bound;
    const std::string_view type = counted.is_wide ? ".b64" : ".b32";
    const std::string order = joined({counted.is_signed ? ".s" : ".u", type.substr(2)});
    const std::uint64_t ones = counted.is_wide ? UINT64_MAX : UINT32_MAX;
    const std::uint64_t most = counted.is_signed ? ones / 2 : ones;
    const std::uint64_t least = counted.is_signed ? ~most : 0;
    const auto number = [](std::uint64_t bits) {
      return number_term(static_cast<std::int64_t>(bits));
    };
    const bool rises = counted.step > 0;
    // The last index from which a step does not wrap.
    const std::uint64_t edge = (rises ? most : least) - static_cast<std::uint64_t>(counted.step);
    const std::uint64_t beyond = rises ? edge + 1 : edge - 1;
    const term safe =
        add(strip_, type, joined({rises ? "min" : "max", order}),
            {counted.bound, number(is_among(counted.relation, "lt gt") ? beyond : edge)});
    const term wraps = add(strip_, ".pred", joined({rises ? "setp.gt" : "setp.lt", order}),
                           {reg_term(counted.index), number(edge)});
    return add(strip_, type, joined({"selp", type}), {number(rises ? least : most), safe, wraps});
  }

  /// Whether ptxas unrolls a loop depends on the very form of its test.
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
    const term left = length();
    code_->sources[left.index].is = register_source::kind::counter;
    const block& latch = code_->blocks[latches_[0]];
    const bool is_shared = shares_test && latches_.size() == 1 && latch.end == ending::branch &&
                           std::find(exits_.begin(), exits_.end(), latches_[0]) != exits_.end();
    const id counter = is_shared ? latches_[0] : code_->add_block();
    code_->blocks[counter].code.push_back(computation("add.s32", {left, left, number_term(-1)}));
    const term has_more = add(counter, ".pred", "setp.ne.s32", {left, number_term(0)});
    if (is_shared) {
      const block& own = code_->blocks[counter];
      term stays = reg_term(own.condition);
      if ((own.next[0] == strip_) == own.is_negated)
        stays = add(counter, ".pred", "not.pred", {stays});
      end_strip_unless(add(counter, ".pred", "and.pred", {has_more, stays}));
      return;
    }
    code_->blocks[counter].branch_on(has_more.index, false, header_, poll_);
    for (const id from : latches_) code_->blocks[from].redirect(strip_, counter);
  }

  body* code_;
  const loop_facts* facts_;
  id strip_;  ///< The old header, which now starts a strip.
  id_list latches_;
  id_list exits_;
  bool is_outermost_;
  id header_{};
  id poll_{};
};

}  // namespace chunked::detail::ptx
