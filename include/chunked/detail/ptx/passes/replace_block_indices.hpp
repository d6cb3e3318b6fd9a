#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

// A launch holds only the blocks that may run. This makes the kernel read its block's index and the
// grid's size in the job, and the job's own workspace for grid.sync().
//
//   before:  mov.u32 x, %ctaid.x;      after:  ld.shared.u32 t, [control+index]; mov.u32 x, t;
namespace chunked::detail::ptx {

inline instruction read_in_job(std::string_view special, id result, bool control_is_shared) {
  const term slice = text_term(slice_parameter_name);
  if (begins_with(special, "%envreg")) {
    return constant_load("ld.param.u32", result, slice,
                         special == "%envreg1" ? offsetof(slice_parameters, grid_barrier_high)
                                               : offsetof(slice_parameters, grid_barrier_low));
  }
  const auto axis = static_cast<std::size_t>(special.back() - 'x') * sizeof(std::uint32_t);
  if (special[1] == 'n') {
    return constant_load("ld.param.u32", result, slice, offsetof(slice_parameters, grid_x) + axis);
  }
  return constant_load(control_is_shared ? "ld.shared.u32" : "ld.global.u32", result,
                       text_term(control_is_shared ? shared_control_name : global_control_name),
                       offsetof(block_control, index) + axis);
}

template <class Lazy = void>
void replace_block_indices(body& code, bool control_is_shared) {
  for (block& own : code.blocks) {
    std::vector<instruction> old = std::exchange(own.code, {});
    for (instruction& one : old) {
      for (operand& terms : one.operands) {
        for (term& part : terms) {
          if (part.kind != term_kind::special ||
              kind_of_special(part.text) != special_kind::of_launch) {
            continue;
          }
          const id value = code.add_register(".b32");
          own.code.push_back(read_in_job(part.text, value, control_is_shared));
          part = reg_term(value);
          // Only a special register may be moved to a narrower one.
          if (is_among(one.opcode, "mov.u16 mov.b16 mov.s16")) one.opcode = "cvt.u16.u32";
        }
      }
      own.code.push_back(std::move(one));
    }
  }
}

}  // namespace chunked::detail::ptx
