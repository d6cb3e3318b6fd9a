#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/index_motion.hpp>
#include <chunked/detail/ptx/analyses/loop_writes.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/value_formulas.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/trip_bounds.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace chunked::detail::ptx {

/// A loop whose one latch ends in `index += step; if (index <relation> bound) goto header`.
struct counted_loop : loop_test {
  id index = none;  ///< At the header, and at the latch's end. `none` if the loop is not counted.
  id tested{};      ///< The register that is compared.
  /// What an iteration adds. If there is an addend, it is this many times that.
  std::int64_t step{};
  term addend{};
  term bound{};
  /// What the loop computes the bound and the addend by, anew in each iteration.
  std::vector<instruction> recomputed{};

  /// One sum with a number, which is then compared with a bound from outside the loop. What ptxas
  /// makes of such a loop is known.
  bool is_plain{};
  /// The same, but it loads its bound from a parameter in each iteration, which ptxas does not.
  bool reloads_bound{};
  instruction comparison{};  ///< As the latch has it.
  std::size_t bound_operand{};
  bool has_constant_bound{};
  bool only_counts{};  ///< The loop has no other use for its index, nor for its test.

  [[nodiscard]] bool exists() const { return index != none; }
  [[nodiscard]] bool has_fixed_step() const {
    return exists() && moves <= motion::falls && addend.kind != term_kind::reg;
  }
};

/// Recognises a counted loop, also one that shifts its index.
template <class Lazy = void>
class trip_counter {
 public:
  trip_counter(const body& code, const loop_nest& nest, const definitions& written, id counted)
      : code_(&code),
        nest_(&nest),
        written_(&written),
        writes_(nest, written, counted),
        follower_(code, nest, written, counted),
        loop_(counted) {}

  counted_loop count() {
    const loop& own = nest_->all[loop_];
    if (own.latches.size() != 1) return {};
    latch_ = own.latches[0];
    const block& latch = code_->blocks[latch_];
    if (latch.end != ending::branch) return {};
    const bool stays_if_taken = latch.next[0] == own.header;
    const location test = writes_.only(latch.condition);
    if (nest_->contains(loop_, latch.next[stays_if_taken ? 1 : 0]) || test.block == none) return {};
    for (const bool is_mirrored : {false, true}) {
      counted_loop found = read_test(test, stays_if_taken == latch.is_negated, is_mirrored);
      if (!found.exists()) continue;
      found.comparison = written_->at(test);
      found.bound_operand = is_mirrored ? 1 : 2;
      found.has_constant_bound = written_->folded(found.bound).kind == term_kind::number;
      found.only_counts = written_->at(writes_.only(found.tested)).reg(1) == found.tested &&
                          count_uses(found.tested) == 2 && count_uses(latch.condition) == 1;
      return found;
    }
    return {};
  }

  [[nodiscard]] trip_formula formula_for(const counted_loop& found,
                                         formula_builder<Lazy>& values) const {
    trip_formula made{found};
    if (!found.exists()) return made;
    for (const location place : written_->of(found.index)) {
      if (nest_->contains(loop_, place.block)) continue;
      const term copied = written_->copied_at(place, nest_->graph);
      const bool is_copy = copied.kind == term_kind::number || copied.kind == term_kind::reg;
      const id start = is_copy ? values.of(copied) : values.of(place, found.index);
      made.start =
          made.start == none ? start : values.add({value_step::kind::either, made.start, start});
    }
    made.bound = values.of(found.bound);
    if (made.start != none && found.moves <= loop_test::motion::falls)
      values.cancel(made.start, made.bound);
    made.stride = values.number(std::abs(found.step));
    if (found.addend.kind == term_kind::reg)
      made.stride = values.add({value_step::kind::product, made.stride, values.of(found.addend)});
    return made;
  }

 private:
  [[nodiscard]] std::ptrdiff_t count_uses(id reg) const {
    id_list uses;
    for (const id at : nest_->all[loop_].blocks) {
      for (const instruction& one : code_->blocks[at].code) add_uses(one, uses);
      uses.push_back(code_->blocks[at].condition);
    }
    return std::count(uses.begin(), uses.end(), reg);
  }

  static std::string_view relation_of(std::string_view name, bool is_negated, bool is_mirrored) {
    // In these lists of two-letter names, flipping bit 0 of a name's place gives its negation, and
    // flipping bit 1 gives the relation with its operands swapped.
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
    if (!follower_.is_invariant_at(test, found.bound, found.recomputed)) return {};
    const bool has_outer_bound = found.recomputed.empty();
    const bool loads_bound = found.recomputed.size() == 1 && found.recomputed[0].has(".param") &&
                             found.recomputed[0].does == effect::constant_read;
    std::vector<instruction> unused;
    const index_motion before = follower_.follow(found.tested, test, unused);
    const index_motion whole = follower_.follow(before.index, {latch_, none}, found.recomputed);
    found.lags = before.sums.empty() && before.shift == nullptr;
    const bool is_stepped = before.sums == whole.sums && before.shift == whole.shift;
    if (whole.index == none || whole.index != before.index || !(found.lags || is_stepped) ||
        !read_motion(whole, found))
      return {};
    found.converts = before.converts || whole.converts;
    const bool adds_number =
        found.has_fixed_step() && whole.sums == id_list{found.tested} && !found.lags &&
        whole.copies <= 1 &&
        written_->folded(written_->at(writes_.only(found.tested)).single(2)).kind ==
            term_kind::number;
    found.is_plain = adds_number && has_outer_bound;
    found.reloads_bound = adds_number && loads_bound;
    const bool grows =
        found.moves == loop_test::motion::rises || found.moves == loop_test::motion::doubles;
    return is_among(found.relation, grows ? "ne lt le" : "ne gt ge") ? found : counted_loop{};
  }

  static bool read_motion(const index_motion& whole, counted_loop& found) {
    found.index = whole.index;
    found.step = whole.step;
    if (whole.addend != none) found.addend = reg_term(whole.addend);
    if (whole.shift == nullptr) {
      found.moves = whole.step > 0 ? loop_test::motion::rises : loop_test::motion::falls;
      return whole.step != 0 && std::abs(whole.step) <= index_motion::largest_step;
    }
    const bool halves = whole.shift->base() == "shr";
    found.moves = halves ? loop_test::motion::halves : loop_test::motion::doubles;
    // A negative index never gets to 0, and is large to a test without a sign.
    const bool may_stay_negative =
        whole.shift->type()[0] == 's' && (!found.is_signed || found.relation == "ne");
    return whole.sums.empty() && !may_stay_negative;
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  loop_writes writes_;
  index_follower<Lazy> follower_;
  id loop_;
  id latch_{};
};

}  // namespace chunked::detail::ptx
