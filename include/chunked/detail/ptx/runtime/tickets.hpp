#pragma once

// The PTX by which a block draws its ticket, as protocol.hpp describes. templates.hpp fills it in.
// Registers named %c_ and one letter hold values only for a few instructions.
namespace chunked::detail::ptx {

inline constexpr const char* scratch_registers =
    R"(.reg .b32 %c_a, %c_b, %c_d, %c_e, %c_i, %c_j, %c_k, %c_n, %c_t;
.reg .b64 %c_s, %c_w, %c_x, %c_y, %c_z;
.reg .pred %c_p, %c_q;
)";

inline constexpr const char* find_global_control = R"(  ld.param.u64 %c_control, #slice_controls;
  mov.u32 %c_a, %ctaid.x;
  mad.wide.u32 %c_control, %c_a, #bytes_of_control, %c_control;
)";

/// The code at the kernel's start. Threads would see different times, so the first decides and a
/// barrier tells the others. The first block to ask sets the deadline and is let in, so that every
/// launch does some work. It leaves block_control::turn in %c_n. Tickets are drawn with atom.inc,
/// since around an atom.add ptxas would put ten instructions that sum over the warp.
inline constexpr const char* block_entry = R"(  mov.u32 %c_a, %tid.x;
  mov.u32 %c_b, %tid.y;
  or.b32 %c_a, %c_a, %c_b;
  mov.u32 %c_b, %tid.z;
  or.b32 %c_a, %c_a, %c_b;
  setp.ne.u32 %c_p, %c_a, 0;
  @%c_p bra $decided;
  mov.u32 %c_n, #refused;
  ld.param.u64 %c_s, #slice_state;
  ld.param.u32 %c_e, #slice_admitted;
  mov.u32 %c_t, %ctaid.x;
#follow_first_wave
  ld.volatile.global.u64 %c_z, [%c_s+#state_deadline];
  ld.param.u64 %c_x, #slice_interrupted;
  ld.volatile.global.u64 %c_x, [%c_x];
  ld.global.u32 %c_d, [%c_s+#state_waiting];
  ld.global.u64 %c_w, [%c_s+#state_started];
  ld.global.u32 %c_i, [%c_s+#state_next_x];
  ld.global.u32 %c_j, [%c_s+#state_next_row];
  ld.param.u64 %c_y, #slice_number;
  setp.ge.u64 %c_q, %c_x, %c_y;
  setp.ne.u64 %c_p, %c_z, 0;
  mov.u64 %c_y, %globaltimer;
  @%c_p bra $opened;
  ld.global.u64 %c_x, [%c_s+#state_steered_deadline_ns];
  setp.eq.u64 %c_p, %c_x, 0;
  @%c_p ld.param.u64 %c_x, #slice_deadline_ns;
  ld.param.u32 %c_a, #slice_may_be_empty;
  setp.ne.and.u32 %c_p, %c_a, 0, %c_q;
  add.u64 %c_x, %c_x, %c_y;
  selp.b64 %c_x, 1, %c_x, %c_p;
  atom.global.cas.b64 %c_z, [%c_s+#state_deadline], 0, %c_x;
  setp.ne.u64 %c_p, %c_z, 0;
  @%c_p bra $opened;
  setp.eq.u64 %c_p, %c_x, 1;
  @%c_p bra $publish;
  mov.u64 %c_z, %c_x;
  st.global.u64 [%c_s+#state_opened_at], %c_y;
  bra $admitted;
$opened:
  setp.ge.or.u64 %c_q, %c_y, %c_z, %c_q;
  setp.ge.and.u32 %c_q, %c_t, %c_e, %c_q;
  setp.eq.or.u64 %c_q, %c_z, 1, %c_q;
  @%c_q bra $publish;
$admitted:
  setp.lt.u32 %c_p, %c_t, %c_e;
  @%c_p bra $has_ticket;
  atom.global.inc.u32 %c_t, [%c_s+#state_tickets], 0xFFFFFFFE;
  add.u32 %c_t, %c_t, %c_e;
$has_ticket:
  ld.param.u32 %c_a, #slice_turns;
  sub.u32 %c_a, %c_a, 1;
  setp.eq.u32 %c_p, %c_t, %c_a;
  @%c_p st.global.u64 [%c_s+#state_last_ticket_at], %c_y;
#take_waiting_block
  sub.u32 %c_t, %c_t, %c_d;
  ld.param.u32 %c_a, #slice_batch;
  mul.lo.u32 %c_t, %c_t, %c_a;
  cvt.u64.u32 %c_x, %c_t;
  add.u64 %c_x, %c_x, %c_w;
  ld.param.u64 %c_y, #slice_blocks;
  setp.ge.u64 %c_p, %c_x, %c_y;
  @%c_p bra $publish;
  mov.u32 %c_n, #fresh;
#size_batch
  add.u32 %c_i, %c_i, %c_t;
  mov.u32 %c_k, 0;
  ld.param.u32 %c_a, #slice_grid_x;
  setp.lt.u32 %c_p, %c_i, %c_a;
  setp.eq.and.u32 %c_p, %c_j, 0, %c_p;
  @%c_p bra $located;
  div.u32 %c_b, %c_i, %c_a;
  add.u32 %c_j, %c_j, %c_b;
  mul.lo.u32 %c_b, %c_b, %c_a;
  sub.u32 %c_i, %c_i, %c_b;
  ld.param.u32 %c_a, #slice_grid_y;
  div.u32 %c_k, %c_j, %c_a;
  mul.lo.u32 %c_b, %c_k, %c_a;
  sub.u32 %c_j, %c_j, %c_b;
$located:
  st.#space.u32 #control_x, %c_i;
  st.#space.u32 #control_y, %c_j;
  st.#space.u32 #control_z, %c_k;
#clear_control
$publish:
  st.#space.u32 #control_turn, %c_n;
$decided:
  bar.sync 0;
  ld.#space.u32 %c_n, #control_turn;
)";

inline constexpr const char* exit_if_refused = R"(  setp.eq.u32 %c_p, %c_n, #refused;
  @%c_p exit;)";

/// A part of block_entry in a kernel that runs batches, with the first block in %c_x and the end in
/// %c_y.
inline constexpr const char* size_batch = R"(  sub.u64 %c_y, %c_y, %c_x;
  cvt.u64.u32 %c_x, %c_a;
  min.u64 %c_y, %c_y, %c_x;
  st.#space.u32 #control_left, %c_y;)";

/// These three are parts of block_entry in a kernel that can be suspended. If a later block were
/// let in before the first wave, which may come late, more could be suspended than there is room
/// for.
inline constexpr const char* follow_first_wave = R"(  setp.eq.u32 %c_p, %c_e, 0;
  @%c_p bra.uni $follows;
  ld.global.u32 %c_a, [%c_s+#state_withheld];
  sub.u32 %c_e, %c_e, %c_a;
  setp.eq.u32 %c_p, %c_e, 0;
  @%c_p bra.uni $follows;
  setp.lt.u32 %c_p, %c_t, %c_e;
  @%c_p red.global.add.u32 [%c_s+#state_entered], 1;
  @%c_p bra.uni $follows;
  ld.volatile.global.u32 %c_a, [%c_s+#state_entered];
  setp.lt.u32 %c_p, %c_a, %c_e;
  @%c_p bra $publish;
$follows:)";

inline constexpr const char* take_waiting_block = R"(  ld.param.u32 %c_a, #slice_first_wave;
  sub.u32 %c_a, %c_a, 1;
  setp.eq.u32 %c_p, %c_t, %c_a;
  @%c_p st.global.u64 [%c_s+#state_first_wave_at], %c_y;
#take_from_home
  setp.ge.u32 %c_p, %c_t, %c_d;
  @%c_p bra $not_waiting;
  ld.global.u32 %c_n, [%c_s+#state_first_block_record];
  add.u32 %c_n, %c_n, %c_t;
  ld.param.u32 %c_a, #slice_block_record_count;
  setp.ge.u32 %c_p, %c_n, %c_a;
  @%c_p sub.u32 %c_n, %c_n, %c_a;
$has_record:
#find_block_record
  ld.global.u32 %c_i, [%c_x];
  ld.global.u32 %c_j, [%c_x+4];
  ld.global.u32 %c_k, [%c_x+8];
  bra $located;
$not_waiting:)";

inline constexpr const char* clear_control = R"(  st.#space.u64 #control_deadline, %c_z;
  st.#space.u32 #control_record, 0;
  st.#space.u32 #control_left, 0;
  st.#space.u32 #control_missed_guard, 0;)";

}  // namespace chunked::detail::ptx
