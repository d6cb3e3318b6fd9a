#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/index_motion.hpp>
#include <chunked/detail/ptx/analyses/loop_writes.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <vector>

namespace chunked::detail::ptx {

/// Finds a loop's steady walks through local memory. Whatever its test is, such a loop has to end
/// before it leaves the thread's arrays.
template <class Lazy = void>
class array_walks {
 public:
  array_walks(const body& code, const loop_nest& nest, const definitions& written, id walking)
      : code_(&code),
        loop_(&nest.all[walking]),
        written_(&written),
        writes_(nest, written, walking),
        follower_(code, nest, written, walking) {}

  /// In bytes for each iteration, or 0 if there is no walk.
  std::uint64_t longest_stride() {
    std::int64_t longest = 0;
    for (const id at : loop_->blocks) {
      if (!writes_.runs_once(at)) continue;
      for (id index = 0; index < code_->blocks[at].code.size(); ++index) {
        const instruction& one = code_->blocks[at].code[index];
        if (!is_among(one.base(), "ld st") || !one.has(".local") || one.guard != none) continue;
        const operand& place = one.operands[one.has_result ? 1 : 0];
        if (place.size() < 3) continue;
        steps_left_ = most_steps;
        longest = (std::max)(longest, std::abs(stride_of(place[1], {at, index}).value_or(0)));
      }
    }
    return static_cast<std::uint64_t>(longest);
  }

 private:
  /// What a value gains from one iteration to the next, if that is always the same.
  using stride = std::optional<std::int64_t>;

  static constexpr int most_steps = 40;
  static constexpr int largest_shift = 20;
  static constexpr std::int64_t largest = std::int64_t{1} << largest_shift;

  static stride if_small(std::int64_t value) {
    return value >= -largest && value <= largest ? stride(value) : std::nullopt;
  }

  [[nodiscard]] stride number_in(const instruction& one, std::size_t place) const {
    const term value = written_->folded(one.single(place));
    return value.kind == term_kind::number ? if_small(value.value) : std::nullopt;
  }

  static bool is_copy(const instruction& one) {
    return is_among(one.opcode,
                    "mov.u32 mov.s32 mov.b32 mov.u64 mov.s64 mov.b64 cvt.s64.s32 cvt.u64.u32 "
                    "cvt.u32.u64");
  }

  // NOLINTNEXTLINE(misc-no-recursion): at most `most_steps` deep
  stride stride_of(const term& value, location use) {
    if (value.kind == term_kind::number || value.kind == term_kind::variable) return 0;
    if (value.kind != term_kind::reg || steps_left_-- <= 0) return {};
    if (!writes_.has_any(value.index)) return 0;
    const location write = writes_.only(value.index);
    if (write.block == none) return {};
    if (!writes_.precedes(write, use)) return step_of_index(value.index, write);

    const instruction& one = written_->at(write);
    const stride first = stride_of(one.single(1), write);
    if (!first || is_copy(one)) return first;
    if (is_among(one.opcode, "add.s32 add.u32 add.s64 add.u64 sub.s32 sub.u32 sub.s64 sub.u64")) {
      const stride second = stride_of(one.single(2), write);
      if (!second) return {};
      return if_small(one.base() == "add" ? *first + *second : *first - *second);
    }
    const stride by = number_in(one, 2);
    if (!by) return {};
    if (is_among(one.opcode, "shl.b32 shl.b64") && *by >= 0 && *by <= largest_shift)
      return if_small(*first * (std::int64_t{1} << *by));
    const bool scales = is_among(one.opcode, "mul.wide.s32 mul.wide.u32 mul.lo.s32 mul.lo.s64");
    return scales ? if_small(*first * *by) : std::nullopt;
  }

  /// For a register that an iteration takes from the one before: the numbers that it adds to it.
  [[nodiscard]] stride step_of_index(id index, location write) const {
    std::vector<instruction> unused;
    const index_motion whole = follower_.follow(index, {write.block, write.index + 1}, unused);
    const bool adds_numbers =
        whole.index == index && whole.addend == none && whole.shift == nullptr;
    return adds_numbers ? if_small(whole.step) : std::nullopt;
  }

  const body* code_;
  const loop* loop_;
  const definitions* written_;
  loop_writes writes_;
  index_follower<Lazy> follower_;
  int steps_left_{};
};

}  // namespace chunked::detail::ptx
