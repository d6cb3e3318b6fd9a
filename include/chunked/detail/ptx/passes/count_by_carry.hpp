#pragma once

#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

// Tests each strip's counter by the carry of its step, so that ptxas makes one instruction of the
// two. A counter is never negative before its step.
//
//   before:  left += -1; p = left < 0;      after:  left += -1; p = carry == 0;
//
// The analyses would take the one flag for a value that all loops share, so this comes after them.
namespace chunked::detail::ptx {

inline bool reads_carry(const body& code) {
  id_list uses;
  for (const block& own : code.blocks) {
    for (const instruction& one : own.code) add_uses(one, uses);
  }
  return std::find(uses.begin(), uses.end(), carry_flag) != uses.end();
}

inline bool is_counting(const body& code, const instruction& step, const instruction& test) {
  const auto takes = [](const instruction& one, std::int64_t number) {
    return one.single(2).kind == term_kind::number && one.single(2).value == number;
  };
  const id left = step.reg(0);
  return step.opcode == "add.s32" && takes(step, -1) && test.opcode == "setp.lt.s32" &&
         takes(test, 0) && left != none && test.reg(1) == left &&
         code.sources[left].is == register_source::kind::counter;
}

/// It leaves alone a kernel that has its own use for the flag.
template <class Lazy = void>
void count_by_carry(body& code) {
  if (reads_carry(code)) return;
  for (block& own : code.blocks) {
    for (std::size_t at = 1; at < own.code.size(); ++at) {
      instruction& step = own.code[at - 1];
      instruction& test = own.code[at];
      if (!is_counting(code, step, test)) continue;
      const term carry = reg_term(code.add_register(".b32"));
      step.opcode = "add.cc.s32";
      test = computation("setp.eq.s32", {test.single(0), carry, number_term(0)});
      own.code.insert(own.code.begin() + static_cast<std::ptrdiff_t>(at),
                      computation("addc.s32", {carry, number_term(0), number_term(0)}));
    }
  }
}

}  // namespace chunked::detail::ptx
