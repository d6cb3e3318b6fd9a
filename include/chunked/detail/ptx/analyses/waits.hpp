#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

// A wait is a loop whose exit may depend on another thread's write. It must be able to suspend a
// single lane, since the thread that it waits for may be suspended or may not have started.
//
// Where ptxas puts a YIELD, the other lanes of the warp get to run, and no longer wait for the
// lanes that yielded. The rewritten kernel has to yield where the original did. ptxas adds a YIELD
// to a loop whose exit depends, through registers, on a read that is atomic, ordered, or volatile
// and global. It also adds one to the entry of some functions, which yielding_reads.hpp lists, and
// a wait that calls one of those in every iteration counts as yielding. It makes no other wait
// yield. So ../passes/place_polls.hpp does this:
//
// - If a wait leads to code that counts on lanes in step, and yields, lanes that have waited there
//   for 200,000 cycles may be suspended without the rest of their warp.
// - If it leads to such code and does not yield, it is an obstacle.
// - Any other wait that would not yield gets a volatile load in its poll, which makes it yield.
//   After a resume the waiting lanes may run first, and would otherwise keep out the lane of their
//   warp that they wait for. The load is left out if a loop around the wait leads to code that
//   counts on lanes in step.
namespace chunked::detail::ptx {

/// The threads whose writes some code may notice, and so wait for. Each includes those before it.
enum class awaited : std::uint8_t { nobody, own_block, any_block };

inline awaited awaited_by(const instruction& one) {
  if (one.does == effect::unknown || one.does == effect::fence) return awaited::any_block;
  if (one.does == effect::strong_read) {
    return one.has(".shared") ? awaited::own_block : awaited::any_block;
  }
  // A barrier blocks its lanes, and so keeps no others from running.
  const bool may_spin = one.does == effect::unsuspendable && !is_named_barrier(one);
  return may_spin ? awaited::own_block : awaited::nobody;
}

inline awaited awaited_in(const body& code, const id_list& blocks) {
  awaited most = awaited::nobody;
  for (const id at : blocks) {
    for (const instruction& one : code.blocks[at].code) most = (std::max)(most, awaited_by(one));
  }
  return most;
}

struct loop_wait {
  awaited waits_for{};
  /// Whether ptxas adds a YIELD to the loop itself.
  bool yields{};
};

/// Finds whether a loop's exit depends on a read that may see another thread's write. It follows
/// such reads through registers, memory and branches.
class wait_finder {
 public:
  wait_finder(const body& code, const loop_nest& nest, const definitions& written)
      : code_(&code),
        nest_(&nest),
        written_(&written),
        of_register_(code.registers.size(), 0),
        of_block_(code.blocks.size(), 0) {}

  loop_wait find(id examined) {
    loop_ = &nest_->all[examined];
    if (awaited_in(*code_, loop_->blocks) == awaited::nobody || only_retries(examined)) return {};
    start();
    while (std::exchange(changed_, false)) {
      for (std::size_t i = 0; i < loop_->blocks.size(); ++i) follow_block(i);
    }
    for (const id at : loop_->exits) {
      of_exit_ |= of_block_[at] | of_register_[code_->blocks[at].condition];
    }
    for (const id reg : touched_) of_register_[reg] = 0;
    touched_.clear();
    if (of_exit_ == 0) return {};
    return {(of_exit_ & any_block) != 0 ? awaited::any_block : awaited::own_block,
            (of_exit_ & yielding) != 0};
  }

 private:
  /// What a value may depend on.
  using sources = id;
  static constexpr sources own_block = 1;
  static constexpr sources any_block = 2;
  static constexpr sources yielding = 4;

  static sources sources_of(awaited whom) {
    if (whom == awaited::nobody) return 0;
    return whom == awaited::own_block ? own_block : any_block;
  }

  /// The register that holds the same value, by copies within the loop.
  [[nodiscard]] id origin_of(id reg, id in_loop) const {
    for (int steps = 0; steps < 8 && reg != none; ++steps) {
      const instruction* const source = write_in(reg, in_loop);
      if (source == nullptr || source->base() != "mov") break;
      reg = source->reg(1);
    }
    return reg;
  }

  [[nodiscard]] const instruction* write_in(id reg, id in_loop) const {
    const instruction* found = nullptr;
    for (const location place : written_->of(reg)) {
      if (!nest_->contains(in_loop, place.block)) continue;
      if (found != nullptr) return nullptr;
      found = &written_->at(place);
    }
    return found;
  }

  /// Whether the loop only repeats a compare-and-swap, with the value that it last returned, until
  /// it succeeds. That is no wait, since it fails only when another thread has just succeeded.
  [[nodiscard]] bool only_retries(id examined) const {
    if (loop_->blocks.size() != 1 || loop_->exits.size() != 1) return false;
    const block& own = code_->blocks[loop_->header];
    const instruction* const test = write_in(own.condition, examined);
    if (own.end != ending::branch || test == nullptr || test->operands.size() != 3) return false;
    const bool stays_if_true = (own.next[0] == loop_->header) != own.is_negated;
    const id result = origin_of(test->reg(1), examined);
    if (!begins_with(test->opcode, stays_if_true ? "setp.ne." : "setp.eq.") || result == none ||
        result != origin_of(test->reg(2), examined)) {
      return false;
    }
    const instruction* const swap = write_in(result, examined);
    return swap != nullptr && swap->has(".cas") && origin_of(swap->reg(2), examined) == result;
  }

  void start() {
    has_fence_ = false;
    of_exit_ = of_stack_ = of_memory_ = 0;
    changed_ = true;
    for (const id at : loop_->blocks) {
      of_block_[at] = 0;
      for (const instruction& one : code_->blocks[at].code) {
        has_fence_ = has_fence_ || one.does == effect::fence;
        // What these read and write is not known.
        if (one.does == effect::unknown || one.does == effect::unsuspendable) {
          of_exit_ |= sources_of(awaited_by(one));
        }
      }
    }
  }

  void add(sources& to, sources more) {
    changed_ = changed_ || (more & ~to) != 0;
    to |= more;
  }

  [[nodiscard]] sources read_by(const instruction& one) const {
    const bool is_strong = one.does == effect::strong_read;
    if (!is_strong && one.does != effect::read && one.does != effect::call) return 0;
    if (has_any(one, ".local .param")) return of_stack_ & ~yielding;
    if (has_any(one, ".const .nc")) return 0;
    const bool yields = one.base() == "atom" || has_any(one, ".relaxed .acquire") ||
                        (one.has(".volatile") && !one.has(".shared"));
    const sources from_others = one.has(".shared") ? own_block : any_block;
    const sources stored = (has_any(one, ".shared .global") ? 0 : of_stack_) | of_memory_;
    return (stored & ~yielding) | (is_strong || has_fence_ ? from_others : 0) |
           (yields ? yielding : 0);
  }

  void follow(const instruction& one, sources depends_on) {
    regs_.clear();
    add_uses(one, regs_);
    for (const id reg : regs_) depends_on |= of_register_[reg];
    depends_on |= read_by(one);
    if (depends_on == 0) return;
    regs_.clear();
    add_results(one, regs_);
    for (const id reg : regs_) {
      if (of_register_[reg] == 0) touched_.push_back(reg);
      add(of_register_[reg], depends_on);
    }
    if (one.does != effect::write && one.does != effect::call && one.base() != "atom") return;
    if (!has_any(one, ".shared .global")) add(of_stack_, depends_on);
    if (!has_any(one, ".local .param")) add(of_memory_, depends_on);
  }

  /// A branch decides over the blocks up to the first that no edge from them passes by.
  void follow_block(std::size_t place) {
    const id_list& blocks = loop_->blocks;
    const block& own = code_->blocks[blocks[place]];
    for (const instruction& one : own.code) follow(one, of_block_[blocks[place]]);
    const sources decides = own.condition != none ? of_register_[own.condition] : 0;
    if (decides == 0) return;
    const flow_graph& graph = nest_->graph;
    const id own_rank = graph.rank(blocks[place]);
    id first = own_rank + 1;
    id end = 0;
    for (std::size_t i = place; i < blocks.size() && (i == place || graph.rank(blocks[i]) < end);
         ++i) {
      for (const id target : code_->blocks[blocks[i]].next) {
        first = (std::min)(first, graph.rank(target));
        end = (std::max)(end, target == loop_->header ? none : graph.rank(target));
      }
    }
    for (const id at : blocks) {
      if (graph.rank(at) >= first && (graph.rank(at) < end || graph.rank(at) <= own_rank)) {
        add(of_block_[at], decides);
      }
    }
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  const loop* loop_{};
  id_list of_register_;
  id_list of_block_;  ///< What decides whether it runs.
  id_list touched_;   ///< The registers that depend on anything.
  id_list regs_;
  sources of_stack_{};
  sources of_memory_{};
  sources of_exit_{};
  bool has_fence_{};
  bool changed_{};
};

}  // namespace chunked::detail::ptx
