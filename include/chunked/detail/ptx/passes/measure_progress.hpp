#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loop_spans.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

// Plans how a thread that is suspended tells how much of its work is left. It notes the distance
// from index to bound as it enters an outermost loop, and compares that with the distance then.
//
//   after:  span = n - i; do { ... poll: left = (n - i) / span; ... } while (++i < n);
namespace chunked::detail::ptx {

/// The distance from a register to a bound.
struct distance_left {
  id index = none;
  term bound{};
  bool rises{};
};

/// The share of a thread's work that is left at a point is `later + own * distance / span`.
struct progress_report {
  id point;
  double own;
  double later;
  distance_left distance;  ///< Without an index, all of `own` is left.
  bool is_unknown;         ///< The point is in a loop that is not counted.
};

struct span_note {
  id block;  ///< At whose end a loop may be entered.
  distance_left distance;
};

struct progress_plan {
  std::vector<span_note> notes;
  std::vector<progress_report> reports;  ///< None for a point that no loop follows.
};

template <class Lazy = void>
class progress_planner {
 public:
  /// Comes before any loop is cut.
  progress_planner(const body& code, const std::vector<loop_facts>& facts) {
    const loop_nest nest(code);
    const definitions written(code, nest.graph);
    for (id at = 0; at < nest.all.size(); ++at) {
      if (nest.all[at].parent != none || facts[at].is_short) continue;
      loop_span span = span_finder(code, nest, written, at).find();
      const double trips =
          span.most_trips != 0 ? static_cast<double>(span.most_trips) : usual_trips;
      const double weight = trips * static_cast<double>(facts[at].iteration_cost) *
                            (facts[at].holds_long_loop ? usual_inner_trips : 1);
      is_any_counted_ = is_any_counted_ || !span.indices.empty();
      loops_.push_back({nest.all[at].header, std::move(span), weight});
    }
  }

  /// Comes once all points are placed, and keeps alive what they have to read.
  progress_plan run(body& code) const {
    progress_plan plan;
    if (!is_any_counted_) return plan;
    const loop_nest nest(code, true);
    const liveness live(code, nest.graph);
    std::vector<const long_loop*> loop_at(code.blocks.size());
    for (const long_loop& one : loops_) {
      const id found = nest.loop_of(one.header);
      if (found == none) continue;
      for (const id at : nest.all[found].blocks) loop_at[at] = &one;
      for (const id from : nest.graph.predecessors(one.header)) {
        if (loop_at[from] == &one || one.span.indices.empty()) continue;
        plan.notes.push_back({from, {one.span.indices[0], one.span.bound, one.span.rises}});
      }
    }

    const auto [before, after] = weigh_paths(code, nest.graph, loop_at);
    for (const id at : nest.graph.order()) {
      const long_loop* const in = loop_at[at];
      const double own = in != nullptr ? in->weight : 0;
      if (!code.blocks[at].point.exists() || own + after[at] == 0) continue;
      const double whole = before[at] + own + after[at];
      progress_report report{at, own / whole, after[at] / whole, {}, false};
      if (in != nullptr) measure(in->span, live.at_start_of(at), code.blocks[at], report);
      plan.reports.push_back(report);
    }
    return plan;
  }

 private:
  /// Loops that follow each other share the work by their cost, for which their trips are guessed.
  static constexpr double usual_trips = 1e6;
  static constexpr double usual_inner_trips = 1e3;

  struct long_loop {
    id header;
    loop_span span;
    double weight;
  };

  /// For each block, the weight of the loops on the heaviest way to it, and on that from it.
  static std::pair<std::vector<double>, std::vector<double>> weigh_paths(
      const body& code, const flow_graph& graph, const std::vector<const long_loop*>& loop_at) {
    std::vector<double> before(code.blocks.size());
    std::vector<double> after(code.blocks.size());
    // All blocks of a loop have the values of its header.
    const auto node = [&](id at) { return loop_at[at] != nullptr ? loop_at[at]->header : at; };
    const auto weight = [&](id at) { return loop_at[at] != nullptr ? loop_at[at]->weight : 0; };
    const auto leads_on = [&](id from, id to) {
      return graph.rank(node(from)) < graph.rank(node(to));
    };
    const id_list& order = graph.order();
    for (const id at : order) {
      for (const id from : graph.predecessors(at)) {
        if (leads_on(from, at))
          before[at] = (std::max)(before[at], before[node(from)] + weight(from));
      }
    }
    for (std::size_t i = order.size(); i-- > 0;) {
      const id at = order[i];
      for (const id from : graph.predecessors(at)) {
        if (leads_on(from, at))
          after[node(from)] = (std::max)(after[node(from)], after[at] + weight(at));
      }
    }
    for (const id at : order) {
      before[at] = before[node(at)];
      after[at] = after[node(at)];
    }
    return {before, after};
  }

  /// It takes an index that is live anyway, so that no more is saved than without it.
  static void measure(const loop_span& span, const id_list& live, block& point,
                      progress_report& report) {
    for (const id reg : span.indices) {
      if (!std::binary_search(live.begin(), live.end(), reg)) continue;
      report.distance = {reg, span.bound, span.rises};
      if (span.bound.kind == term_kind::reg) point.observed.push_back(span.bound.index);
      return;
    }
    report.is_unknown = true;
  }

  std::vector<long_loop> loops_;
  bool is_any_counted_{};
};

}  // namespace chunked::detail::ptx
