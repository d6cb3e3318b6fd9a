#pragma once

// The rewritten module has its own copies of the original's __constant__ variables. This kernel
// gives them the current values before each job. It writes them at their global addresses, as a
// copy from the host would.
namespace chunked::detail::ptx {

/// It runs as one block. The copies of jobs on different streams take turns, or one could put back
/// a value that is older than what another has just copied. A lock orders them, since an event
/// would make one stream wait for all earlier work of the other, and could not be captured.
inline constexpr const char* constants_kernel = R"(
.visible .global .align 8 .b8 #constant_table[#size];
.global .align 4 .u32 chunked_constants_lock;
.visible .entry #constants_kernel()
{
#scratch_registers
  mov.u32 %c_t, %tid.x;
  mov.u32 %c_n, %ntid.x;
  setp.ne.u32 %c_q, %c_t, 0;
  @%c_q bra $locked;
$lock:
  atom.global.exch.b32 %c_a, [chunked_constants_lock], 1;
  setp.ne.u32 %c_p, %c_a, 0;
  @%c_p bra $lock;
  membar.gl;
$locked:
  bar.sync 0;
  mov.u32 %c_i, 0;
$constant:
  mov.u64 %c_s, #constant_table;
  mad.wide.u32 %c_s, %c_i, 1, %c_s;
  ld.global.u64 %c_x, [%c_s+#copy_from];
  ld.global.u64 %c_y, [%c_s+#copy_to];
  ld.global.u32 %c_e, [%c_s+#copy_bytes];
  ld.global.u32 %c_k, [%c_s+#copy_step];
  setp.eq.u32 %c_q, %c_k, 1;
  mul.lo.u32 %c_j, %c_t, %c_k;
$piece:
  setp.ge.u32 %c_p, %c_j, %c_e;
  @%c_p bra $copied;
  mad.wide.u32 %c_z, %c_j, 1, %c_x;
  mad.wide.u32 %c_w, %c_j, 1, %c_y;
  @%c_q ld.volatile.global.u8 %c_a, [%c_z];
  @%c_q st.global.u8 [%c_w], %c_a;
  @!%c_q ld.volatile.global.u32 %c_a, [%c_z];
  @!%c_q st.global.u32 [%c_w], %c_a;
  mad.lo.u32 %c_j, %c_n, %c_k, %c_j;
  bra $piece;
$copied:
  add.u32 %c_i, %c_i, #bytes_of_copy;
  setp.lt.u32 %c_p, %c_i, #size;
  @%c_p bra $constant;
  membar.gl;
  bar.sync 0;
  setp.eq.u32 %c_p, %c_t, 0;
  @%c_p atom.global.exch.b32 %c_a, [chunked_constants_lock], 0;
  ret;
}
)";

}  // namespace chunked::detail::ptx
