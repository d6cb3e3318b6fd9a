#pragma once

// The PTX by which suspended threads tell how much work they have left. The first thread of each
// warp to be suspended adds its work left to one word. The closing kernel passes that sum and the
// largest report to the host, where ../../rewritten/suspended_progress.hpp reads them.
namespace chunked::detail::ptx {

/// As a real number, into %c_a.
inline constexpr const char* find_distance = R"(  sub.s#bits #scratch, #high, #low;
  cvt.rn.f32.u#bits %c_a, #scratch;
)";

inline constexpr const char* note_span =
    R"(#find_distance  st.local.b32 [#staging+#staged_span], %c_a;)";

/// An index that has passed its bound is farther from it than ever, and has nothing left.
inline constexpr const char* measure_work =
    R"(#find_distance  ld.local.b32 %c_b, [#staging+#staged_span];
  div.approx.ftz.f32 %c_a, %c_a, %c_b;
  setp.le.f32 %c_p, %c_a, 0f3F800010;
  selp.f32 %c_a, %c_a, 0f00000000, %c_p;
  ld.param.u32 %c_b, [#slice+#own];
  cvt.rn.f32.u32 %c_b, %c_b;
  mul.rn.f32 %c_a, %c_a, %c_b;
  cvt.rzi.u32.f32 %c_a, %c_a;
)";

inline constexpr const char* count_whole_loop = R"(  ld.param.u32 %c_a, [#slice+#own];
  or.b32 %c_a, %c_a, #n;
)";

inline constexpr const char* stage_work = R"(  ld.param.u32 %c_b, [#slice+#later];
  add.u32 %c_a, %c_a, %c_b;
  st.local.b32 [#staging+#staged_work_left], %c_a;
)";

/// Only the first thread of a warp to be suspended runs this, and its report counts for the warp.
inline constexpr const char* report_work = R"(  ld.local.b32 %c_a, [#staging+#staged_work_left];
  setp.ge.u32 %c_p, %c_a, #unknown_work;
  @%c_p st.global.u32 [%c_s+#state_is_work_unknown], 1;
  @%c_p sub.u32 %c_a, %c_a, #unknown_work;
  cvt.u64.u32 %c_y, %c_a;
  shl.b64 %c_y, %c_y, #work_shift;
  add.u64 %c_y, %c_y, 1;
  setp.ne.u32 %c_p, %c_a, 0;
  @%c_p red.global.max.u32 [%c_s+#state_most_work_left], %c_a;
  @%c_p red.global.add.u64 [%c_s+#state_work_left], %c_y;)";

}  // namespace chunked::detail::ptx
