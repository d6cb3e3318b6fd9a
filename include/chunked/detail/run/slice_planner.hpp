#pragma once

#include <chunked/detail/diagnostics/budget_watch.hpp>
#include <chunked/detail/sizing/job_geometry.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>
#include <chunked/duration.hpp>

namespace chunked::detail {

/// How the run loop sees a slice_sizer or a range_sizer, which document these calls.
class slice_planner {
 public:
  slice_planner() = default;
  slice_planner(const slice_planner&) = delete;
  slice_planner& operator=(const slice_planner&) = delete;
  virtual ~slice_planner() = default;

  [[nodiscard]] virtual duration budget() const = 0;
  virtual void set_budget(duration budget) = 0;
  [[nodiscard]] virtual duration fixed_cost() const = 0;
  [[nodiscard]] virtual bool may_queue() const = 0;
  [[nodiscard]] virtual bool is_cheap_to_waste() const = 0;
  [[nodiscard]] virtual slice_plan plan() const = 0;
  virtual void observe(const slice_plan& plan, const slice_measurement& slice) = 0;

  // These show the sizer to the watch, whose warnings depend on its kind.
  virtual void check_before_slice(budget_watch& watch, duration budget) const = 0;
  virtual void check_after_slice(budget_watch& watch, const slice_measurement& slice,
                                 duration budget, bool is_last) const = 0;
};

template <class Sizer>
class planner_of final : public slice_planner {
 public:
  planner_of(const job_geometry& job, duration budget) : sizer_(job, budget) {}

  [[nodiscard]] duration budget() const override { return sizer_.budget(); }
  void set_budget(duration budget) override { sizer_.set_budget(budget); }
  [[nodiscard]] duration fixed_cost() const override { return sizer_.fixed_cost(); }
  [[nodiscard]] bool may_queue() const override { return sizer_.may_queue(); }
  [[nodiscard]] bool is_cheap_to_waste() const override { return sizer_.is_cheap_to_waste(); }
  [[nodiscard]] slice_plan plan() const override { return sizer_.plan(); }

  void observe(const slice_plan& plan, const slice_measurement& slice) override {
    sizer_.observe(plan, slice);
  }

  void check_before_slice(budget_watch& watch, duration budget) const override {
    watch.before_slice(sizer_, budget);
  }

  void check_after_slice(budget_watch& watch, const slice_measurement& slice, duration budget,
                         bool is_last) const override {
    watch.after_slice(sizer_, slice, budget, is_last);
  }

 private:
  Sizer sizer_;
};

}  // namespace chunked::detail
