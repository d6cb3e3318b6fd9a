#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/checkpoint/identity.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/cuda/stream_memory.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/kernel/kernel_executor.hpp>
#include <chunked/detail/kernel/shape_checks.hpp>
#include <chunked/detail/rewritten/kernel_identity.hpp>
#include <chunked/detail/rewritten/rewritten_slices.hpp>
#include <chunked/detail/rewritten/saved_slices.hpp>
#include <chunked/detail/run/run_loop.hpp>
#include <chunked/detail/setup/run_call.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>
#include <chunked/options.hpp>

#include <cstdint>
#include <memory>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// A call of chunked_launch for a kernel with no slice, as run_call() takes it if there are no
/// options.
template <class Lazy = void>
struct rewritten_job {
  cuda_api& cuda;
  module_api& modules;
  const rewritten_call& call;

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
    kernel_executor<rewritten_slices<Lazy>> work(cuda, launch_for(settings));
    return run_job(work, settings, saver);
  }

  [[nodiscard]] typename rewritten_slices<Lazy>::launch_type launch_for(
      const job_settings& settings) const {
    auto launch = launch_for(*settings.given, settings.sharer != nullptr);
    launch.is_stressed = settings.stress;
    return launch;
  }

  /// Launches the original.
  void launch_whole() const {
    modules.ensure_context();
    prepared_kernel<Lazy>& kernel = kernel_cache<Lazy>::find(modules, cuda.current_context(), call);
    modules.launch(kernel.original_for(call), call.config, const_cast<void**>(call.arguments),
                   "launching the kernel");
  }

  [[nodiscard]] const void* identity() const {
    return call.ptx != nullptr ? call.ptx : call.address;
  }

  [[nodiscard]] typename rewritten_slices<Lazy>::launch_type launch_for(const options& given,
                                                                        bool needs_slices) const {
    const bool in_outer_loops = given.suspend_in == suspend_in::outer_loops;
    return {&modules, &call, call.config,
            in_outer_loops ? ptx::suspension::outer_loops : ptx::suspension::every_loop,
            needs_slices};
  }
};

/// The same with options, which may share the job or give it a checkpoint.
template <class Lazy = void>
class rewritten_job_with_options {
 public:
  rewritten_job_with_options(const rewritten_job<Lazy>& job, const options& given)
      : job_(job), given_(&given) {}

  [[nodiscard]] facts shared_shape() const { return shared_shape_of_grid(job_.call.config); }
  [[nodiscard]] bool check_shape() const { return job_.check_shape(); }

  /// It rewrites the kernel, to see what that touches.
  [[nodiscard]] CHUNKED_DETAIL_COLD checkpoint_subject
  describe(const declared_buffers& declared) const {
    const rewritten_call& call = job_.call;
    job_.modules.ensure_context();
    checkpoint_subject subject{
        {}, std::make_unique<stream_memory>(job_.cuda, call.config.stream), {}, true};
    const declared_targets<Lazy> targets(declared, job_.cuda, *subject.memory);
    request_.words = find_likely_words(call, targets);
    const auto chosen =
        kernel_cache<Lazy>::find(job_.modules, job_.cuda.current_context(), call)
            .choose(job_.cuda, call, job_.launch_for(*given_, true).suspends, &request_);
    if (chosen.rewrite == nullptr) refuse_one_launch(chosen.obstacle);

    touched_ = std::make_unique<touched_memory<Lazy>>(
        *chosen.rewrite->kernel().map, call, job_.modules, job_.modules.module_of(chosen.original),
        targets, *subject.memory);
    subject.identity = identify_launch({chosen.name}, call.config);
    kernel_identity<Lazy>(*touched_).identify(subject.identity, call, targets, *subject.memory);
    subject.objects.has_saved_variables = touched_->saves_variables();
    return subject;
  }

  report run(const job_settings& settings, job_saver& saver) const {
    if (!saver.is_active()) return job_.run(settings, saver);
    typename saved_slices<Lazy>::launch_type launch{job_.launch_for(*given_, true), &request_,
                                                    touched_.get()};
    launch.saving = &request_;
    kernel_executor<saved_slices<Lazy>> work(job_.cuda, launch);
    return run_job(work, settings, saver);
  }

 private:
  rewritten_job<Lazy> job_;
  const options* given_;
  // What describe() leaves for run().
  mutable ptx::request_to_save<Lazy> request_;
  mutable std::unique_ptr<touched_memory<Lazy>> touched_;
};

template <class Lazy>
report run_rewritten_job(const rewritten_job<Lazy>& job, const options* job_options) {
  return detail::run_call(rewritten_job_with_options<Lazy>(job, *job_options), job_options);
}

template <class Lazy>
report run_rewritten_job(const rewritten_job<Lazy>& job, no_options job_options) {
  return detail::run_call(job, job_options);
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
