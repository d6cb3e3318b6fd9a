#pragma once

#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstddef>
#include <iterator>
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

/// It leaves alone a kernel that has its own use for the flag.
template <class Lazy = void>
void count_by_carry(body& code) {
  if (reads_carry(code)) return;
  for (block& own : code.blocks) {
    for (std::size_t at = 1; at < own.code.size(); ++at) {
      instruction& step = own.code[at - 1];
      instruction& test = own.code[at];
      const id left = test.reg(1);
      if (test.opcode != "setp.lt.s32" || left == none || step.reg(0) != left ||
          step.opcode != "add.s32" || code.sources[left].is != register_source::kind::counter) {
        continue;
      }
      const term carry = reg_term(code.add_register(".b32"));
      step.opcode = "add.cc.s32";
      test = computation("setp.eq.s32", {test.single(0), carry, number_term(0)});
      own.code.insert(std::next(own.code.begin(), static_cast<std::ptrdiff_t>(at)),
                      computation("addc.s32", {carry, number_term(0), number_term(0)}));
    }
  }
}

}  // namespace chunked::detail::ptx
