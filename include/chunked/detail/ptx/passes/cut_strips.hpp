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
  static bool keeps_unrolling(const counted_loop& counted) {
    return counted.exists() && !counted.has_constant_trips &&
           (!counted.has_constant_bound || counted.only_counts);
  }

  strip_cutter(body& code, const loop& cut, const loop_facts& facts)
      : code_(&code), facts_(&facts), strip_(cut.header), latches_(cut.latches) {}

  /// @param must_count The loop gets a counter, also if it is counted.
  void run(const suspension_point& poll, bool must_count) {
    header_ = code_->split(strip_, 0);
    for (id& latch : latches_) latch = latch == strip_ ? header_ : latch;
    poll_ = code_->add_block();
    code_->blocks[poll_].point = poll;
    code_->blocks[poll_].jump_to(strip_);
    facts_->counted.exists() && !must_count ? move_bound(facts_->counted) : add_counter();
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

  /// Stress shortens strips, but not where their length could show in the result.
  term length() {
    const term longest = number_term(static_cast<std::int64_t>(length_for(*facts_)));
    if (facts_->fuses_when_unrolled) return add(strip_, ".b32", "mov.u32", {longest});
    const id allowed = code_->add_register(".b32");
    code_->blocks[strip_].code.push_back(constant_load("ld.param.u32", allowed,
                                                       text_term(slice_parameter_name),
                                                       offsetof(slice_parameters, longest_strip)));
    return add(strip_, ".b32", "min.u32", {reg_term(allowed), longest});
  }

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

  void add_counter() {
    if (facts_->carries_product) forbid_unrolling(code_->blocks[header_]);
    const term left = add(strip_, ".b32", "mov.u32", {length()});
    code_->sources[left.index].is = register_source::kind::counter;
    const instruction count = computation("add.s32", {left, left, number_term(-1)});
    const id counter = code_->add_block();
    code_->blocks[counter].code.push_back(count);
    const term has_more = add(counter, ".pred", "setp.ne.s32", {left, number_term(0)});
    code_->blocks[counter].branch_on(has_more.index, false, header_, poll_);
    for (const id latch : latches_) code_->blocks[latch].redirect(strip_, counter);
  }

  body* code_;
  const loop_facts* facts_;
  id strip_;  ///< The old header, which now starts a strip.
  id_list latches_;
  id header_{};
  id poll_{};
};

}  // namespace chunked::detail::ptx
