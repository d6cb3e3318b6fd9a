#pragma once

#include <chunked/detail/ptx/analyses/flow_graph.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/passes/measure_progress.hpp>
#include <chunked/detail/ptx/passes/route_resumes.hpp>
#include <chunked/detail/ptx/printer.hpp>
#include <chunked/detail/ptx/runtime/points.hpp>
#include <chunked/detail/ptx/runtime/progress.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/ptx/runtime/records.hpp>
#include <chunked/detail/ptx/runtime/templates.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Writes out the points and the stations, and what a thread does before it exits. It is the last
// pass: what it adds is text, which no analysis can read.
//
//   before:  point;      after:  if (due && late) goto save; ...
//                                save: store registers; goto the next join, or suspend;
namespace chunked::detail::ptx {

inline constexpr const char* staging_array_name = "chunked_staging";

template <class Lazy = void>
class suspension_inserter {
 public:
  suspension_inserter(body& code, const resume_routes& routes, const progress_plan& progress,
                      templates& text)
      : code_(&code), routes_(&routes), progress_(&progress), text_(&text) {}

  /// Returns the code that lies out of line.
  /// @param leave What a thread that ends has to do, if anything.
  std::string run(const std::string& leave) {
    text_->define("staging", staging_array_name);
    text_->define("report_work", progress_->reports.empty() ? "" : text_->fill(report_work));
    for (const span_note& note : progress_->notes) {
      define_distance(note.distance);
      code_->blocks[note.block].code.push_back(verbatim(text_->fill(note_span)));
    }
    const flow_graph graph(*code_);
    for (const id at : graph.order()) {
      marks_lanes_ = marks_lanes_ || code_->blocks[at].point.kind == point_kind::warp_poll;
      if (code_->blocks[at].point.exists()) insert_point(at);
      if (routes_->station_at[at] != none) insert_station(at);
    }
    for (const way_out& way : routes_->out.from_stops) insert_stop(way);
    for (id step = 0; step < routes_->steps.size(); ++step) add_step(step);
    if (!leave.empty()) insert_leave(leave);
    return cold_;
  }

 private:
  /// ptxas looks for a pragma at the very start of a loop.
  void prepend(id at, const std::string& statements) {
    std::vector<instruction>& list = code_->blocks[at].code;
    const bool has_pragma = !list.empty() && list[0].opcode == no_unrolling;
    list.insert(list.begin() + (has_pragma ? 1 : 0), verbatim(statements));
  }

  void insert_point(id at) {
    const suspension_point& point = code_->blocks[at].point;
    if (point.kind == point_kind::entry) return;
    text_->define("n", at);
    if (point.is_poll()) {
      text_->define("reg", register_name(point.waiting_since));
      text_->define("load_interrupt",
                    point.must_yield ? "ld.volatile.global" : "ld.global.nc.L1::no_allocate");
      text_->define("or_has_waited", point.waiting_since != none ? text_->fill(or_has_waited) : "");
      text_->define("agree_in_warp",
                    point.kind == point_kind::warp_poll ? text_->fill(agree_in_warp) : "");
      insert_check(at, "poll", poll_quick, poll_slow);
    } else if (point.kind == point_kind::barrier_guard) {
      const char* const loose = routes_->keeps_branches ? unaligned_barrier : rejoining_barrier;
      text_->define("barrier", text_->fill(point.is_aligned ? aligned_barrier : loose));
      prepend(at, text_->fill(barrier_guard));
      cold_ += text_->fill("$barrier_guard#n:\n");
    } else {
      text_->define("mask", text_of(point.mask));
      insert_check(at, "warp_guard", warp_guard_quick, warp_guard_slow);
    }
    const route_step& last = routes_->steps[routes_->last_step_at[resume_block(*code_, at)]];
    for (const saved_register& one : last.saved) {
      add_move(one, "  selp.b32 %c_a, 1, 0, #reg;\n  st.local.b32 [#staging+#offset], %c_a;\n",
               "  st.local.#type [#staging+#offset], #reg;\n");
    }
    add_report(at);
    text_->define("n", last.first_number);
    cold_ += text_->fill("  st.local.b32 [#staging], #n;\n");
    way_out way{at};
    for (const way_out& one : routes_->out.from_polls) {
      if (one.from == at) way = one;
    }
    if (way.stop != none) cold_ += "  mov.pred %c_leaving, 1;\n";
    go_on(way);
  }

  void insert_stop(const way_out& way) {
    text_->define("n", way.from);
    prepend(way.from, text_->fill("@%c_leaving bra $stop#n;"));
    cold_ += text_->fill("$stop#n:\n");
    go_on(way);
  }

  void go_on(const way_out& way) {
    clear(way.unset);
    cold_ += joined({"  bra ", way.stop != none ? block_label(way.stop) : "$suspend", ";\n"});
  }

  /// Left undefined, these would be live from the kernel's start.
  void clear(const id_list& regs) {
    for (const id reg : regs) {
      if (saved_bytes(code_->registers[reg]) != 0)
        add_move({reg, 0}, "  mov.pred #reg, 0;\n", "  mov.#type #reg, 0;\n");
    }
  }

  /// Of a register or a number.
  static std::string text_of(const term& value) {
    return value.kind == term_kind::reg ? register_name(value.index) : std::to_string(value.value);
  }

  void define_distance(const distance_left& distance) {
    const auto is_wide = [&](const term& value) {
      return value.kind == term_kind::reg && type_bytes(code_->registers[value.index]) == 8;
    };
    const term index = reg_term(distance.index);
    const bool are_wide =
        is_wide(index) && (is_wide(distance.bound) || distance.bound.kind == term_kind::number);
    // An `int` may be compared with a `size_t`, or the reverse.
    std::string narrowing;
    const auto fitted = [&](term value) {
      if (!are_wide) value.value = static_cast<std::int32_t>(value.value);
      if (are_wide || !is_wide(value)) return text_of(value);
      narrowing = joined({"  cvt.u32.u64 %c_b, ", text_of(value), ";\n"});
      return std::string("%c_b");
    };
    text_->define("bits", are_wide ? 64 : 32);
    text_->define("scratch", are_wide ? "%c_x" : "%c_a");
    text_->define(distance.rises ? "high" : "low", fitted(distance.bound));
    text_->define(distance.rises ? "low" : "high", fitted(index));
    text_->define("find_distance", narrowing + text_->fill(find_distance));
  }

  void add_report(id at) {
    for (const progress_report& report : progress_->reports) {
      if (report.point != at) continue;
      const std::size_t share =
          offsetof(slice_parameters, shares) + report.loop * sizeof(loop_share);
      text_->define("own", share + offsetof(loop_share, own));
      text_->define("later", share + offsetof(loop_share, later));
      text_->define("n", report.is_unknown ? staging_head::unknown_work : 0);
      if (report.distance.index != none) define_distance(report.distance);
      cold_ += text_->fill(report.distance.index != none ? measure_work : count_whole_loop);
      cold_ += text_->fill(stage_work);
      return;
    }
    cold_ += text_->fill("  st.local.b32 [#staging+#staged_work_left], 0;\n");
  }

  /// Where branches are kept, the slow part is a plain `if`, after which the lanes come together
  /// again. Otherwise it lies out of line.
  void insert_check(id at, const char* name, const char* quick, const char* slow) {
    text_->define("name", name);
    text_->define("quick", text_->fill(quick));
    text_->define("slow", text_->fill(slow));
    if (routes_->keeps_branches) {
      prepend(at,
              text_->fill("#quick  @!%c_p bra $passed#n;\n#slow  @%c_q bra $#name#n;\n$passed#n:"));
      cold_ += text_->fill("$#name#n:\n");
    } else {
      prepend(at, text_->fill("#quick  @%c_p bra $#name#n;\n$passed#n:"));
      cold_ += text_->fill("$#name#n:\n#slow  @!%c_q bra $passed#n;\n");
    }
  }

  void insert_station(id at) {
    text_->define("n", routes_->station_at[at]);
    prepend(at, text_->fill("@%c_resuming bra $dispatch#n;"));
  }

  void add_move(const saved_register& one, const char* for_predicate, const char* for_others) {
    const std::string_view type = code_->registers[one.reg];
    text_->define("reg", register_name(one.reg));
    text_->define("offset", one.offset);
    text_->define("type", joined({"b", std::to_string(8 * type_bytes(type))}));
    cold_ += text_->fill(type == ".pred" ? for_predicate : for_others);
  }

  /// The way to a step, and for a station the choice of the next.
  void add_step(id index) {
    const route_step& step = routes_->steps[index];
    text_->define("n", index);
    if (index != 0) {
      cold_ += text_->fill("$step#n:\n");
      for (const saved_register& one : step.loaded) {
        add_move(one, "  ld.local.b32 %c_a, [#staging+#offset];\n  setp.ne.u32 #reg, %c_a, 0;\n",
                 "  ld.local.#type #reg, [#staging+#offset];\n");
      }
      clear(step.unset);
      if (step.is_last) cold_ += "  mov.pred %c_resuming, 0;\n";
      cold_ += joined({"  bra ", block_label(step.block), ";\n"});
    }
    if (step.is_last) return;
    cold_ += text_->fill("$dispatch#n:\n  ld.local.b32 %c_n, [#staging];\n");
    for (const id child : step.children) {
      text_->define("n", child);
      text_->define("end", routes_->steps[child].first_number + routes_->steps[child].numbers);
      cold_ += text_->fill(child == step.children.back()
                               ? "  bra $step#n;\n"
                               : "  setp.lt.u32 %c_p, %c_n, #end;\n  @%c_p bra $step#n;\n");
    }
  }

  /// Marks the lanes that are about to exit before they branch, since the rest of the warp may run
  /// on for long before those lanes get their turn.
  void mark_as_gone(id at, bool if_taken) {
    block& own = code_->blocks[at];
    text_->define("condition",
                  joined({own.is_negated == if_taken ? "@!" : "@", register_name(own.condition)}));
    text_->define("lanes", offsetof(block_control, gone_lanes));
    own.code.push_back(verbatim(text_->fill(mark_lane)));
  }

  /// Each early return gets a copy. At a common one, lanes would wait for the rest of their warp
  /// before they count as gone.
  void insert_leave(const std::string& leave) {
    const std::size_t count = code_->blocks.size();
    for (id at = 0; at < count; ++at) {
      for (std::size_t i = 0; i < code_->blocks[at].next.size(); ++i) {
        const block& target = code_->blocks[code_->blocks[at].next[i]];
        if (target.end != ending::exit || !target.code.empty()) continue;
        if (marks_lanes_ && code_->blocks[at].end == ending::branch) mark_as_gone(at, i == 0);
        const id copy = code_->add_block();
        code_->blocks[copy].end = ending::exit;
        code_->blocks[at].next[i] = copy;
      }
    }
    for (block& own : code_->blocks) {
      if (own.end == ending::exit) own.code.push_back(verbatim(leave));
    }
  }

  body* code_;
  const resume_routes* routes_;
  const progress_plan* progress_;
  templates* text_;
  std::string cold_;
  bool marks_lanes_{};  ///< Those that have left, for warp polls.
};

}  // namespace chunked::detail::ptx
