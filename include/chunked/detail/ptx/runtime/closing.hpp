#pragma once

// The kernel that closes each launch of a rewritten kernel. templates.hpp fills it in.
namespace chunked::detail::ptx {

/// For one thread. It moves the job's position, reports to the host, and readies the state for the
/// next launch, which may thus be queued before the host knows how this one went. All loads come
/// first, since each that followed a store would add its latency to every job.
inline constexpr const char* close_launch = R"(#scratch_registers
.reg .b32 %c_waiting, %c_blocks, %c_warps, %c_first_block, %c_next_warp, %c_withheld, %c_next_x;
.reg .b32 %c_next_row, %c_overflowed, %c_unknown, %c_most_left, %c_homeless, %c_side;
.reg .b64 %c_started, %c_deadline, %c_opened_at, %c_last_at, %c_wave_at, %c_left, %c_interrupted;
  ld.param.u64 %c_s, #slice_state;
  ld.param.u64 %c_w, #slice_record;
  ld.param.u64 %c_x, #slice_interrupted;
  ld.volatile.global.u64 %c_interrupted, [%c_x];
  ld.global.u32 %c_t, [%c_s+#state_tickets];
  ld.global.u32 %c_waiting, [%c_s+#state_waiting];
  ld.global.u32 %c_blocks, [%c_s+#state_blocks_suspended];
  ld.global.u32 %c_warps, [%c_s+#state_warps_suspended];
  ld.global.u32 %c_first_block, [%c_s+#state_first_block_record];
  ld.global.u32 %c_next_warp, [%c_s+#state_next_warp_record];
  ld.global.u32 %c_withheld, [%c_s+#state_withheld];
  ld.global.u32 %c_next_x, [%c_s+#state_next_x];
  ld.global.u32 %c_next_row, [%c_s+#state_next_row];
  ld.global.u32 %c_overflowed, [%c_s+#state_has_overflowed];
  ld.global.u32 %c_unknown, [%c_s+#state_is_work_unknown];
  ld.global.u32 %c_most_left, [%c_s+#state_most_work_left];
  ld.global.u32 %c_homeless, [%c_s+#state_has_homeless];
  ld.global.u32 %c_side, [%c_s+#state_home_side];
  ld.global.u64 %c_started, [%c_s+#state_started];
  ld.global.u64 %c_deadline, [%c_s+#state_deadline];
  ld.global.u64 %c_opened_at, [%c_s+#state_opened_at];
  ld.global.u64 %c_last_at, [%c_s+#state_last_ticket_at];
  ld.global.u64 %c_wave_at, [%c_s+#state_first_wave_at];
  ld.global.u64 %c_left, [%c_s+#state_work_left];

  st.global.u64 [%c_w+#outline_opened_at], %c_opened_at;
  st.global.u64 [%c_w+#outline_longest_strip_ns], 0;
  mul.lo.u32 %c_a, %c_overflowed, #failed;
  st.global.u32 [%c_w+#outline_halt], %c_a;
  ld.param.u32 %c_a, #slice_most_warps;
  st.global.u32 [%c_w+#outline_has_loops], %c_a;
  st.global.u64 [%c_w+#record_last_ticket_at], %c_last_at;
  st.global.u64 [%c_w+#record_first_wave_at], %c_wave_at;
  st.global.u64 [%c_w+#record_work_left], %c_left;
  st.global.u32 [%c_w+#record_is_work_unknown], %c_unknown;
  st.global.u32 [%c_w+#record_most_work_left], %c_most_left;
  st.global.u32 [%c_w+#record_suspended], %c_blocks;
  ld.param.u64 %c_y, #slice_number;
  setp.ge.u64 %c_p, %c_interrupted, %c_y;
  selp.u32 %c_a, 1, 0, %c_p;
  st.global.u32 [%c_w+#record_was_interrupted], %c_a;
  st.global.u64 [%c_s+#state_deadline], 0;
  st.global.u64 [%c_s+#state_opened_at], 0;
  st.global.u64 [%c_s+#state_last_ticket_at], 0;
  st.global.u64 [%c_s+#state_first_wave_at], 0;
  st.global.u32 [%c_s+#state_tickets], 0;
  st.global.u32 [%c_s+#state_entered], 0;
  st.global.u32 [%c_s+#state_blocks_suspended], 0;
  st.global.u32 [%c_s+#state_warps_suspended], 0;
  st.global.u64 [%c_s+#state_work_left], 0;
  st.global.u32 [%c_s+#state_most_work_left], 0;
  st.global.u32 [%c_s+#state_is_work_unknown], 0;

  // The first tickets have resumed blocks.
  setp.eq.u64 %c_q, %c_deadline, 1;
  ld.param.u32 %c_a, #slice_admitted;
  sub.u32 %c_a, %c_a, %c_withheld;
  @!%c_q add.u32 %c_t, %c_t, %c_a;
  min.u32 %c_n, %c_t, %c_waiting;
  st.global.u32 [%c_w+#record_resumed], %c_n;
  or.b32 %c_a, %c_waiting, %c_blocks;
  setp.eq.u32 %c_p, %c_a, 0;
  @%c_p bra $has_moved_rings;
#swap_homes
  sub.u32 %c_waiting, %c_waiting, %c_n;
  add.u32 %c_waiting, %c_waiting, %c_blocks;
  add.u32 %c_i, %c_first_block, %c_n;
  ld.param.u32 %c_a, #slice_block_record_count;
  rem.u32 %c_i, %c_i, %c_a;
  st.global.u32 [%c_s+#state_first_block_record], %c_i;
  add.u32 %c_e, %c_next_warp, %c_warps;
  ld.param.u32 %c_a, #slice_warp_record_count;
  rem.u32 %c_e, %c_e, %c_a;
  st.global.u32 [%c_s+#state_next_warp_record], %c_e;
$has_moved_rings:
  st.global.u32 [%c_w+#record_waiting], %c_waiting;

  // The others have started fresh ones, of which %c_z are then left.
  sub.u32 %c_t, %c_t, %c_n;
  ld.param.u32 %c_a, #slice_batch;
  mul.wide.u32 %c_y, %c_t, %c_a;
  ld.param.u64 %c_x, #slice_blocks;
  sub.u64 %c_z, %c_x, %c_started;
  min.u64 %c_y, %c_y, %c_z;
  sub.u64 %c_z, %c_z, %c_y;
  add.u64 %c_started, %c_started, %c_y;
  cvt.u32.u64 %c_t, %c_y;
  st.global.u32 [%c_w+#record_fresh], %c_t;
  st.global.u64 [%c_w+#outline_started], %c_y;
  mad.wide.u32 %c_y, %c_waiting, 1, %c_z;
  st.global.u64 [%c_w+#outline_left], %c_y;
  add.u32 %c_i, %c_next_x, %c_t;
  ld.param.u32 %c_a, #slice_grid_x;
  div.u32 %c_b, %c_i, %c_a;
  add.u32 %c_j, %c_next_row, %c_b;
  mul.lo.u32 %c_b, %c_b, %c_a;
  sub.u32 %c_i, %c_i, %c_b;
  st.global.u32 [%c_s+#state_next_x], %c_i;
  st.global.u32 [%c_s+#state_next_row], %c_j;
  // After an overflow no block may resume or start, also in a launch that is already queued.
  setp.ne.u32 %c_p, %c_overflowed, 0;
  selp.b64 %c_started, %c_x, %c_started, %c_p;
  selp.b32 %c_waiting, 0, %c_waiting, %c_p;
  st.global.u64 [%c_s+#state_started], %c_started;
  st.global.u32 [%c_s+#state_waiting], %c_waiting;

  // As in ticket_ledger: while fresh blocks are left, or if the first wave has come late.
  setp.ne.u64 %c_q, %c_z, 0;
  setp.eq.or.u64 %c_q, %c_wave_at, 0, %c_q;
  add.u64 %c_x, %c_opened_at, %c_deadline;
  shr.u64 %c_x, %c_x, 1;
  setp.gt.or.u64 %c_q, %c_wave_at, %c_x, %c_q;
  ld.param.u32 %c_a, #slice_may_withhold;
  selp.b32 %c_a, %c_a, 0, %c_q;
  st.global.u32 [%c_s+#state_withheld], %c_a;
  mov.u64 %c_x, %globaltimer;
  st.global.u64 [%c_w+#outline_closed_at], %c_x;
)";

inline constexpr const char* closing_kernel = R"(
.visible .entry #closing_kernel(#parameter)
{
#close_launch
  ret;
}
)";

}  // namespace chunked::detail::ptx
