#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/lane_patterns.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/analyses/meetings.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// Finds the groups of threads in which a register has the same value, and those that come to a
/// block equally often and in the same order. Such values come from arguments, block indices,
/// `threadIdx.x / 32`, votes, and plain loads of one address. A thread that leaves for an exit,
/// with no meeting or point on its way, counts no longer.
///
/// The aim is to prove that each barrier, and each operation of a whole warp or tile, depends only
/// on values that all its threads share, so that they always meet at one instruction.
///
/// It assumes that a plain load of one address gives all threads the same value. That holds in a
/// kernel without races if no loop waits and keeps_meetings_together(), since nothing else could
/// order a write between two such loads.
template <class Lazy = void>
class uniformity {
 public:
  uniformity(const body& code, const loop_nest& nest, const definitions& written,
             bool has_whole_warps)
      : code_(&code),
        nest_(&nest),
        written_(&written),
        lanes_(written, has_whole_warps),
        of_register_(code.registers.size(), block_scope),
        of_block_(code.blocks.size(), block_scope),
        parted_(code.blocks.size(), block_scope) {
    survey();
    for (int pass = 0; pass < most_passes && !is_settled_; ++pass) {
      is_settled_ = true;
      for (const id at : nest.graph.order()) is_settled_ = !follow(at) && is_settled_;
    }
  }

  [[nodiscard]] scope of_register(id reg) const { return of_register_[reg]; }
  [[nodiscard]] scope of_block(id at) const { return of_block_[at]; }
  [[nodiscard]] scope scope_of(const instruction& meeting) const {
    return lanes_.scope_of(meeting);
  }

  /// Whether all that meet do so at one instruction, each having come there as often.
  [[nodiscard]] bool keeps_meetings_together() const {
    bool keeps = is_settled_ && nest_->irreducible.empty();
    for (const id at : nest_->graph.order()) {
      for (const instruction& one : code_->blocks[at].code) {
        if (!is_meeting(one)) continue;
        keeps = keeps && scope_of(one) != lane_scope && scope_of(one) <= of_control(one, at);
      }
    }
    return keeps;
  }

 private:
  /// A value may take a pass for each register that it moves back through.
  static constexpr int most_passes = 32;

  void survey() {
    id_list places;
    for (const id at : nest_->graph.order()) {
      bool matters = code_->blocks[at].point.exists();
      for (const instruction& one : code_->blocks[at].code) {
        matters = matters || is_meeting(one);
        has_own_pointers_ = has_own_pointers_ || one.does == effect::call ||
                            (one.base() == "cvta" && one.has(".local"));
      }
      if (matters) places.push_back(at);
    }
    matters_ = blocks_leading_to(nest_->graph, std::move(places));
  }

  static bool lower(scope& level, scope most) {
    return std::exchange(level, (std::min)(level, most)) > most;
  }

  [[nodiscard]] scope of_control(const instruction& one, id at) const {
    return (std::min)(of_block_[at], one.guard != none ? of_register_[one.guard] : block_scope);
  }

  /// Returns whether anything has turned out to be less uniform.
  bool follow(id at) {
    const block& own = code_->blocks[at];
    bool changed = false;
    for (id index = 0; index < own.code.size(); ++index) {
      const instruction& one = own.code[index];
      results_.clear();
      add_results(one, results_);
      if (results_.empty()) continue;
      const scope level =
          (std::min)((std::max)(of_result(one), of_copy({at, index})), of_control(one, at));
      // The second result of a shuffle says whether its lane was in range.
      for (const id reg : results_)
        changed = lower(of_register_[reg],
                        one.base() == "shfl" && reg != results_[0] ? lane_scope : level) ||
                  changed;
    }
    if (own.condition == none || of_register_[own.condition] >= of_block_[at]) return changed;
    if (!lower(parted_[at], of_register_[own.condition])) return changed;
    part_at(at, parted_[at]);
    return true;
  }

  [[nodiscard]] scope of_operands(const instruction& one, std::size_t first = 1) const {
    scope level = block_scope;
    for (std::size_t i = first; i < one.operands.size(); ++i) {
      for (const term& part : one.operands[i]) {
        if (part.kind == term_kind::reg) level = (std::min)(level, of_register_[part.index]);
        if (part.kind == term_kind::special) level = (std::min)(level, lanes_.same_in(part.text));
      }
    }
    return level;
  }

  [[nodiscard]] scope of_copy(location copy) const {
    const term source = written_->copied_at(copy, nest_->graph);
    if (source.kind == term_kind::reg) return of_register_[source.index];
    return source.kind == term_kind::number ? block_scope : lane_scope;
  }

  [[nodiscard]] scope of_result(const instruction& one) const {
    if (one.does == effect::constant_read || one.does == effect::barrier) return block_scope;
    if (one.does == effect::warp_operation) return of_warp_result(one);
    if (one.does == effect::read) {
      const bool is_common = has_any(one, ".global .shared .const") ||
                             !(has_own_pointers_ || has_any(one, ".local .param"));
      return one.base() == "ld" && is_common ? of_operands(one) : lane_scope;
    }
    if (one.does != effect::compute || one.base() == "activemask") return lane_scope;
    const scope carry =
        is_among(one.base(), "addc subc madc") ? of_register_[carry_flag] : block_scope;
    return (std::max)((std::min)(of_operands(one), carry), lanes_.rounds_to(one));
  }

  [[nodiscard]] scope of_warp_result(const instruction& one) const {
    if (is_among(one.base(), "vote redux")) return scope_of(one);
    if (!begins_with(one.opcode, "shfl.sync.idx") || scope_of(one) != warp_scope ||
        !lanes_.is_number(one.single(3), 31))
      return lane_scope;
    return (std::min)(of_operands(one, 2), warp_scope);
  }

  /// A place ahead of the threads: a block, the end of a loop's iteration, or that of the kernel.
  struct place {
    std::uint64_t order;
    id block;
    id loop;
  };

  void add_place(const place& added) {
    std::size_t i = 0;
    while (i < ahead_.size() && ahead_[i].order > added.order) ++i;
    if (i == ahead_.size() || ahead_[i].order != added.order)
      ahead_.insert(ahead_.begin() + static_cast<std::ptrdiff_t>(i), added);
  }

  /// Returns whether there was any.
  /// @param left A loop whose edges do not count, or `none`.
  bool add_successors(id from, id left) {
    bool has_any_successor = false;
    const flow_graph& graph = nest_->graph;
    for (const id target : code_->blocks[from].next) {
      if (matters_[target] == 0 || (left != none && nest_->contains(left, target))) continue;
      has_any_successor = true;
      const id repeated = graph.rank(target) <= graph.rank(from) ? nest_->loop_of(target) : none;
      const id last = repeated != none ? nest_->all[repeated].blocks.back() : target;
      add_place({(std::uint64_t{graph.rank(last)} << 32) + (repeated != none ? repeated + 1 : 0),
                 target, repeated});
    }
    return has_any_successor;
  }

  /// Lowers the blocks that lie between a branch and the first place that all its ways pass.
  void part_at(id branch, scope level) {
    if (!nest_->irreducible.empty()) return;
    ahead_.clear();
    add_successors(branch, none);
    while (ahead_.size() > 1) {
      const place next = ahead_.back();
      ahead_.pop_back();
      bool goes_on = false;
      for (const id at : next.loop != none ? nest_->all[next.loop].blocks : id_list{next.block}) {
        lower(of_block_[at], level);
        goes_on = add_successors(at, next.loop) || goes_on;
      }
      if (!goes_on) add_place({~std::uint64_t{0}, none, none});
    }
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  lane_patterns lanes_;
  id_list of_register_;
  id_list of_block_;
  id_list parted_;  ///< For each block, the level at which its branch has been followed.
  id_list matters_;
  bool is_settled_{};
  bool has_own_pointers_{};  ///< A generic address may be one of local memory.
  id_list results_;
  std::vector<place> ahead_;  ///< The nearest last.
};

}  // namespace chunked::detail::ptx
