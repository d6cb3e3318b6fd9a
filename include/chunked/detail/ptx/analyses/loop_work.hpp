#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/job_reads.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loop_spans.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/work_estimate.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

/// Makes a formula for the work of a loop, from the sizes of the numbers that its count comes from.
/// It only has to tell a kernel's main loop from those that load and store around it.
template <class Lazy = void>
class work_estimator {
 public:
  work_estimator(const body& code, const loop_nest& nest, const definitions& written,
                 const std::vector<loop_facts>& facts, const id_list& parameters)
      : code_(&code), nest_(&nest), written_(&written), facts_(&facts), parameters_(&parameters) {}

  std::vector<estimate_step> of(id examined) {
    add_work(examined);
    return std::exchange(steps_, {});
  }

 private:
  using kind = estimate_step::kind;

  /// For a count that comes from memory, and for a loop that is not counted.
  static constexpr double unknown_size = 1e4;
  static constexpr int deepest = 12;
  static constexpr std::size_t most_steps = 2000;

  void add(kind is, double number = 0) { steps_.push_back({is, number}); }

  void add_work(id at) {  // NOLINT(misc-no-recursion): as deep as the loops
    add(kind::number, static_cast<double>((*facts_)[at].iteration_cost));
    for (id inner = 0; inner < at; ++inner) {
      if (nest_->all[inner].parent != at || (*facts_)[inner].is_short) continue;
      add_work(inner);
      add(kind::sum);
    }
    add_trips(at);
    add(kind::product);
  }

  void add_trips(id at) {
    const loop_span span = span_finder<Lazy>(*code_, *nest_, *written_, at).find();
    if (span.indices.empty()) return add(kind::number, halves(at) ? 10 : unknown_size);
    add_size(span.bound, 0);
    for (const location place : written_->of(span.indices[0])) {
      if (nest_->contains(at, place.block)) continue;
      add_size(written_->at(place), 0);
      add(kind::larger);
    }
    add(kind::number, 0);
    for (const term& step : span.steps) {
      add_size(step, 0);
      add(kind::sum);
    }
    add(kind::quotient);
  }

  /// Whether the loop's test is of a value that it shifts, as in a reduction.
  [[nodiscard]] bool halves(id at) const {
    for (const id leaving : nest_->all[at].exits) {
      id_list work{code_->blocks[leaving].condition};
      for (std::size_t i = 0; i < work.size() && i < 8; ++i) {
        for (const location place : written_->of(work[i])) {
          const instruction& one = written_->at(place);
          if (!nest_->contains(at, place.block)) continue;
          if (is_among(one.base(), "shr shl")) return true;
          if (is_among(one.base(), "setp mov not")) add_uses(one, work);
        }
      }
    }
    return false;
  }

  void add_size(const term& value, int depth) {  // NOLINT(misc-no-recursion): at most twelve deep
    if (value.text == "%ntid.x") return add(kind::block_threads);
    if (value.kind != term_kind::reg)
      return add(kind::number, std::abs(static_cast<double>(value.value)));
    const std::vector<location>& writes = written_->of(value.index);
    if (writes.empty() || depth == deepest || steps_.size() > most_steps)
      return add(kind::number, 0);
    const instruction& source = written_->at(writes[0]);
    source.does == effect::constant_read ? add_constant(source, value.index)
                                         : add_size(source, depth + 1);
  }

  void add_size(const instruction& one, int depth) {  // NOLINT(misc-no-recursion): the same
    if (one.does == effect::constant_read) return add_constant(one, one.reg(0));
    if (one.does != effect::compute) return add(kind::number, unknown_size);
    const std::string_view base = one.base();
    const term second = written_->folded(one.single(2));
    const bool is_by_number = second.kind == term_kind::number;
    // It rounds down, or takes a remainder.
    if (base == "and" && is_by_number)
      return add_size(second.value < 0 ? one.single(1) : second, depth);
    if (base == "rem") return add_size(second, depth);
    add_size(one.single(1), depth);
    if (is_among(base, "shl shr") && is_by_number) {
      add(kind::number, std::ldexp(1.0, static_cast<int>(second.value % 64)));
      return add(base == "shl" ? kind::product : kind::quotient);
    }
    if (one.operands.size() < 3 || one.has(".hi")) return;
    add_size(second, depth);
    if (base == "div") return add(kind::quotient);
    add(is_among(base, "mul mad") ? kind::product : kind::larger);
    if (base != "mad") return;
    add_size(one.single(3), depth);
    add(kind::larger);
  }

  void add_constant(const instruction& load, id result) {
    const argument_place place = argument_read_by(load, result, *parameters_);
    if (place.argument != none) {
      return steps_.push_back(
          {kind::argument, static_cast<double>(place.offset), place.argument, place.bytes});
    }
    add(grid_axis_read_by(load) == 0 ? kind::grid_blocks : kind::number, 1);
  }

  const body* code_;
  const loop_nest* nest_;
  const definitions* written_;
  const std::vector<loop_facts>* facts_;
  const id_list* parameters_;
  std::vector<estimate_step> steps_;
};

}  // namespace chunked::detail::ptx
