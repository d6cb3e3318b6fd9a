#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <string>
#include <string_view>

// A function with an atomic operation or a strong read may get a YIELD from ptxas at its entry,
// which lets the other lanes of the warp run. Inlining would lose that, so the copy of such a
// function starts by calling a stand-in. That does nothing, but ptxas treats it alike.
// The copy may also yield where ptxas knew the original's lanes to be together.
namespace chunked::detail::ptx {

inline constexpr std::string_view stand_in_call = "call chunked_yield";

/// Whether ptxas adds the YIELD depends on all calls of a function, so each has its own stand-in.
inline instruction call_stand_in(id number) {
  instruction made{joined({stand_in_call, std::to_string(number)}), {}, effect::write};
  made.cost = costs::subroutine;
  return made;
}

inline bool calls_stand_in(const instruction& one) {
  return begins_with(one.opcode, stand_in_call);
}

/// A lane's mask is never 0, which ptxas does not know.
inline constexpr const char* stand_in_function = R"(.func chunked_yield#n()
{
.reg .b32 %c_a;
.reg .b64 %c_x;
.reg .pred %c_p;
  mov.u32 %c_a, %lanemask_eq;
  setp.eq.u32 %c_p, %c_a, 0;
  cvt.u64.u32 %c_x, %c_a;
  @%c_p ld.volatile.global.u32 %c_a, [%c_x];
  ret;
}
)";

}  // namespace chunked::detail::ptx
