#pragma once

// The PTX of polls and guards. The quick part of each sets %c_p if the slow part has to run, and
// that sets %c_q if the thread is to be suspended. A barrier guard needs no slow part.
//
// - A poll compares %clock with its last value. Only when a high bit has changed does it read
//   %globaltimer, the deadline and the word that a cancel sets.
// - At a barrier, each thread compares its own count of guards with the number that a suspended
//   thread has left in the control.
// - At a warp operation, a ballot shows the missing lanes, and the control says which of them were
//   suspended and which have ended.
//
// No load here is volatile, unless its poll must yield. In a loop, a volatile load makes ptxas add
// a YIELD, after which the lanes of a warp no longer wait for each other. Where ptxas might reuse a
// load, its address depends on a new value through a product with zero.
namespace chunked::detail::ptx {

inline constexpr const char* point_registers =
    R"(.reg .b32 %c_polled_at, %c_guard_number, %c_present_lanes;
.reg .pred %c_resuming, %c_leaving;
)";

inline constexpr const char* start_of_thread = R"(  mov.pred %c_resuming, 0;
  mov.pred %c_leaving, 0;
  setp.ne.u32 %c_p, %c_n, #fresh;
  @%c_p bra.uni $restore;
$start:
  mov.u32 %c_a, %clock;
  ld.param.u32 %c_n, #slice_stress_seed;
  xor.b32 %c_polled_at, %c_a, %c_n;
  mov.u32 %c_guard_number, 1;
  mov.u32 %c_present_lanes, -1;
)";

/// Into %c_t.
inline constexpr const char* find_thread = R"(  mov.u32 %c_t, %tid.z;
  mov.u32 %c_d, %ntid.y;
  mov.u32 %c_e, %tid.y;
  mad.lo.u32 %c_t, %c_t, %c_d, %c_e;
  mov.u32 %c_d, %ntid.x;
  mov.u32 %c_e, %tid.x;
  mad.lo.u32 %c_t, %c_t, %c_d, %c_e;)";

/// Also points %c_w at the control, moved on by a word for each warp before this thread's.
inline constexpr const char* find_warp = R"(#find_thread
  shr.u32 %c_d, %c_t, 5;
  mov.u64 %c_w, #control;
  mad.wide.u32 %c_w, %c_d, 4, %c_w;)";

/// All warps of a multiprocessor see a high bit of the clock change together. Under stress, the
/// seed is mixed into the last value, so that every poll runs its slow part.
inline constexpr const char* poll_quick = R"(mov.u32 %c_a, %clock;
  xor.b32 %c_b, %c_a, %c_polled_at;
  ld.param.u32 %c_n, #slice_poll_bits;
  and.b32 %c_b, %c_b, %c_n;
  setp.ne.u32 %c_p, %c_b, 0;
)";

/// PTX does not promise that the interrupt is read afresh, so only a cancel's delay depends on
/// that. A thread that is late and cannot be suspended keeps its old clock value, so it runs this
/// again at every poll. Under stress, a hash of the clock, the lane and the seed also suspends
/// single threads at random.
inline constexpr const char* poll_slow = R"(  ld.param.u32 %c_b, #slice_zero;
  ld.param.u64 %c_x, #slice_interrupted;
  mad.wide.u32 %c_x, %c_a, %c_b, %c_x;
  #load_interrupt.u64 %c_x, [%c_x];
  ld.param.u64 %c_y, #slice_number;
  setp.ge.u64 %c_q, %c_x, %c_y;
  mov.u64 %c_x, #control;
  mad.wide.u32 %c_x, %c_a, %c_b, %c_x;
  ld.#space.u64 %c_x, [%c_x];
  mov.u64 %c_y, %globaltimer;
  setp.ge.or.u64 %c_q, %c_y, %c_x, %c_q;
  ld.param.u32 %c_n, #slice_stress_seed;
  @!%c_q xor.b32 %c_polled_at, %c_a, %c_n;
  mov.u32 %c_b, %laneid;
  mad.lo.u32 %c_n, %c_b, 7919, %c_n;
  add.u32 %c_n, %c_n, %c_a;
  mul.lo.u32 %c_n, %c_n, 0x9E3779B1;
  shr.u32 %c_b, %c_n, 15;
  xor.b32 %c_n, %c_n, %c_b;
  mul.lo.u32 %c_n, %c_n, 0x85EBCA6B;
  ld.param.u32 %c_b, #slice_stress_odds;
  setp.lt.or.u32 %c_q, %c_n, %c_b, %c_q;
#agree_in_warp
)";

/// For a warp poll: the lanes are suspended if any of them has to be, and all that have not exited
/// are here.
inline constexpr const char* agree_in_warp = R"(#find_warp
  ld.param.u32 %c_b, #slice_zero;
  mad.wide.u32 %c_w, %c_a, %c_b, %c_w;
  ld.#space.u32 %c_b, [%c_w+#gone_lanes];
  activemask.b32 %c_n;
  or.b32 %c_b, %c_b, %c_n;
  setp.eq.u32 %c_p, %c_b, -1;
#or_has_waited
  vote.sync.all.pred %c_p, %c_p, %c_n;
  vote.sync.any.pred %c_q, %c_q, %c_n;
  and.pred %c_q, %c_q, %c_p;)";

/// Lets lanes that have spent 200,000 cycles in a wait be suspended without the rest of their warp.
/// That is a tenth of a millisecond or more, and longer than a loop takes that only retries.
inline constexpr const char* or_has_waited = R"(  sub.u32 %c_b, %c_a, #reg;
  setp.ge.or.u32 %c_p, %c_b, 200000, %c_p;)";

/// A thread that is suspended leaves the number of the guard that it will miss. One that has passed
/// this guard and is suspended at once leaves the next number, so all come to the same answer.
inline constexpr const char* barrier_guard = R"(#barrier
  ld.#space.u32 %c_a, #control_missed_guard;
  setp.eq.u32 %c_p, %c_a, %c_guard_number;
  @%c_p bra $barrier_guard#n;
  add.u32 %c_guard_number, %c_guard_number, 1;)";

inline constexpr const char* aligned_barrier = "bar.warp.sync -1;\n  bar.sync 0;";
inline constexpr const char* unaligned_barrier = "bar.warp.sync -1;\n  barrier.sync 0;";

/// Lanes that come apart to a barrier which is not aligned stay apart, and the warp then runs all
/// that follows twice. So where no join brings them together, they take an aligned one if all of
/// them are at this guard. Other warps may be at another, which PTX does not define. But from Volta
/// on the hardware counts each warp by itself, whatever its instruction.
inline constexpr const char* rejoining_barrier = R"(match.all.sync.b32 %c_a|%c_p, #n, -1;
  @%c_p bar.sync 0;
  @!%c_p barrier.sync 0;)";

/// A missing lane has exited, so whether it was suspended is final, and the same for all who ask.
/// Each thread asks only once about a lane that has ended or does not exist.
inline constexpr const char* warp_guard_quick = R"(mov.pred %c_p, 1;
  vote.sync.ballot.b32 %c_a, %c_p, #mask;
  not.b32 %c_a, %c_a;
  and.b32 %c_a, %c_a, #mask;
  and.b32 %c_a, %c_a, %c_present_lanes;
  setp.ne.u32 %c_p, %c_a, 0;
)";

inline constexpr const char* warp_guard_slow =
    R"(  xor.b32 %c_present_lanes, %c_present_lanes, %c_a;
#find_warp
  ld.param.u32 %c_b, #slice_zero;
  mad.wide.u32 %c_w, %c_a, %c_b, %c_w;
  ld.#space.u32 %c_b, [%c_w+#suspended_lanes];
  and.b32 %c_b, %c_b, %c_a;
  setp.ne.u32 %c_q, %c_b, 0;
)";

}  // namespace chunked::detail::ptx
