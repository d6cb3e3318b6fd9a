#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/instruction_set.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace chunked::detail::ptx {

/// A loop that moves an index towards a bound, by steps that stay the same while it runs.
struct loop_span {
  /// The registers through which the index passes. The first has it as the loop starts. Empty if
  /// the loop is not of this kind.
  id_list indices{};
  term bound{};
  bool rises{};
  std::vector<term> steps{};  ///< What one iteration adds to the index.
};

/// Finds a loop's loop_span. It accepts more loops than trip_counter, since it needs no fixed step
/// and only the reported progress depends on it.
template <class Lazy = void>
class span_finder {
 public:
  span_finder(const body& code, const loop_nest& nest, const definitions& written, id examined)
      : code_(&code), nest_(&nest), written_(&written), loop_(examined) {}

  [[nodiscard]] loop_span find() const {
    const loop& own = nest_->all[loop_];
    for (std::size_t i = own.exits.size(); i-- > 0;) {
      const block& test = code_->blocks[own.exits[i]];
      if (test.end != ending::branch || nest_->loop_of(own.exits[i]) != loop_) continue;
      const bool stays_if_true = nest_->contains(loop_, test.next[0]) != test.is_negated;
      loop_span found = read_condition(test.condition, stays_if_true, 0);
      if (!found.indices.empty()) return found;
    }
    return {};
  }

 private:
  static constexpr int deepest = 4;
  /// An unrolled loop steps its index once for each copy of its body.
  static constexpr int longest_chain = 80;

  [[nodiscard]] std::size_t count_writes(id reg) const {
    std::size_t count = 0;
    for (const location place : written_->of(reg))
      count += nest_->contains(loop_, place.block) ? 1U : 0U;
    return count;
  }

  /// The loop's only write of a register, or null.
  [[nodiscard]] const instruction* write_of(id reg) const {
    if (reg == none || count_writes(reg) != 1) return nullptr;
    for (const location place : written_->of(reg)) {
      const instruction& one = written_->at(place);
      if (nest_->loop_of(place.block) == loop_ && one.guard == none && one.reg(0) == reg)
        return &one;
    }
    return nullptr;
  }

  [[nodiscard]] bool is_stable(const term& value, int depth) const {  // NOLINT(misc-no-recursion)
    if (value.kind != term_kind::reg || count_writes(value.index) == 0) return true;
    const instruction* const source = write_of(value.index);
    if (source == nullptr || depth == deepest) return false;
    bool is_same = source->does == effect::constant_read || source->does == effect::compute;
    for (std::size_t i = 1; i < source->operands.size(); ++i) {
      is_same = is_same && is_stable(source->single(i), depth + 1);
    }
    return is_same;
  }

  /// A bound that has its value before the loop starts, if need be by being hoisted.
  [[nodiscard]] bool is_bound(const term& value) const {
    if (value.kind != term_kind::reg) return value.kind == term_kind::number;
    if (!is_integer(value.index)) return false;
    const instruction* const source = written_->only(value);
    return count_writes(value.index) == 0 ||
           (source != nullptr && source->does == effect::constant_read &&
            source->operands[1][1].kind != term_kind::reg);
  }

  // NOLINTNEXTLINE(misc-no-recursion): at most four deep
  [[nodiscard]] loop_span read_condition(id reg, bool stays_if_true, int depth) const {
    const instruction* const source = write_of(reg);
    if (source == nullptr || depth == deepest) return {};
    if (source->base() == "setp") {
      const loop_span found = read_test(*source, stays_if_true, false);
      return found.indices.empty() ? read_test(*source, stays_if_true, true) : found;
    }
    if (source->base() == "not") return read_condition(source->reg(1), !stays_if_true, depth + 1);
    if (source->base() != (stays_if_true ? "and" : "or")) return {};
    const loop_span found = read_condition(source->reg(1), stays_if_true, depth + 1);
    return found.indices.empty() ? read_condition(source->reg(2), stays_if_true, depth + 1) : found;
  }

  [[nodiscard]] loop_span read_test(const instruction& test, bool stays_if_true,
                                    bool is_mirrored) const {
    loop_span found{{}, written_->folded(test.single(is_mirrored ? 1 : 2))};
    if (!is_among(test.type(), "s32 u32 b32 s64 u64 b64") || !is_bound(found.bound)) return {};
    const int direction = follow_index(test.reg(is_mirrored ? 2 : 1), found);
    if (has_any(test, ".eq .ne")) {
      if (direction == 0 || test.has(".ne") != stays_if_true) return {};
      found.rises = direction > 0;
    } else {
      found.rises = (has_any(test, ".lt .le .lo .ls") == stays_if_true) != is_mirrored;
    }
    return found;
  }

  /// Takes a register for the index if the loop writes it only to add to it.
  void take_stepped(id reg, loop_span& found) const {
    for (const location place : written_->of(reg)) {
      const instruction& one = written_->at(place);
      if (!nest_->contains(loop_, place.block)) continue;
      if (!is_among(one.base(), "add sub") || one.reg(1) != reg || !is_stable(one.single(2), 0))
        return;
      found.steps.push_back(one.single(2));
    }
    if (is_integer(reg)) found.indices = {reg};
  }

  /// Walks back from the tested register until the way closes, and lists the registers of that
  /// cycle. Returns the sign of its steps, or 0 if they are no numbers.
  int follow_index(id reg, loop_span& found) const {
    id_list chain;
    int direction = 0;
    for (int steps = 0; steps < longest_chain; ++steps) {
      for (std::size_t i = 0; i < chain.size(); ++i) {
        if (chain[i] != reg) continue;
        list_cycle({chain.begin() + static_cast<std::ptrdiff_t>(i), chain.end()}, found.indices);
        return direction;
      }
      if (reg != none && count_writes(reg) > 1) take_stepped(reg, found);
      const instruction* const source = write_of(reg);
      if (source == nullptr || source->opcode.find(".f") != std::string::npos) break;
      chain.push_back(reg);
      const std::size_t moving = source->base() == "add" && is_stable(source->single(1), 0) ? 2 : 1;
      const term step = written_->folded(source->single(3 - moving));
      if (!is_among(source->base(), "mov cvt add sub") || !is_stable(step, 0)) break;
      if (step.kind == term_kind::number) {
        direction = (step.value > 0) == (source->base() == "add") ? 1 : -1;
      }
      found.steps.push_back(step);
      reg = source->reg(moving);
    }
    return 0;
  }

  void list_cycle(const id_list& cycle, id_list& indices) const {
    for (const id reg : cycle) {
      const bool is_set_before = written_->of(reg).size() > 1;
      if (indices.empty() && is_set_before && is_integer(reg)) indices.push_back(reg);
    }
    for (const id reg : cycle) {
      if (!indices.empty() && code_->registers[reg] == code_->registers[indices[0]])
        indices.push_back(reg);
    }
  }

  [[nodiscard]] bool is_integer(id reg) const {
    return is_among(code_->registers[reg], ".b32 .u32 .s32 .b64 .u64 .s64");
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  id loop_;
};

}  // namespace chunked::detail::ptx
