#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/lane_patterns.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/uniformity.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

// In a kernel whose threads always meet at one instruction, this makes them meet before each loop
// that has a meeting and no point. The guard is then there, and not in every iteration. It adds no
// wait that could last for ever, since those threads all come there, and no loop waits.
//
//   before:  poll; do shfl.sync; while (c);      after:  poll; bar.warp.sync; do shfl.sync; while
//   (c);

// In a kernel whose threads always meet at one instruction, this makes them meet before each loop
// that has a meeting and no point, such as a strip. The guard is then there, and not in every
// iteration. The new meeting cannot hang, since all those threads come there and no loop waits.
//
//   before:  poll; do shfl.sync; while (c);
//   after:   poll; bar.warp.sync; do shfl.sync; while (c);
namespace chunked::detail::ptx {

template <class Lazy = void>
class loop_meeting_placer {
 public:
  loop_meeting_placer(body& code, bool has_whole_warps)
      : code_(&code),
        nest_(code, true),
        written_(code, nest_.graph),
        alike_(code, nest_, written_, has_whole_warps) {}
  loop_meeting_placer(const loop_meeting_placer&) = delete;
  loop_meeting_placer& operator=(const loop_meeting_placer&) = delete;
  ~loop_meeting_placer() = default;

  [[nodiscard]] bool keeps_meetings_together() const { return alike_.keeps_meetings_together(); }

  /// @param is_saved A checkpoint of another rewrite may have threads in different iterations of a
  /// loop, or before and after it, unless they meet in each.
  void run(bool is_saved) {
    id_list has_point(nest_.all.size(), 0);
    for (const id at : nest_.graph.order()) {
      if (!code_->blocks[at].point.exists()) continue;
      for (id in = nest_.loop_of(at); in != none; in = nest_.all[in].parent) has_point[in] = 1;
    }
    id_list widest(nest_.all.size(), lane_scope);
    for (id at = 0; at < nest_.all.size(); ++at) {
      const id parent = nest_.all[at].parent;
      if (has_point[at] == 0 && (parent == none || has_point[parent] != 0))
        widest[at] = scope_for(nest_.all[at], is_saved);
    }
    for (id at = 0; at < nest_.all.size(); ++at) {
      if (widest[at] != lane_scope) add_meeting(at, widest[at]);
    }
  }

 private:
  /// lane_scope if the loop gets no meeting.
  [[nodiscard]] scope scope_for(const loop& own, bool is_saved) const {
    scope widest = lane_scope;
    scope in_each_iteration = lane_scope;
    for (const id at : own.blocks) {
      bool is_passed = nest_.repeats_through(own, at);
      for (const id way_out : own.exits)
        is_passed = is_passed && nest_.above.dominates(at, way_out);
      for (const instruction& one : code_->blocks[at].code) {
        if (!is_meeting(one)) continue;
        widest = (std::max)(widest, alike_.scope_of(one));
        if (is_passed && one.guard == none)
          in_each_iteration = (std::max)(in_each_iteration, alike_.scope_of(one));
      }
    }
    const id before = nest_.above.parent(own.header);
    const bool is_strip = code_->blocks[before].starts_strip;
    const bool may_precede =
        alike_.of_block(own.header) >= widest &&
        (is_strip ? alike_.of_block(before) >= widest : !code_->blocks[own.header].must_stay_whole);
    return may_precede && (!is_saved || in_each_iteration == widest) ? widest : lane_scope;
  }

  void add_meeting(id at, scope widest) {
    const id header = nest_.all[at].header;
    id before = nest_.above.parent(header);
    if (!code_->blocks[before].starts_strip) {
      before = code_->add_block();
      code_->blocks[before].jump_to(header);
      for (const id from : nest_.graph.predecessors(header)) {
        if (!nest_.contains(at, from)) code_->blocks[from].redirect(header, before);
      }
    }
    const std::vector<instruction> added = meeting_of(widest);
    std::vector<instruction>& list = code_->blocks[before].code;
    list.insert(list.begin(), added.begin(), added.end());
  }

  std::vector<instruction> meeting_of(scope size) {
    if (size == block_scope) return {{"bar.sync", {{number_term(0)}}, effect::barrier}};
    if (size == warp_scope) return {{"bar.warp.sync", {{number_term(-1)}}, effect::warp_operation}};
    const term lane = reg_term(code_->add_register(".b32"));
    const term first = reg_term(code_->add_register(".b32"));
    const term mask = reg_term(code_->add_register(".b32"));
    const std::int64_t lanes = std::int64_t{1} << size;
    return {computation("mov.u32", {lane, {term_kind::special, 0, 0, "%laneid"}}),
            computation("and.b32", {first, lane, number_term(32 - lanes)}),
            computation("shl.b32", {mask, number_term((std::int64_t{1} << lanes) - 1), first}),
            {"bar.warp.sync", {{mask}}, effect::warp_operation}};
  }

  body* code_;
  loop_nest nest_;
  definitions written_;
  uniformity<Lazy> alike_;
};

}  // namespace chunked::detail::ptx
