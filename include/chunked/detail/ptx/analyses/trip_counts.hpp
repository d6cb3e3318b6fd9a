#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace chunked::detail::ptx {

inline constexpr std::uint64_t unbounded = ~std::uint64_t{0};

/// A loop whose one latch ends in `index += step; if (index <relation> bound) goto header`.
struct counted_loop {
  id index = none;  ///< At the header. `none` if the loop is not counted.
  id tested{};      ///< The register that holds the stepped index at the latch's end.
  std::int64_t step{};
  term bound{};
  std::string_view relation{};  ///< "ne", or by the step's sign "lt" or "le", "gt" or "ge".
  bool is_signed{};
  bool is_wide{};  ///< 64 bits, and not 32.
  std::uint64_t most_trips = unbounded;
  /// Whether ptxas too can tell the exact number.
  bool has_constant_trips{};
  instruction comparison{};  ///< As the latch has it.
  std::size_t bound_operand{};
  bool has_constant_bound{};
  bool only_counts{};  ///< The loop has no other use for its index, nor for its test.

  [[nodiscard]] bool exists() const { return index != none; }
};

/// Recognises a counted loop, and bounds its trips. A wrong bound could only make a launch longer.
template <class Lazy = void>
class trip_counter {
 public:
  trip_counter(const body& code, const loop_nest& nest, const definitions& written, id counted)
      : code_(&code), nest_(&nest), written_(&written), loop_(counted) {}

  counted_loop count() {
    const loop& own = nest_->all[loop_];
    if (own.latches.size() != 1) return {};
    latch_ = own.latches[0];
    const block& latch = code_->blocks[latch_];
    if (latch.end != ending::branch) return {};
    const bool stays_if_taken = latch.next[0] == own.header;
    const location test = once_in_loop(latch.condition);
    if (nest_->contains(loop_, latch.next[stays_if_taken ? 1 : 0]) || test.block == none) return {};
    for (const bool is_mirrored : {false, true}) {
      counted_loop found = read_test(test, stays_if_taken == latch.is_negated, is_mirrored);
      if (!found.exists()) continue;
      found.comparison = written_->at(test);
      found.bound_operand = is_mirrored ? 1 : 2;
      found.has_constant_bound = written_->folded(found.bound).kind == term_kind::number;
      found.only_counts = written_->at(once_in_loop(found.tested)).reg(1) == found.tested &&
                          count_uses(found.tested) == 2 && count_uses(latch.condition) == 1;
      bound_trips(found);
      return found;
    }
    return {};
  }

 private:
  /// The values that a term may have, each of which is `root` plus some number from low to high.
  struct range {
    id root = none;
    std::int64_t low{};
    std::int64_t high{};
  };

  static constexpr std::int64_t largest_number = std::int64_t{1} << 40;
  static constexpr std::int64_t largest_step = 1 << 16;

  [[nodiscard]] bool is_invariant(const term& value) const {
    if (value.kind != term_kind::reg) return value.kind == term_kind::number;
    // A test of bits may take a real register, which a sum of integers may not.
    if (begins_with(code_->registers[value.index], ".f")) return false;
    bool is_written = false;
    for (const location place : written_->of(value.index)) {
      is_written = is_written || nest_->contains(loop_, place.block);
    }
    return !is_written;
  }

  [[nodiscard]] std::ptrdiff_t count_uses(id reg) const {
    id_list uses;
    for (const id at : nest_->all[loop_].blocks) {
      for (const instruction& one : code_->blocks[at].code) add_uses(one, uses);
      uses.push_back(code_->blocks[at].condition);
    }
    return std::count(uses.begin(), uses.end(), reg);
  }

  /// The loop's only write of a register, if each iteration makes it exactly once.
  [[nodiscard]] location once_in_loop(id reg) const {
    location found;
    if (reg == none) return found;
    for (const location place : written_->of(reg)) {
      if (!nest_->contains(loop_, place.block)) continue;
      const instruction& one = written_->at(place);
      if (found.block != none || one.guard != none || one.reg(0) != reg ||
          nest_->loop_of(place.block) != loop_ || !nest_->above.dominates(place.block, latch_)) {
        return {};
      }
      found = place;
    }
    return found;
  }

  [[nodiscard]] bool precedes(location first, location second) const {
    return first.block == second.block ? first.index < second.index
                                       : nest_->above.dominates(first.block, second.block);
  }

  static std::string_view relation_of(std::string_view name, bool is_negated, bool is_mirrored) {
    // Two places on is the mirror image, and one place on or back the negation.
    constexpr std::string_view signed_names = "ltgegtle";
    constexpr std::string_view unsigned_names = "lohshils";
    if (name == "eq" || name == "ne") return (name == "eq") == is_negated ? "ne" : "";
    for (std::size_t at = 0; at < 4; ++at) {
      if (name != signed_names.substr(2 * at, 2) && name != unsigned_names.substr(2 * at, 2)) {
        continue;
      }
      return signed_names.substr(2 * (at ^ (is_negated ? 1U : 0U) ^ (is_mirrored ? 2U : 0U)), 2);
    }
    return {};
  }

  [[nodiscard]] counted_loop read_test(location test, bool is_negated, bool is_mirrored) const {
    const instruction& compare = written_->at(test);
    const std::string_view type = compare.type();
    if (compare.base() != "setp" || compare.opcode.size() != 11 || compare.operands.size() != 3 ||
        !is_among(type, "s32 u32 b32 s64 u64 b64")) {
      return {};
    }
    counted_loop found;
    found.tested = compare.reg(is_mirrored ? 2 : 1);
    found.bound = compare.single(is_mirrored ? 1 : 2);
    found.relation =
        relation_of(std::string_view(compare.opcode).substr(5, 2), is_negated, is_mirrored);
    found.is_signed = type[0] == 's';
    found.is_wide = type[1] == '6';
    const location step = once_in_loop(found.tested);
    if (step.block == none || !precedes(step, test) || !is_invariant(found.bound)) return {};
    read_step(step, found);
    const bool nears_bound = is_among(found.relation, found.step > 0 ? "ne lt le" : "ne gt ge");
    return nears_bound ? found : counted_loop{};
  }

  /// The sum may go to the index by a copy after it, or come from it by a copy before.
  void read_step(location step, counted_loop& found) const {
    const instruction& sum = written_->at(step);
    const term by = written_->folded(sum.single(2));
    if (!is_among(sum.opcode, "add.s32 add.u32 add.s64 add.u64 sub.s32 sub.u32 sub.s64 sub.u64") ||
        by.kind != term_kind::number || by.value == 0 || by.value > largest_step ||
        by.value < -largest_step) {
      return;
    }
    found.step = sum.base() == "add" ? by.value : -by.value;
    const id source = sum.reg(1);
    if (source == found.tested) {
      found.index = source;
    } else if (const location copy = once_in_loop(source); copy.block != none) {
      if (written_->at(copy).base() != "mov" || written_->at(copy).reg(1) != found.tested) return;
      found.index = precedes(copy, step) ? found.tested : source;
    }
  }

  [[nodiscard]] range range_of(const term& value, int depth) const {  // NOLINT(misc-no-recursion)
    if (value.kind == term_kind::number && value.value < largest_number &&
        value.value > -largest_number) {
      return {none, value.value, value.value};
    }
    if (begins_with(value.text, "%tid.")) return {none, 0, 1023};
    if (begins_with(value.text, "%ntid.")) return {none, 1, 1024};
    const range itself{value.kind == term_kind::reg ? value.index : carry_flag};
    const instruction* const source = written_->only(value);
    return source != nullptr && depth < 6 ? range_of_result(*source, itself, depth + 1) : itself;
  }

  // NOLINTNEXTLINE(misc-no-recursion): at most six deep
  [[nodiscard]] range range_of_result(const instruction& one, range unknown, int depth) const {
    const std::string_view base = one.base();
    if (!is_among(base, "mov cvt neg and add sub") || one.opcode.find(".f") != std::string::npos) {
      return unknown;
    }
    const range first = range_of(one.single(1), depth);
    // To an unsigned source, the negative part of a range is large.
    if (base == "cvt" && first.root == none && first.low < 0 && first.low != first.high &&
        !begins_with(one.type(), "s"))
      return unknown;
    if (base == "mov" || base == "cvt") return first.root == carry_flag ? unknown : first;
    if (base == "neg") return first.root == none ? range{none, -first.high, -first.low} : unknown;
    const range second = range_of(one.single(2), depth);
    if (second.root != none) return unknown;
    if (base == "and") return second.low >= 0 ? range{none, 0, second.high} : unknown;
    if (first.root == carry_flag) return unknown;
    return base == "add" ? range{first.root, first.low + second.low, first.high + second.high}
                         : range{first.root, first.low - second.high, first.high - second.low};
  }

  void bound_trips(counted_loop& found) const {
    const std::vector<location>& writes = written_->of(found.index);
    if (writes.size() != 2) return;
    const location first = nest_->contains(loop_, writes[0].block) ? writes[1] : writes[0];
    const range start = range_of_result(written_->at(first), {found.index}, 0);
    const range bound = range_of(found.bound, 0);
    if (start.root != bound.root || written_->at(first).guard != none) return;
    const bool rises = found.step > 0;
    const std::int64_t farthest = rises ? bound.high - start.low : start.high - bound.low;
    const std::int64_t nearest = rises ? bound.low - start.high : start.low - bound.high;
    const std::int64_t stride = std::abs(found.step);
    found.has_constant_trips = farthest == nearest;
    // A root that is written again may have one value in the start and another in the bound.
    if (start.root != none && written_->of(start.root).size() != 1) return;
    // A start beyond its bound may be before it if either has wrapped.
    if (start.root != none && nearest < 0) return;
    const bool may_miss = nearest < 0 || farthest == 0 ||
                          (stride != 1 && (farthest != nearest || nearest % stride != 0));
    if (found.relation == "ne" ? may_miss : may_wrap(found, start, bound)) return;
    found.most_trips =
        static_cast<std::uint64_t>((std::max<std::int64_t>)(farthest, 0) / stride + 1);
  }

  /// Whether the index may step past the end of its type while it is compared with the bound.
  static bool may_wrap(const counted_loop& found, const range& start, const range& bound) {
    if (start.root != none) return false;
    const std::int64_t half = found.is_wide ? largest_number : std::int64_t{1} << 31;
    const std::int64_t least = found.is_signed ? -half : 0;
    const std::int64_t most = found.is_signed ? half - 1 : 2 * half - 1;
    if ((std::min)(start.low, bound.low) < least || (std::max)(start.high, bound.high) > most)
      return true;
    const std::int64_t strictness = is_among(found.relation, "lt gt") ? 1 : 0;
    // A compiler guards a loop whose start may be its bound, so only the farthest start counts.
    return found.step > 0 ? (std::max)(start.low, bound.high - strictness) + found.step > most
                          : (std::min)(start.high, bound.low + strictness) + found.step < least;
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  id loop_;
  id latch_{};
};

}  // namespace chunked::detail::ptx
