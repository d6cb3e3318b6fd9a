#pragma once

// The PTX by which the steering kernel's first thread decides how a job goes on. It works on a copy
// of the news in shared memory. steering_kernel.hpp declares the registers, and fills it in.
namespace chunked::detail {

/// Adds the slice that has ended to the news, and leaves in %ending how the job stands.
inline constexpr const char* count_slice = R"(  setp.ne.u32 %p, %step, #whole;
  @%p ld.shared.u64 %now, [news+#news_closed_at];
  ld.shared.u64 %x, [news+#news_opened_at];
  setp.eq.u64 %p, %x, 0;
  selp.b64 %x, %now, %x, %p;
  min.u64 %x, %x, %now;
  sub.u64 %length, %now, %x;
  cvt.rn.f32.u64 %elapsed, %length;
  ld.shared.u64 %y, [news+#news_slices];
  setp.eq.u64 %p, %y, 0;
  @%p st.shared.u64 [news+#news_started_at], %x;
  add.u64 %y, %y, 1;
  st.shared.u64 [news+#news_slices], %y;

  ld.shared.f32 %f, [news+#news_next_budget_ns];
  setp.eq.f32 %p, %f, 0f00000000;
  @%p ld.param.f32 %f, [given+#given_first_budget_ns];
  st.shared.f32 [news+#news_budget_ns], %f;
  setp.gt.f32 %p, %elapsed, %f;
  ld.shared.u64 %x, [news+#news_slices_over_budget];
  @%p add.u64 %x, %x, 1;
  st.shared.u64 [news+#news_slices_over_budget], %x;
  ld.shared.u64 %x, [news+#news_longest_ns];
  ld.shared.u64 %y, [news+#news_longest_overrun_ns];
  max.u64 %x, %x, %length;
  st.shared.u64 [news+#news_longest_ns], %x;
  setp.gt.and.u64 %p, %length, %y, %p;
  @%p st.shared.u64 [news+#news_longest_overrun_ns], %length;
  selp.b32 %posts, 3, 1, %p;

  ld.shared.u32 %a, [news+#news_halt];
  ld.shared.u64 %x, [news+#news_left];
  setp.eq.u32 %p, %a, #failed;
  @%p or.b32 %posts, %posts, 4;
  setp.ne.u32 %p, %a, 0;
  setp.eq.or.u64 %p, %x, 0, %p;
  @%p mov.u32 %ending, #by_itself;
)";

/// A thread that loads a module keeps the others out of CUDA until the device is idle, and so holds
/// up the copy of a cancel. So a job that would go on also reads the orders on the host, and passes
/// a cancel on to those behind it. A reset that lets blocks into a cancelled slice again can make
/// that seem to fail, which is not posted.
inline constexpr const char* read_orders = R"(  mov.f32 %budget, 0f00000000;
  ld.param.u32 %b, [given+#given_test];
  setp.ne.u32 %is_in_graph, %b, #on_stream;
  setp.ge.u32 %p, %posts, 4;
  or.pred %p, %p, %is_opening;
  and.pred %p, %p, %is_in_graph;
  setp.eq.or.u32 %p, %ending, 0, %p;
  @!%p bra $has_orders;
  ld.param.u64 %x, [given+#given_sent_interrupted];
  ld.volatile.global.u64 %y, [%x];
  ld.param.u64 %x, [given+#given_sent];
  ld.volatile.global.u32 %a, [%x+#ordered_cancels];
  ld.volatile.global.f32 %budget, [%x+#ordered_budget_ns];
  ld.param.u64 %x, [given+#given_number];
  setp.ge.u64 %p, %y, %x;
  @%p mov.u32 %ending, #cancelled;
  @!%is_in_graph bra $pass_on;
  // A job that starts cancelled counts that cancel as new, for the jobs after it.
  setp.eq.and.u32 %p, %b, #in_graph, %is_opening;
  min.u32 %b, %ending, 1;
  sub.u32 %b, %a, %b;
  @%p st.global.u32 [%state+#last_cancels], %b;
  ld.global.u32 %b, [%state+#last_cancels];
  setp.ne.u32 %p, %a, %b;
  @%p mov.u32 %ending, #cancelled;
  @%p and.b32 %posts, %posts, 3;
$pass_on:
  setp.ne.u32 %p, %ending, #cancelled;
  @%p bra $has_orders;
  ld.param.u64 %x, [given+#given_sent];
  ld.volatile.global.u64 %y, [%x+#ordered_interrupted];
  ld.param.u64 %x, [given+#given_copied];
  red.global.max.u64 [%x+#ordered_interrupted], %y;
$has_orders:)";

/// Sets the next slice's deadline and window, by a short form of the rule of slice_sizer.
inline constexpr const char* set_deadline = R"(  ld.param.f32 %f, [given+#given_longest_ordered_ns];
  min.f32 %budget, %budget, %f;
  setp.eq.f32 %p, %budget, 0f00000000;
  @%p ld.param.f32 %budget, [given+#given_budget_ns];
  st.shared.f32 [news+#news_next_budget_ns], %budget;
  ld.param.f32 %fixed, [given+#rule_fixed_ns];
  add.f32 %f, %fixed, %fixed;
  max.f32 %budget, %budget, %f;
  ld.param.f32 %room, [given+#rule_usable_share];
  mul.f32 %room, %room, %budget;
  sub.f32 %room, %room, %fixed;
  ld.param.f32 %f, [given+#rule_first_share];
  mul.f32 %deadline, %room, %f;
  @%is_opening bra $has_deadline;

  // The tail is the longest of the time past the deadline, a strip, the life of a block that cannot
  // be stopped, and most of the last tail.
  ld.global.u64 %x, [%steering+#steered_deadline_ns];
  cvt.rn.f32.u64 %used, %x;
  setp.eq.u64 %p, %x, 0;
  @%p ld.param.f32 %used, [given+#given_first_deadline_ns];
  sub.f32 %tail, %elapsed, %used;
  sub.f32 %tail, %tail, %fixed;
  ld.param.f32 %f, [given+#rule_tail_safety];
  mul.f32 %tail, %tail, %f;
  ld.param.f32 %unseen, [given+#rule_unseen_tail_share];
  mul.f32 %unseen, %unseen, %budget;
  ld.shared.u64 %x, [news+#news_longest_strip_ns];
  cvt.rn.f32.u64 %f, %x;
  max.f32 %tail, %tail, %f;
  setp.gt.f32 %p, %f, %unseen;
  @%p st.global.u32 [%steering+#steered_grows_slowly], 1;
  ld.shared.u64 %x, [news+#news_started];
  cvt.rn.f32.u64 %f, %x;
  ld.param.f32 %g, [given+#rule_resident];
  max.f32 %f, %f, %g;
  div.approx.f32 %f, %g, %f;
  mul.f32 %f, %f, %elapsed;
  ld.shared.u32 %a, [news+#news_has_loops];
  setp.eq.u32 %p, %a, 0;
  @%p max.f32 %tail, %tail, %f;
  ld.shared.f32 %f, [news+#news_tail_ns];
  ld.param.f32 %g, [given+#rule_tail_memory];
  mul.f32 %f, %f, %g;
  max.f32 %tail, %tail, %f;
  min.f32 %tail, %tail, %budget;
  st.shared.f32 [news+#news_tail_ns], %tail;

  max.f32 %tail, %tail, %unseen;
  sub.f32 %deadline, %room, %tail;
  ld.param.f32 %f, [given+#rule_least_share];
  mul.f32 %f, %f, %room;
  max.f32 %deadline, %deadline, %f;

  // The window has four waves, and twice the blocks that would start at the last slice's pace.
  ld.shared.u64 %x, [news+#news_started];
  cvt.rn.f32.u64 %f, %x;
  min.f32 %used, %used, %elapsed;
  max.f32 %used, %used, 0f3F800000;
  div.approx.f32 %g, %deadline, %used;
  max.f32 %g, %g, 0f3F800000;
  mul.f32 %f, %f, %g;
  ld.param.f32 %g, [given+#rule_resident];
  fma.rn.f32 %f, %g, 0f40000000, %f;
  add.f32 %f, %f, %f;
  cvt.rzi.u32.f32 %a, %f;
  ld.param.u32 %b, [given+#rule_window];
  min.u32 %a, %a, %b;
  sub.u32 %a, %b, %a;
  st.global.u32 [%steering+#steered_spared_turns], %a;
$has_deadline:
  ld.param.f32 %f, [given+#rule_earliest_ns];
  max.f32 %deadline, %deadline, %f;
  cvt.rzi.u64.f32 %x, %deadline;
  st.global.u64 [%steering+#steered_deadline_ns], %x;
)";

}  // namespace chunked::detail
