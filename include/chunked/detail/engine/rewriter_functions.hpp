#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/driver_modules.hpp>
#include <chunked/detail/cuda/runtime_api.hpp>
#include <chunked/detail/engine/control_functions.hpp>
#include <chunked/detail/entry/kernel_arguments.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/kernel/workspace_lease.hpp>
#include <chunked/detail/rewritten/first_steps.hpp>
#include <chunked/detail/rewritten/rewritten_job.hpp>
#include <chunked/detail/text.hpp>

#include <cstdint>
#include <string>
#include <type_traits>

// The functions that <chunked/launch.hpp> and <chunked/ptx_kernel.hpp> declare.
// NOLINTBEGIN(misc-definitions-in-headers): in compiled mode, one source file includes this
namespace chunked::detail {

CHUNKED_DETAIL_ENGINE_FUNCTION std::string real_text(float number) { return exact_text(number); }
CHUNKED_DETAIL_ENGINE_FUNCTION std::string real_text(double number) { return exact_text(number); }

CHUNKED_DETAIL_ENGINE_FUNCTION std::string real_text(long double number) {
  return exact_text(number);
}

CHUNKED_DETAIL_ENGINE_FUNCTION std::string bits_text(std::uint64_t bits) { return to_hex(bits); }

}  // namespace chunked::detail

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked {
namespace detail {

template <class Options>
report run_rewritten(const rewritten_call& call, Options job_options) {
  using lazy = std::void_t<Options>;
  return detail::run_rewritten_job(
      rewritten_job<lazy>{runtime_api::of_module(), driver_modules<lazy>::of_module(), call},
      job_options);
}

template <class Lazy>
ptx::rewritten_kernel survey_rewritten(const rewritten_call& call) {
  module_api& modules = driver_modules<Lazy>::of_module();
  return kernel_cache<Lazy>::find(modules, runtime_api::of_module().current_context(), call)
      .survey(call);
}

template <class Lazy>
const char* prepare_rewritten(const rewritten_call& call, const options& job_options) {
  const rewritten_job<Lazy> job{runtime_api::of_module(), driver_modules<Lazy>::of_module(), call};
  if (!job.check_shape()) return "an empty grid";
  const auto launch = job.launch_for(job_settings(job_options));
  const auto chosen = kernel_cache<Lazy>::find(job.modules, job.cuda.current_context(), call)
                          .choose(job.cuda, call, launch.suspends, nullptr, launch.is_stressed);
  return chosen.rewrite == nullptr ? chosen.obstacle : nullptr;
}

}  // namespace detail

CHUNKED_DETAIL_ENGINE_FUNCTION void free_idle_memory() {
  detail::workspace_lease::free_idle(detail::runtime_api::of_module());
}

}  // namespace chunked
CHUNKED_DETAIL_END_MODULE_LOCAL
// NOLINTEND(misc-definitions-in-headers)
