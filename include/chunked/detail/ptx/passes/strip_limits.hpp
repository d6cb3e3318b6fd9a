#pragma once

#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

// The code at the start of a strip, which works out where it ends. cut_strips.hpp uses it.

namespace chunked::detail::ptx {

/// Appends an instruction to a block, and returns the new register that holds its result.
inline term append(body& code, id at, std::string_view type, std::string opcode,
                   std::initializer_list<term> sources) {
  const term result = reg_term(code.add_register(type));
  instruction made = computation(std::move(opcode), {result});
  for (const term& source : sources) made.operands.push_back({source});
  code.blocks[at].code.push_back(std::move(made));
  return result;
}

/// The loop's test, but for its width.
inline std::string comparison_of(const counted_loop& counted) {
  return joined({"setp.", counted.relation, counted.is_signed ? ".s" : ".u"});
}

class strip_limits {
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

  strip_limits(body& code, const loop_facts& facts, id strip)
      : code_(&code), facts_(&facts), strip_(strip) {}

  /// Those of a strip after its first. Stress makes them fewer.
  term further_iterations() {
    const auto longest = static_cast<std::int64_t>(length_for(*facts_));
    return add(".b32", "and.b32", {strip_mask(), number_term(longest - 1)});
  }

  /// For a stride that is a power of two. The strip runs until the index equals a limit, which is a
  /// whole number of steps ahead and no further than the loop would go. So it may wrap.
  term counted_limit(const counted_loop& counted) {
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
      gap = on_index("selp.b",
                     {gap, number_term(0), on_index(comparison_of(counted), {index, bound})});
    gap = on_index("and.b", {gap, counted.is_wide ? add(".b64", "cvt.u64.u32", {strip_mask()})
                                                  : strip_mask()});
    const term span =
        on_index("add.s", {on_index("or.b", {gap, number_term(stride - 1)}), number_term(1)});
    return on_index(rises ? "add.s" : "sub.s", {index, span});
  }

  /// For a stride that only the device knows. A strip has one iteration if that is 0 or huge, or if
  /// the index may wrap.
  term strided_limit(const counted_loop& counted) {
    const term index = reg_term(counted.index);
    const term addend = before_loop(counted.addend);
    const std::uint64_t ones = counted.is_wide ? UINT64_MAX : UINT32_MAX;
    const auto most = static_cast<std::int64_t>(counted.is_signed ? ones / 2 : ones);
    const std::int64_t farthest = static_cast<std::int64_t>(ones / 8) / counted.step;
    const term steps = counted.is_wide ? add(".b64", "cvt.u64.u32", {length()}) : length();
    const term stride = on_index(
        "min.u", {addend, number_term(farthest / static_cast<std::int64_t>(length_for(*facts_)))});
    const term reach =
        on_index("mul.lo.s", {on_index("mul.lo.s", {stride, steps}), number_term(counted.step)});
    const term last_safe = on_index(
        "sub.s", {number_term(most), on_index("mul.lo.s", {addend, number_term(counted.step)})});
    const term nearer = on_index(
        "add.s", {index, on_index("min.u", {reach, on_index("sub.s", {last_safe, index})})});
    const term is_usual = on_index(
        "setp.lt.u", {on_index("add.s", {addend, number_term(-1)}), number_term(farthest)});
    const term is_safe =
        add(".pred", "and.pred", {is_usual, on_index(comparison_of(counted), {index, last_safe})});
    const term limit =
        on_index(counted.is_signed ? "min.s" : "min.u", {nearer, before_loop(counted.bound)});
    return on_index("selp.b", {limit, number_term(counted.is_signed ? ~most : 0), is_safe});
  }

  /// A bound that the loop's own test can take in place of its own.
  term nearer_bound(const counted_loop& counted) {
    const term index = reg_term(counted.index);
    const bool rises = counted.step > 0;
    const term stride = number_term(std::abs(counted.step));
    term reach =
        add(index_type(), counted.is_wide ? "mul.wide.u32" : "mul.lo.u32", {length(), stride});
    const term distance =
        on_index("sub.s", {rises ? counted.bound : index, rises ? index : counted.bound});
    // A loop that starts at a bound which it has to meet goes round the whole type.
    const term gap = on_index("sub.s", {distance, number_term(counted.relation == "ne" ? 1 : 0)});
    term is_far = on_index("setp.ge.u", {gap, reach});
    if (counted.relation == "ne" && (stride.value & (stride.value - 1)) != 0) {
      // The index may step over the bound, and then go on for ever.
      is_far =
          on_index("setp.ne.or.u", {on_index("rem.u", {distance, stride}), number_term(0), is_far});
    } else if (counted.relation == "ne") {
      is_far = on_index(
          "setp.ne.or.u",
          {on_index("and.b", {distance, number_term(stride.value - 1)}), number_term(0), is_far});
    } else {
      is_far = add(".pred", "and.pred",
                   {is_far, on_index(comparison_of(counted), {index, counted.bound})});
    }
    if (is_among(counted.relation, "le ge")) reach = on_index("sub.s", {reach, number_term(1)});
    const term nearer = on_index(rises ? "add.s" : "sub.s", {index, reach});
    // A strip of another length could change the rounding.
    const term last = facts_->fuses_when_unrolled ? counted.bound : last_limit(counted);
    return on_index("selp.b", {nearer, last, is_far});
  }

  [[nodiscard]] std::string_view index_type() const {
    return facts_->counted.is_wide ? ".b64" : ".b32";
  }

 private:
  term add(std::string_view type, std::string opcode, std::initializer_list<term> sources) {
    return append(*code_, strip_, type, std::move(opcode), sources);
  }

  /// Stress does not shorten strips whose length could show in the result.
  term length() {
    if (!facts_->fuses_when_unrolled)
      return add(".b32", "add.s32", {further_iterations(), number_term(1)});
    return add(".b32", "mov.u32", {number_term(static_cast<std::int64_t>(length_for(*facts_)))});
  }

  term strip_mask() {
    const id mask = code_->add_register(".b32");
    code_->blocks[strip_].code.push_back(constant_load("ld.param.u32", mask,
                                                       text_term(slice_parameter_name),
                                                       offsetof(slice_parameters, strip_mask)));
    return reg_term(mask);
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
    return add(begins_with(name, "setp") ? ".pred" : index_type(),
               joined({name, index_type().substr(2)}), sources);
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
        add(type, joined({rises ? "min" : "max", order}),
            {counted.bound, number(is_among(counted.relation, "lt gt") ? beyond : edge)});
    const term wraps = add(".pred", joined({rises ? "setp.gt" : "setp.lt", order}),
                           {reg_term(counted.index), number(edge)});
    return add(type, joined({"selp", type}), {number(rises ? least : most), safe, wraps});
  }

  body* code_;
  const loop_facts* facts_;
  id strip_;
};

}  // namespace chunked::detail::ptx
