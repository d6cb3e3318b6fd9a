#pragma once

#include <chunked/detail/run/duty_cycle.hpp>
#include <chunked/detail/run/stress.hpp>
#include <chunked/detail/sizing/budget.hpp>
#include <chunked/duration.hpp>
#include <chunked/options.hpp>

namespace chunked::detail {

/// A job's options, checked and with the environment applied. They outlive this.
struct job_settings {
  explicit job_settings(const options& job_options)
      : given(&job_options),
        budget(resolve_budget(job_options.budget)),
        stress(resolve_stress(job_options.stress)),
        duty(job_options.duty_cycle) {}

  const options* given;
  duration budget;
  bool stress;
  duty_cycle duty;
};

}  // namespace chunked::detail
