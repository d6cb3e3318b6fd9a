#pragma once

// The PTX by which a thread is saved and restored. A suspended thread copies its live registers and
// its local memory to its warp's record, and exits. The last thread to leave a block saves the
// block's shared memory. ../../rewritten/record_rings.hpp has the room for the records.
//
// Registers pass through a local array, the staging array, so that one copy of this code serves all
// points and needs no registers beside the kernel's own.
namespace chunked::detail::ptx {

/// A checkpoint has to know where ptxas has put the kernel's variables, which only the device can
/// tell.
inline constexpr const char* report_addresses_if_asked =
    R"(  ld.param.u64 %c_s, #slice_variable_addresses;
  setp.ne.u64 %c_p, %c_s, 0;
  @%c_p bra.uni $report_addresses;
)";

/// From its place in %c_n, into %c_x.
inline constexpr const char* find_block_record = R"(  ld.param.u64 %c_x, #slice_block_records;
  ld.param.u32 %c_a, #slice_block_record_bytes;
  mad.wide.u32 %c_x, %c_n, %c_a, %c_x;)";

/// The thread's first word, from 2 + the record's place in %c_n, into %c_y.
inline constexpr const char* find_warp_record = R"(  sub.u32 %c_n, %c_n, 2;
  ld.param.u64 %c_y, #slice_warp_records;
  mad.wide.u32 %c_y, %c_n, #warp_record_bytes, %c_y;
  and.b32 %c_a, %c_t, 31;
  mad.wide.u32 %c_y, %c_a, 4, %c_y;)";

/// Copies one local array to or from the rows at %c_y, and moves that on.
inline constexpr const char* copy_local_array = R"(  mov.u64 %c_z, #array;
  mov.u32 %c_b, #words;
$copy_local#n:
  .pragma "nounroll";
  #copy_word
  add.u64 %c_y, %c_y, 128;
  add.u64 %c_z, %c_z, 4;
  sub.u32 %c_b, %c_b, 1;
  setp.ne.u32 %c_p, %c_b, 0;
  @%c_p bra $copy_local#n;
)";

/// If %c_i is this variable's number: its start, its size and its offset in a block's record.
inline constexpr const char* choose_shared_variable = R"(  setp.eq.u32 %c_p, %c_i, #n;
  @%c_p mov.u32 %c_j, #array;
  @%c_p mov.u32 %c_k, #size;
  @%c_p mov.u32 %c_n, #offset;
)";

/// Copies the shared variables to or from the block's record at %c_x. The threads that take part
/// share the aligned pieces, and copy those at a variable's ends byte by byte.
inline constexpr const char* copy_shared_memory = R"(  mov.u32 %c_i, 0;
  mov.u32 %c_j, 0;
  mov.u32 %c_k, 0;
  mov.u32 %c_n, 0;
$variable_#direction:
  .pragma "nounroll";
#choose_variable
  add.u32 %c_k, %c_k, %c_j;
  and.b32 %c_d, %c_j, -16;
  sub.u32 %c_n, %c_n, %c_d;
  mad.lo.u32 %c_d, #rank, 16, %c_d;
$piece_#direction:
  .pragma "nounroll";
  setp.ge.u32 %c_p, %c_d, %c_k;
  @%c_p bra $next_variable_#direction;
  max.u32 %c_a, %c_d, %c_j;
  add.u32 %c_b, %c_d, 16;
  min.u32 %c_b, %c_b, %c_k;
  add.u32 %c_e, %c_a, %c_n;
  mad.wide.u32 %c_y, %c_e, 1, %c_x;
  sub.u32 %c_e, %c_b, %c_a;
  setp.ne.u32 %c_p, %c_e, 16;
  @%c_p bra $byte_#direction;
  #copy_piece
  bra $next_piece_#direction;
$byte_#direction:
  .pragma "nounroll";
  setp.ge.u32 %c_p, %c_a, %c_b;
  @%c_p bra $next_piece_#direction;
  #copy_byte
  add.u32 %c_a, %c_a, 1;
  add.u64 %c_y, %c_y, 1;
  bra $byte_#direction;
$next_piece_#direction:
  #count_copiers
  mad.lo.u32 %c_d, %c_e, 16, %c_d;
  bra $piece_#direction;
$next_variable_#direction:
  add.u32 %c_i, %c_i, 1;
  setp.lt.u32 %c_p, %c_i, #shared_variables;
  @%c_p bra $variable_#direction;
)";

/// A thread that ends may still have written shared memory, so the last to leave a block saves it,
/// if any was suspended.
inline constexpr const char* count_leaving_thread = R"(  fence.acq_rel.cta;
  atom.#space.add.u32 %c_a, #control_left, #leaving;
  add.u32 %c_a, %c_a, #leaving;
  and.b32 %c_n, %c_a, 0xFFFF;
  ld.param.u32 %c_b, #slice_threads;
  setp.ne.u32 %c_p, %c_n, %c_b;
  setp.eq.or.u32 %c_p, %c_a, %c_b, %c_p;
  @!%c_p bra $last_to_leave;
)";

inline constexpr const char* last_to_leave = R"($last_to_leave:
  fence.acq_rel.cta;
  ld.volatile.#space.u32 %c_n, #control_record;
  sub.u32 %c_n, %c_n, 2;
#find_block_record
#save_shared
  exit;
)";

/// Sets the thread's bit in one of the control's masks.
inline constexpr const char* mark_lane = R"(#find_warp
  mov.u32 %c_a, %lanemask_eq;
  #condition red.#space.or.b32 [%c_w+#lanes], %c_a;
)";

/// The lanes that a block's last warp lacks count as gone.
inline constexpr const char* mark_absent_lanes = R"(
  ld.param.u32 %c_a, #slice_threads;
  and.b32 %c_b, %c_a, 31;
  setp.ne.u32 %c_p, %c_b, 0;
  shl.b32 %c_b, -1, %c_b;
  shr.u32 %c_a, %c_a, 5;
  mov.u64 %c_w, #control;
  mad.wide.u32 %c_w, %c_a, 4, %c_w;
  @%c_p st.#space.u32 [%c_w+#gone_lanes], %c_b;)";

/// The first thread of a block to be suspended makes the block's record, and the first of a warp
/// the warp's. The others wait for them.
inline constexpr const char* suspend_thread = R"($suspend:
  ld.param.u64 %c_s, #slice_state;
$claim_block_record:
  atom.#space.cas.b32 %c_k, #control_record, 0, 1;
  setp.ne.u32 %c_p, %c_k, 0;
  @%c_p bra $await_block_record;
  atom.global.add.u32 %c_n, [%c_s+#state_blocks_suspended], 1;
  ld.global.u32 %c_a, [%c_s+#state_waiting];
  add.u32 %c_n, %c_n, %c_a;
  ld.param.u32 %c_b, #slice_block_record_count;
  setp.ge.u32 %c_q, %c_n, %c_b;
  @%c_q st.global.u32 [%c_s+#state_has_overflowed], 1;
  ld.global.u32 %c_a, [%c_s+#state_first_block_record];
  add.u32 %c_n, %c_n, %c_a;
  setp.ge.u32 %c_p, %c_n, %c_b;
  @%c_p sub.u32 %c_n, %c_n, %c_b;
  selp.b32 %c_n, %c_b, %c_n, %c_q;
#find_block_record
  ld.#space.u32 %c_a, #control_x;
  st.global.u32 [%c_x], %c_a;
  ld.#space.u32 %c_a, #control_y;
  st.global.u32 [%c_x+4], %c_a;
  ld.#space.u32 %c_a, #control_z;
  st.global.u32 [%c_x+8], %c_a;
#join_home
  mov.u32 %c_a, 32;
$clear_block_record:
  .pragma "nounroll";
  st.global.u32 [%c_x+#head_warp_record], 0;
  st.global.u32 [%c_x+#head_suspended_lanes], 0;
  add.u64 %c_x, %c_x, 4;
  sub.u32 %c_a, %c_a, 1;
  setp.ne.u32 %c_p, %c_a, 0;
  @%c_p bra $clear_block_record;
  fence.acq_rel.cta;
  add.u32 %c_k, %c_n, 2;
  atom.#space.exch.b32 %c_a, #control_record, %c_k;
$await_block_record:
  setp.lt.u32 %c_p, %c_k, 2;
  @%c_p bra $claim_block_record;
  fence.acq_rel.cta;
  sub.u32 %c_n, %c_k, 2;
#find_block_record
#find_thread
  shr.u32 %c_a, %c_t, 5;
  mad.wide.u32 %c_x, %c_a, 4, %c_x;
$claim_warp_record:
  atom.global.cas.b32 %c_n, [%c_x+#head_warp_record], 0, 1;
  setp.ne.u32 %c_p, %c_n, 0;
  @%c_p bra $await_warp_record;
  atom.global.add.u32 %c_n, [%c_s+#state_warps_suspended], 1;
  ld.param.u32 %c_b, #slice_most_warps;
  setp.ge.u32 %c_q, %c_n, %c_b;
  @%c_q st.global.u32 [%c_s+#state_has_overflowed], 1;
  ld.global.u32 %c_a, [%c_s+#state_next_warp_record];
  add.u32 %c_n, %c_n, %c_a;
  ld.param.u32 %c_b, #slice_warp_record_count;
  setp.ge.u32 %c_p, %c_n, %c_b;
  @%c_p sub.u32 %c_n, %c_n, %c_b;
  selp.b32 %c_n, %c_b, %c_n, %c_q;
  add.u32 %c_n, %c_n, 2;
  atom.global.exch.b32 %c_a, [%c_x+#head_warp_record], %c_n;
#report_work
$await_warp_record:
  setp.lt.u32 %c_p, %c_n, 2;
  @%c_p bra $claim_warp_record;
  mov.u32 %c_a, %lanemask_eq;
  red.global.or.b32 [%c_x+#head_suspended_lanes], %c_a;
#find_warp_record
#save_local
  st.#space.u32 #control_missed_guard, %c_guard_number;
#mark_suspended
  fence.acq_rel.cta;
#leave_suspended
  exit;
)";

/// All threads of a block that resumes come here, with its record's place in %c_n. Those that had
/// ended help to restore its shared memory, and end again.
inline constexpr const char* restore_thread = R"($restore:
#exit_if_refused
#find_block_record
#find_thread
#restore_shared
  shr.u32 %c_a, %c_t, 5;
  mad.wide.u32 %c_x, %c_a, 4, %c_x;
  ld.global.u32 %c_a, [%c_x+#head_suspended_lanes];
  mov.u32 %c_b, %lanemask_eq;
  and.b32 %c_a, %c_a, %c_b;
  setp.ne.u32 %c_p, %c_a, 0;
  @%c_p bra $was_suspended;
#leave
  exit;
$was_suspended:
  ld.global.u32 %c_n, [%c_x+#head_warp_record];
#find_warp_record
#restore_local
  mov.pred %c_resuming, 1;
  bra $start;
)";

}  // namespace chunked::detail::ptx
