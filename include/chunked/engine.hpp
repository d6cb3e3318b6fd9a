#pragma once

// The engine of compiled mode. Include it in one C++ source file of a program or shared library,
// and compile all other source files with CHUNKED_COMPILED defined.

#if defined(CHUNKED_DETAIL_ENGINE_FUNCTION) && !defined(CHUNKED_COMPILED)
#error "<chunked/engine.hpp> comes after a header-only include. Define CHUNKED_COMPILED."
#endif

#ifndef CHUNKED_COMPILED
#define CHUNKED_COMPILED
#endif

#include <chunked/detail/config.hpp>

#ifndef __CUDA_ARCH__
#include <chunked/detail/engine/host_functions.hpp>
#include <chunked/detail/engine/kernel_functions.hpp>

namespace chunked::detail {

template report run_kernel(const kernel_call&, const options*);
template report run_kernel(const kernel_call&, no_options);
template report run_rewritten(const rewritten_call&, const options*);
template report run_rewritten(const rewritten_call&, no_options);
template std::shared_ptr<job_handle> queue_kernel<void>(const kernel_call&, const options*);
template std::shared_ptr<job_handle> queue_rewritten<void>(const rewritten_call&, const options*,
                                                           std::shared_ptr<const void>);
template ptx::rewritten_kernel survey_rewritten<void>(const rewritten_call&);
template const char* prepare_rewritten<void>(const rewritten_call&, const options&);
template report run_items(const item_call&, const options*);
template report run_items(const item_call&, no_options);
template report run_ranges(const range_call&, const options*);
template report run_ranges(const range_call&, no_options);
template report run_on_cpu(const cpu_call&, const options*);
template report run_on_cpu(const cpu_call&, no_options);
template work_share share_through<>(std::shared_ptr<channel>);
template std::vector<work_share> share_between_threads<>(std::size_t);

}  // namespace chunked::detail
#endif
