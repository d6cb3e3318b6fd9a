#pragma once

// For tests that bring their own executor: what an entry point does about a checkpoint and a share.

#include <chunked/chunked.hpp>
#include <chunked/detail/setup/run_call.hpp>

#include <memory>

namespace test {

/// A job in host memory, as run_call() takes it.
struct job_on_executor {
  chunked::detail::executor& work;

  [[nodiscard]] chunked::detail::facts shared_shape() const {
    return chunked::detail::shared_shape_of({work.describe().geometry.blocks});
  }

  [[nodiscard]] static bool check_shape() { return true; }

  [[nodiscard]] static chunked::detail::checkpoint_subject describe(
      const chunked::detail::declared_buffers& /*declared*/) {
    return {{}, std::make_unique<chunked::detail::job_memory>()};
  }

  chunked::report run(const chunked::detail::job_settings& settings,
                      chunked::detail::job_saver& saver) const {
    return run_job(work, settings, saver);
  }
};

inline chunked::report run_saved(chunked::detail::executor& work,
                                 const chunked::detail::job_settings& settings) {
  return run_with_settings(job_on_executor{work}, settings);
}

}  // namespace test
