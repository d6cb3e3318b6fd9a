#pragma once

#include <chunked/detail/checkpoint/identity.hpp>
#include <chunked/detail/checkpoint/job_checkpoint.hpp>
#include <chunked/detail/cpu/cpu_executor.hpp>
#include <chunked/detail/entry/host_calls.hpp>
#include <chunked/detail/run/run_loop.hpp>
#include <chunked/detail/setup/run_call.hpp>

#include <memory>
#include <thread>

namespace chunked::detail {

/// A call of for_each_cpu, as run_call() takes it.
struct cpu_job {
  const cpu_call& call;

  [[nodiscard]] facts shared_shape() const { return shared_shape_of({call.count}); }
  [[nodiscard]] bool check_shape() const { return call.count != 0; }

  [[nodiscard]] checkpoint_subject describe(const declared_buffers& /*declared*/) const {
    return {identify_items("for_each_cpu", call.function.name, call.count),
            std::make_unique<job_memory>()};
  }

  report run(const job_settings& settings, job_saver& saver) const {
    cpu_executor work(call.count, std::thread::hardware_concurrency(), call.function.identity,
                      call.run_batch);
    return run_job(work, settings, saver);
  }
};

}  // namespace chunked::detail
