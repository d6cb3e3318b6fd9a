#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/ptx/runtime/closing.hpp>
#include <chunked/detail/ptx/runtime/homes.hpp>
#include <chunked/detail/ptx/runtime/templates.hpp>
#include <chunked/detail/ptx/runtime/tickets.hpp>
#include <chunked/detail/queue/steering_decisions.hpp>
#include <chunked/detail/queue/steering_protocol.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

// The kernel of steering_protocol.hpp. It is PTX in a module of its own, because a module that sets
// a loop's condition needs a recent driver, and because a program may have no CUDA compiler.
namespace chunked::detail {

inline constexpr const char* steering_kernel_name = "chunked_steer";
/// This form first closes a rewritten kernel's launch, which saves a node. Its second parameter is
/// that of the closing kernel.
inline constexpr const char* closing_steering_kernel_name = "chunked_close_and_steer";

/// Sets the condition of the loop whose handle is in %x to the value in %a.
inline constexpr const char* set_condition = R"(  {
    .param .b64 loop;
    .param .b32 value;
    st.param.b64 [loop], %x;
    st.param.b32 [value], %a;
    call #set_conditional, (loop, value);
  }
)";

/// All threads fetch the news, the first decides, and all post the news and clear up. %posts has a
/// bit for each of the board's three places.
inline constexpr const char* steer = R"(.shared .align 8 .u32 news[#news_words];
.shared .align 4 .u32 posts;
.reg .b32 %a, %b, %thread, %step, %ending, %posts, %tag;
.reg .b64 %x, %y, %state, %steering, %now, %length, %own_word, %own_copy;
.reg .f32 %f, %g, %budget, %elapsed, %fixed, %room, %tail, %unseen, %deadline, %used;
.reg .pred %p, %is_opening, %goes_on, %has_word, %is_in_graph;
  ld.param.u64 %state, [given+#given_state];
  mov.u32 %thread, %tid.x;
  setp.lt.u32 %has_word, %thread, #news_words;
  mad.wide.u32 %own_word, %thread, 4, %state;
  mov.u64 %x, news;
  mad.wide.u32 %own_copy, %thread, 4, %x;
  mov.u32 %a, 0;
  @%has_word ld.global.u32 %a, [%own_word];
  ld.global.u32 %tag, [%state+#last_tag];
  ld.param.u64 %x, [given+#given_interrupted];
  ld.volatile.global.u64 %y, [%x];
  @%has_word st.shared.u32 [%own_copy], %a;
  add.u32 %tag, %tag, 1;
  max.u32 %tag, %tag, 1;
  bar.sync 0;
  setp.ne.u32 %p, %thread, 0;
  @%p bra $decided;

  ld.param.u64 %x, [given+#given_number];
  setp.ge.u64 %p, %y, %x;
  selp.b32 %ending, #cancelled, 0, %p;
  mov.u32 %posts, 0;
  ld.param.u32 %step, [given+#given_step];
  setp.eq.u32 %is_opening, %step, #opening;
  mov.u64 %now, %globaltimer;
  mov.f32 %elapsed, 0f00000000;
  @%is_opening st.shared.u64 [news+#news_opened_at], %now;
  @%is_opening bra $counted;
#count_slice
$counted:
#read_orders
  setp.ne.u32 %p, %ending, 0;
  @%p or.b32 %posts, %posts, 1;
  st.shared.u64 [news+#news_updated_at], %now;
  st.shared.u32 [news+#news_ending], %ending;
  st.global.u32 [%state+#last_tag], %tag;
  st.shared.u32 [posts], %posts;

  setp.eq.u32 %goes_on, %ending, 0;
  ld.param.u64 %steering, [given+#given_steering];
  setp.ne.and.u64 %p, %steering, 0, %goes_on;
  @!%p bra $steered;
#set_deadline
$steered:
  // The next loop's condition is 0 so far.
  setp.le.u32 %p, %step, #first;
  @%p bra $has_left_loop;
  setp.eq.and.u32 %p, %step, #repeated, %goes_on;
  selp.b32 %a, 1, 0, %p;
  ld.param.u64 %x, [given+#given_own_loop];
#set_condition
$has_left_loop:
  ld.param.u64 %x, [given+#given_next_loop];
  setp.le.and.u32 %p, %step, #stressed, %goes_on;
  @!%p bra $decided;
  mov.u32 %a, 1;
#set_condition

$decided:
  bar.sync 0;
  ld.shared.u32 %ending, [news+#news_ending];
  ld.shared.u32 %posts, [posts];
  setp.eq.u32 %goes_on, %ending, 0;
  @!%has_word bra $posted;
  ld.shared.u32 %a, [%own_copy];
  selp.b32 %b, %a, 0, %goes_on;
  st.global.u32 [%own_word], %b;
  mov.b64 %y, {%a, %tag};
  ld.param.u64 %x, [given+#given_board];
  mad.wide.u32 %x, %thread, 8, %x;
$post:
  and.b32 %a, %posts, 1;
  setp.ne.u32 %p, %a, 0;
  @%p st.volatile.global.u64 [%x], %y;
  add.u64 %x, %x, #posted_bytes;
  shr.u32 %posts, %posts, 1;
  setp.ne.u32 %p, %posts, 0;
  @%p bra $post;
$posted:
  @%goes_on ret;
  ld.param.u64 %x, [given+#given_to_clear];
  ld.param.u64 %y, [given+#given_bytes_to_clear];
  add.u64 %y, %y, %x;
  mad.wide.u32 %x, %thread, 16, %x;
$clear:
  setp.ge.u64 %p, %x, %y;
  @%p ret;
  st.global.v4.u32 [%x], {0, 0, 0, 0};
  add.u64 %x, %x, #cleared_at_once;
  bra $clear;
)";

inline constexpr const char* steering_module = R"(.version 7.0
.target sm_50
.address_size 64
.extern .func #set_conditional(.param .b64 loop, .param .b32 value);

.visible .entry #name(.param .align 8 .b8 given[#size])
{
#steer
}

.visible .entry #closing_name(.param .align 8 .b8 given[#size], #parameter)
{
.reg .b32 %closer;
.reg .pred %waits;
  mov.u32 %closer, %tid.x;
  setp.ne.u32 %waits, %closer, 0;
  @%waits bra $closed;
#close_launch
$closed:
  bar.sync 0;
#steer
}
)";

template <class Lazy = void>
CHUNKED_DETAIL_COLD std::string steering_ptx() {
  ptx::templates text(false);
// NOLINTBEGIN(bugprone-macro-parentheses): the prefix is part of a string literal
#define CHUNKED_DETAIL_OFFSET(prefix, type, path, name) \
  text.define(prefix #name, offsetof(type, path name))
  // NOLINTEND(bugprone-macro-parentheses)
#define CHUNKED_DETAIL_GIVEN(name) CHUNKED_DETAIL_OFFSET("given_", steering_parameters, , name)
#define CHUNKED_DETAIL_RULE(name) CHUNKED_DETAIL_OFFSET("rule_", steering_parameters, rule., name)
#define CHUNKED_DETAIL_NEWS(name) CHUNKED_DETAIL_OFFSET("news_", job_news, , name)
#define CHUNKED_DETAIL_OUTLINE(name) CHUNKED_DETAIL_OFFSET("news_", job_news, record.outline., name)
  CHUNKED_DETAIL_GIVEN(state);
  CHUNKED_DETAIL_GIVEN(interrupted);
  CHUNKED_DETAIL_GIVEN(sent_interrupted);
  CHUNKED_DETAIL_GIVEN(sent);
  CHUNKED_DETAIL_GIVEN(copied);
  CHUNKED_DETAIL_GIVEN(test);
  CHUNKED_DETAIL_GIVEN(board);
  CHUNKED_DETAIL_GIVEN(steering);
  CHUNKED_DETAIL_GIVEN(to_clear);
  CHUNKED_DETAIL_GIVEN(bytes_to_clear);
  CHUNKED_DETAIL_GIVEN(number);
  CHUNKED_DETAIL_GIVEN(own_loop);
  CHUNKED_DETAIL_GIVEN(next_loop);
  CHUNKED_DETAIL_GIVEN(budget_ns);
  CHUNKED_DETAIL_GIVEN(longest_ordered_ns);
  CHUNKED_DETAIL_GIVEN(first_budget_ns);
  CHUNKED_DETAIL_GIVEN(first_deadline_ns);
  CHUNKED_DETAIL_GIVEN(step);
  CHUNKED_DETAIL_RULE(fixed_ns);
  CHUNKED_DETAIL_RULE(earliest_ns);
  CHUNKED_DETAIL_RULE(resident);
  CHUNKED_DETAIL_RULE(usable_share);
  CHUNKED_DETAIL_RULE(first_share);
  CHUNKED_DETAIL_RULE(unseen_tail_share);
  CHUNKED_DETAIL_RULE(least_share);
  CHUNKED_DETAIL_RULE(tail_safety);
  CHUNKED_DETAIL_RULE(tail_memory);
  CHUNKED_DETAIL_RULE(window);
  CHUNKED_DETAIL_NEWS(slices);
  CHUNKED_DETAIL_NEWS(slices_over_budget);
  CHUNKED_DETAIL_NEWS(longest_ns);
  CHUNKED_DETAIL_NEWS(longest_overrun_ns);
  CHUNKED_DETAIL_NEWS(started_at);
  CHUNKED_DETAIL_NEWS(updated_at);
  CHUNKED_DETAIL_NEWS(budget_ns);
  CHUNKED_DETAIL_NEWS(next_budget_ns);
  CHUNKED_DETAIL_NEWS(tail_ns);
  CHUNKED_DETAIL_NEWS(ending);
  CHUNKED_DETAIL_OUTLINE(opened_at);
  CHUNKED_DETAIL_OUTLINE(closed_at);
  CHUNKED_DETAIL_OUTLINE(left);
  CHUNKED_DETAIL_OUTLINE(started);
  CHUNKED_DETAIL_OUTLINE(has_loops);
  CHUNKED_DETAIL_OUTLINE(longest_strip_ns);
  CHUNKED_DETAIL_OUTLINE(halt);
  CHUNKED_DETAIL_OFFSET("ordered_", device_orders, , interrupted);
  CHUNKED_DETAIL_OFFSET("ordered_", device_orders, , cancels);
  CHUNKED_DETAIL_OFFSET("ordered_", device_orders, , budget_ns);
  CHUNKED_DETAIL_OFFSET("steered_", slice_steering, , deadline_ns);
  CHUNKED_DETAIL_OFFSET("steered_", slice_steering, , grows_slowly);
  CHUNKED_DETAIL_OFFSET("steered_", slice_steering, , spared_turns);
  CHUNKED_DETAIL_OFFSET("last_", steering_state, , tag);
  CHUNKED_DETAIL_OFFSET("last_", steering_state, , cancels);
#undef CHUNKED_DETAIL_OUTLINE
#undef CHUNKED_DETAIL_NEWS
#undef CHUNKED_DETAIL_RULE
#undef CHUNKED_DETAIL_GIVEN
#undef CHUNKED_DETAIL_OFFSET

  const auto define = [&](const char* name, auto value) {
    text.define(name, static_cast<std::uint64_t>(value));
  };
  define("opening", steering_step::opening);
  define("first", steering_step::first);
  define("whole", steering_step::whole);
  define("stressed", steering_step::stressed);
  define("repeated", steering_step::repeated);
  define("on_stream", cancel_test::on_stream);
  define("in_graph", cancel_test::in_graph);
  define("by_itself", job_ending::by_itself);
  define("cancelled", job_ending::cancelled);
  define("size", sizeof(steering_parameters));
  define("news_words", news_words);
  define("posted_bytes", sizeof(posted_news));
  define("cleared_at_once", 16 * steering_threads);
  text.define("name", steering_kernel_name);
  text.define("count_slice", text.fill(count_slice));
  text.define("read_orders", text.fill(read_orders));
  text.define("set_deadline", text.fill(set_deadline));
  text.define("set_conditional", "cudaGraphSetConditional");
  text.define("set_condition", text.fill(set_condition));
  text.define("steer", text.fill(steer));
  text.define("closing_name", closing_steering_kernel_name);
  text.define("scratch_registers", ptx::scratch_registers);
  text.define("swap_homes", text.fill(ptx::swap_homes));
  text.define("close_launch", text.fill(ptx::close_launch));
  return text.fill(steering_module);
}

}  // namespace chunked::detail
