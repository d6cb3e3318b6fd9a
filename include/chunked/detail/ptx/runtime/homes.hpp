#pragma once

// The PTX by which a job's last blocks resume on the multiprocessors that they were suspended on.
// Each of those then has the work that one launch would have given it. Dealt anew, they would keep
// some busy for up to twice as long as others.
//
// A suspended block joins its multiprocessor's list. If the next launch admits a whole first wave,
// each block of that takes one from its own list. Those that find theirs empty take a fresh block,
// until only as many are left as blocks wait. Any later one goes on to the other lists, so all
// resume.

// The PTX by which a job's last blocks resume on their homes: the multiprocessors that they were
// suspended on. Each multiprocessor then has the work that one launch would have given it. If the
// blocks were dealt anew, they would keep some busy for up to twice as long as others.
//
// A suspended block joins its multiprocessor's list. If the next launch admits a whole first wave,
// each block of that wave resumes one from its own multiprocessor's list. A block that finds its
// list empty starts a fresh block, as long as that leaves enough of the wave for all suspended
// blocks. After that it goes on to the other lists, so all suspended blocks resume.
namespace chunked::detail::ptx {

/// With the place of the block's record in %c_n.
inline constexpr const char* join_home = R"(  mov.u32 %c_d, %smid;
  and.b32 %c_d, %c_d, #last_home;
  ld.global.u32 %c_a, [%c_s+#state_home_side];
  xor.b32 %c_a, %c_a, #home_count;
  add.u32 %c_d, %c_d, %c_a;
  mad.wide.u32 %c_y, %c_d, 4, %c_s;
  atom.global.add.u32 %c_a, [%c_y+#state_home_sizes], 1;
  mad.lo.u32 %c_d, %c_d, #blocks_per_home, %c_a;
  ld.param.u64 %c_y, #slice_homes;
  mad.wide.u32 %c_y, %c_d, 4, %c_y;
  setp.lt.u32 %c_p, %c_a, #blocks_per_home;
  @%c_p st.global.u32 [%c_y], %c_n;
  @!%c_p st.global.u32 [%c_s+#state_has_homeless], 1;)";

/// With the ticket in %c_t, the admitted blocks in %c_e, and the suspended ones in %c_d.
///
/// A multiprocessor favours the blocks that came first, which are also the first to be suspended.
/// In a grid of one wave the same blocks would end early, and the time left could not be told. So
/// the order rotates: each list is taken from three eighths of its length on.
inline constexpr const char* take_from_home = R"(  setp.ge.u32 %c_p, %c_t, %c_e;
  @%c_p bra $without_home;
  setp.gt.u32 %c_p, %c_d, %c_e;
  setp.eq.or.u32 %c_p, %c_d, 0, %c_p;
  @%c_p bra $without_home;
  ld.global.u32 %c_a, [%c_s+#state_knows_homes];
  setp.eq.u32 %c_p, %c_a, 0;
  @%c_p bra $without_home;
  sub.u32 %c_e, %c_e, %c_d;
  mov.u32 %c_k, %smid;
$ask_home:
  .pragma "nounroll";
  and.b32 %c_k, %c_k, #last_home;
  ld.global.u32 %c_t, [%c_s+#state_home_side];
  add.u32 %c_t, %c_t, %c_k;
  mad.wide.u32 %c_x, %c_t, 4, %c_s;
  atom.global.add.u32 %c_a, [%c_x+#state_home_sizes], 0x10000;
  and.b32 %c_b, %c_a, 0xFFFF;
  shr.u32 %c_a, %c_a, 16;
  setp.lt.u32 %c_p, %c_a, %c_b;
  @%c_p bra $found_home;
  add.u32 %c_k, %c_k, 1;
  setp.eq.u32 %c_p, %c_e, 0;
  @%c_p bra $ask_home;
  atom.global.add.u32 %c_a, [%c_s+#state_spares], 1;
  add.u32 %c_t, %c_a, %c_d;
  setp.lt.u32 %c_p, %c_a, %c_e;
  @%c_p bra $not_waiting;
  mov.u32 %c_e, 0;
  bra $ask_home;
$found_home:
  mad.lo.u32 %c_e, %c_b, 3, 7;
  shr.u32 %c_e, %c_e, 3;
  add.u32 %c_a, %c_a, %c_e;
  setp.ge.u32 %c_p, %c_a, %c_b;
  @%c_p sub.u32 %c_a, %c_a, %c_b;
  mad.lo.u32 %c_a, %c_t, #blocks_per_home, %c_a;
  ld.param.u64 %c_x, #slice_homes;
  mad.wide.u32 %c_x, %c_a, 4, %c_x;
  ld.global.u32 %c_n, [%c_x];
  bra $has_record;
$without_home:)";

/// For the closing kernel, with the blocks that have resumed in %c_n, and whether the launch was
/// empty in %c_q.
inline constexpr const char* swap_homes = R"(  @%c_q bra $swapped;
  setp.eq.u32 %c_p, %c_homeless, 0;
  setp.eq.and.u32 %c_p, %c_n, %c_waiting, %c_p;
  selp.u32 %c_a, 1, 0, %c_p;
  st.global.u32 [%c_s+#state_knows_homes], %c_a;
  st.global.u32 [%c_s+#state_has_homeless], 0;
  st.global.u32 [%c_s+#state_spares], 0;
  mad.wide.u32 %c_y, %c_side, 4, %c_s;
  xor.b32 %c_a, %c_side, #home_count;
  st.global.u32 [%c_s+#state_home_side], %c_a;
  setp.eq.u32 %c_p, %c_waiting, 0;
  @%c_p bra $swapped;
  mov.u32 %c_a, #home_count;
$clear_homes:
  st.global.v4.u32 [%c_y+#state_home_sizes], {0, 0, 0, 0};
  add.u64 %c_y, %c_y, 16;
  sub.u32 %c_a, %c_a, 4;
  setp.ne.u32 %c_p, %c_a, 0;
  @%c_p bra $clear_homes;
$swapped:)";

}  // namespace chunked::detail::ptx
