#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/kernel/kernel_executor.hpp>
#include <chunked/detail/kernel/shape_checks.hpp>
#include <chunked/detail/rewritten/rewritten_slices.hpp>
#include <chunked/detail/run/run_loop.hpp>
#include <chunked/detail/setup/run_call.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>
#include <chunked/options.hpp>

#include <cstdint>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// A call of chunked_launch for a kernel with no slice.
template <class Lazy = void>
struct rewritten_job {
  cuda_api& cuda;
  module_api& modules;
  const rewritten_call& call;

  report run(const options* job_options) const {
    if (!job_options->checkpoint.path.empty()) refuse_rewritten_checkpoint();
    if (access::contents(job_options->share).join != nullptr) refuse_rewritten_share();
    return detail::run_without_checkpoint(*this, job_settings(*job_options));
  }

  [[nodiscard]] report run(no_options /*job_options*/) const { return run(&default_options()); }

  // What run_without_checkpoint() calls.

  [[nodiscard]] bool check_shape() const {
    check_block(call.config.block);
    const dim3 grid = call.config.grid;
    if (grid.x == 0 || grid.y == 0 || grid.z == 0) return false;
    if (grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535) {
      throw error(failure::misuse,
                  "a grid of " + to_text(grid) +
                      " blocks is beyond CUDA's 2147483647 x 65535 x 65535. Reshape it.");
    }
    return true;
  }

  report run(const job_settings& settings, job_saver& saver) const {
    const bool in_outer_loops = settings.given->suspend_in == suspend_in::outer_loops;
    kernel_executor<rewritten_slices<Lazy>> work(
        cuda, {&modules, &call, call.config,
               in_outer_loops ? ptx::suspension::outer_loops : ptx::suspension::every_loop});
    return run_job(work, settings, saver);
  }
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
