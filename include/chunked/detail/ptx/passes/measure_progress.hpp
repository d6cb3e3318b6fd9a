#pragma once

#include <chunked/detail/ptx/analyses/definitions.hpp>
#include <chunked/detail/ptx/analyses/liveness.hpp>
#include <chunked/detail/ptx/analyses/loop_facts.hpp>
#include <chunked/detail/ptx/analyses/loop_spans.hpp>
#include <chunked/detail/ptx/analyses/loop_work.hpp>
#include <chunked/detail/ptx/analyses/loops.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

// Plans how a thread that is suspended tells how much of its work is left. It notes the distance
// from index to bound as it enters an outermost counted loop, and each point says how much of that
// distance is left.
//
//   before:  do { ... poll; ... } while (++i < n);
//   after:   span = n - i; do { ... poll: left = (n - i) / span; ... } while (++i < n);
namespace chunked::detail::ptx {

/// The distance from a register to a bound.
struct distance_left {
  id index = none;
  term bound{};
  bool rises{};
};

/// What is left at a point is its loop's share times `distance / span`, and the share after that.
struct progress_report {
  id point;
  id loop;                 ///< The one that it is in, or else the next.
  distance_left distance;  ///< Without an index, all of the loop is left.
  bool is_unknown;         ///< The point is in a loop that is not counted.
};

struct span_note {
  id block;  ///< At whose end a loop may be entered.
  distance_left distance;
};

struct progress_plan {
  std::vector<weighed_loop> loops;
  std::vector<span_note> notes;
  std::vector<progress_report> reports;  ///< None for a point that no loop follows.
};

template <class Lazy = void>
class progress_planner {
 public:
  /// Comes before any loop is cut.
  progress_planner(const body& code, const std::vector<loop_facts>& facts,
                   const id_list& parameters) {
    const loop_nest nest(code);
    const definitions written(code, nest.graph);
    work_estimator<Lazy> work(code, nest, written, facts, parameters);
    for (const id header : nest.graph.order()) {
      const id at = nest.loop_of(header);
      if (at == none || nest.all[at].header != header || nest.all[at].parent != none ||
          facts[at].is_short)
        continue;
      const bool is_weighed = loops_.size() < most_weighed_loops;
      loops_.push_back({header,
                        is_weighed ? span_finder(code, nest, written, at).find() : loop_span{},
                        static_cast<id>(is_weighed ? loops_.size() : most_weighed_loops - 1)});
      if (is_weighed) weighed_.push_back({work.of(at)});
      is_any_counted_ = is_any_counted_ || !loops_.back().span.indices.empty();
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

    plan.loops = weighed_;
    const id_list ahead = find_loops_ahead(nest.graph, loop_at, plan.loops);
    for (const id at : nest.graph.order()) {
      if (!code.blocks[at].point.exists() || ahead[at] == 0) continue;
      progress_report report{at, 0, {}, false};
      while ((ahead[at] >> report.loop & 1U) == 0) ++report.loop;
      if (loop_at[at] != nullptr)
        measure(loop_at[at]->span, live.at_start_of(at), code.blocks[at], report);
      plan.reports.push_back(report);
    }
    return plan;
  }

 private:
  /// An outermost loop that is not short. Those beyond `most_weighed_loops` share the number of the
  /// last weighed one, and are treated as not counted.
  struct long_loop {
    id header;
    loop_span span;
    id number;
  };

  /// For each block, a bit for each loop that it is in or leads to. Also notes their order.
  static id_list find_loops_ahead(const flow_graph& graph,
                                  const std::vector<const long_loop*>& loop_at,
                                  std::vector<weighed_loop>& loops) {
    id_list ahead(loop_at.size(), 0);
    for (std::size_t i = graph.order().size(); i-- > 0;) {
      const id at = graph.order()[i];
      if (const long_loop* const in = loop_at[at]; in != nullptr) {
        ahead[at] |= 1U << in->number;
        for (id later = in->number + 1; later < loops.size(); ++later) {
          loops[later].earlier |= (ahead[at] >> later & 1U) << in->number;
        }
      }
      for (const id from : graph.predecessors(at)) ahead[from] |= ahead[at];
    }
    return ahead;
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
  std::vector<weighed_loop> weighed_;
  bool is_any_counted_{};
};

}  // namespace chunked::detail::ptx
