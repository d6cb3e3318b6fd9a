#pragma once

#include <chunked/detail/run/executor.hpp>
#include <chunked/detail/run/job_settings.hpp>
#include <chunked/detail/run/run_job.hpp>
#include <chunked/report.hpp>

namespace chunked::detail {

/// A job with nothing to do needs no device, but answers to its control like any other.
inline report run_empty_job(const job_settings& settings) {
  struct no_work final : executor {
    [[nodiscard]] job_description describe() const override { return {}; }
    void enqueue(const slice_plan& /*plan*/) override {}
    slice_result wait() override { return {}; }
    void interrupt() noexcept override {}
    void settle() noexcept override {}
  } work;
  return run_job(work, settings);
}

}  // namespace chunked::detail
