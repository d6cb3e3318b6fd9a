#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loop_writes.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <cstdint>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// What is done to an index between a loop's header and some place.
struct index_motion {
  static constexpr std::int64_t largest_step = 1 << 16;

  id index = none;  ///< `none` if the value there does not come from one.
  std::int64_t step{};
  id addend = none;
  id_list sums{};  ///< The registers that they write, the last first.
  id copies{};
  const instruction* shift{};
  bool converts{};
};

/// Finds how one loop moves a register from an iteration to the next.
template <class Lazy = void>
class index_follower {
 public:
  index_follower(const body& code, const loop_nest& nest, const definitions& written, id loop)
      : code_(&code), written_(&written), writes_(nest, written, loop) {}

  /// Walks back from a place where a register is read to the header.
  index_motion follow(id reg, location use, std::vector<instruction>& sources) const {
    index_motion found;
    for (int steps = 0; steps < longest_chain; ++steps) {
      const location write = writes_.only(reg);
      if (write.block == none || begins_with(code_->registers[reg], ".f")) break;
      if (!writes_.precedes(write, use)) {
        found.index = reg;
        break;
      }
      reg = follow_write(write, found, sources);
      use = write;
    }
    return found;
  }

  /// Whether a value that is read at a place is the same in all iterations, the first included.
  /// Appends what the loop computes it by.
  bool is_invariant_at(location use, const term& value, std::vector<instruction>& sources) const {
    const location write = writes_.only(value.kind == term_kind::reg ? value.index : none);
    return (write.block == none || writes_.precedes(write, use)) && is_invariant(value, sources);
  }

 private:
  /// An unrolled loop steps its index once for each copy of its body.
  static constexpr int longest_chain = 40;

  // NOLINTNEXTLINE(misc-no-recursion): at most four deep
  bool is_invariant(const term& value, std::vector<instruction>& sources, int depth = 0) const {
    if (value.kind != term_kind::reg) return value.kind == term_kind::number;
    // A test of bits may take a real register, which a sum of integers may not.
    if (begins_with(code_->registers[value.index], ".f")) return false;
    if (!writes_.has_any(value.index)) return true;
    const instruction* const source = written_->only(value);
    if (source == nullptr || depth == 4 || !is_repeatable(*source) ||
        writes_.only(value.index).block == none)
      return false;
    id_list uses;
    add_uses(*source, uses);
    for (const id reg : uses) {
      const location write = writes_.only(reg);
      if (write.block != none && !writes_.precedes(write, writes_.only(value.index))) return false;
      if (!is_invariant(reg_term(reg), sources, depth + 1)) return false;
    }
    sources.push_back(*source);
    return true;
  }

  /// Returns the register that the index comes from, or `none`.
  id follow_write(location write, index_motion& found, std::vector<instruction>& sources) const {
    const instruction& one = written_->at(write);
    const bool converts = is_among(one.opcode, "cvt.u32.u64 cvt.u64.u32 cvt.s64.s32");
    if (one.base() == "mov" || converts) {
      ++found.copies;
      found.converts = found.converts || converts;
      return one.reg(1);
    }
    if (is_among(one.opcode, "shl.b32 shl.b64 shr.u32 shr.u64 shr.s32 shr.s64")) {
      const term by = written_->folded(one.single(2));
      const bool is_shift =
          by.kind == term_kind::number && (by.value == 1 || (by.value > 1 && one.base() == "shr"));
      return std::exchange(found.shift, &one) == nullptr && is_shift ? one.reg(1) : none;
    }
    if (!is_among(one.opcode, "add.s32 add.u32 add.s64 add.u64 sub.s32 sub.u32 sub.s64 sub.u64"))
      return none;
    const bool is_swapped =
        one.base() == "add" && (one.reg(1) == none || !writes_.has_any(one.reg(1)));
    const term by = written_->folded(one.single(is_swapped ? 1 : 2));
    const id addend = by.kind == term_kind::reg ? by.index : none;
    if (!is_invariant_at(write, by, sources) || (!found.sums.empty() && addend != found.addend) ||
        by.value > index_motion::largest_step || by.value < -index_motion::largest_step) {
      return none;
    }
    found.addend = addend;
    found.step += (addend != none ? 1 : by.value) * (one.base() == "add" ? 1 : -1);
    found.sums.push_back(one.reg(0));
    return one.reg(is_swapped ? 2 : 1);
  }

  const body* code_;
  const definitions* written_;
  loop_writes writes_;
};

}  // namespace chunked::detail::ptx
