#pragma once

#include "hooks/lifetime.hpp"
#include "launches/launch_request.hpp"
#include "launches/launch_router.hpp"
#include "launches/recent_kernels.hpp"
#include "system/driver.hpp"
#include "system/process.hpp"

#include <cuda.h>

#include <functional>

// The hooks for launches. Like the other headers in hooks/, this one defines functions that are not
// inline, so exports.cpp is the only source file that may include it.
namespace chunked_run {

template <class Pass>
CUresult on_launch(launch_request request, default_stream meaning, const Pass& pass) {
  if (!is_programs_call() || recent_kernels::lets_pass(request)) return pass();
  const own_calls own;
  if (!start_once()) return pass();
  request.name_stream(meaning);
  const launch_router::pass_function call = std::cref(pass);
  return launch_router(request, call).run();
}

template <class Pass>
CUresult on_launch_with(const CUlaunchConfig* config, CUfunction handle, void** parameters,
                        void** extra, default_stream meaning, const Pass& pass) {
  if (config == nullptr || (config->numAttrs != 0 && config->attrs == nullptr)) return pass();
  return on_launch(request_for(*config, handle, parameters, extra), meaning, pass);
}

}  // namespace chunked_run

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(misc-definitions-in-headers,bugprone-macro-parentheses)

/// Each of these functions has a twin for the per-thread default stream.
#define CHUNKED_RUN_STREAM_HOOKS(suffix, meaning)                                                 \
  CUresult cuLaunchKernel##suffix(CUfunction handle, unsigned grid_x, unsigned grid_y,            \
                                  unsigned grid_z, unsigned block_x, unsigned block_y,            \
                                  unsigned block_z, unsigned shared_bytes, CUstream stream,       \
                                  void** parameters, void** extra) {                              \
    return chunked_run::on_launch(                                                                \
        {handle,                                                                                  \
         {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream},           \
         parameters,                                                                              \
         extra},                                                                                  \
        meaning, [&] {                                                                            \
          return CHUNKED_RUN_DRIVER_AS(cuLaunchKernel, "cuLaunchKernel" #suffix)(                 \
              handle, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,    \
              parameters, extra);                                                                 \
        });                                                                                       \
  }                                                                                               \
                                                                                                  \
  CUresult cuLaunchCooperativeKernel##suffix(CUfunction handle, unsigned grid_x, unsigned grid_y, \
                                             unsigned grid_z, unsigned block_x, unsigned block_y, \
                                             unsigned block_z, unsigned shared_bytes,             \
                                             CUstream stream, void** parameters) {                \
    return chunked_run::on_launch(                                                                \
        {handle,                                                                                  \
         {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, true},     \
         parameters},                                                                             \
        meaning, [&] {                                                                            \
          return CHUNKED_RUN_DRIVER_AS(cuLaunchCooperativeKernel,                                 \
                                       "cuLaunchCooperativeKernel" #suffix)(                      \
              handle, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,    \
              parameters);                                                                        \
        });                                                                                       \
  }                                                                                               \
                                                                                                  \
  CUresult cuLaunchKernelEx##suffix(const CUlaunchConfig* config, CUfunction handle,              \
                                    void** parameters, void** extra) {                            \
    return chunked_run::on_launch_with(config, handle, parameters, extra, meaning, [&] {          \
      return CHUNKED_RUN_DRIVER_AS(cuLaunchKernelEx, "cuLaunchKernelEx" #suffix)(                 \
          config, handle, parameters, extra);                                                     \
    });                                                                                           \
  }

extern "C" {

CHUNKED_RUN_STREAM_HOOKS(, chunked_run::default_stream::legacy)
CHUNKED_RUN_STREAM_HOOKS(_ptsz, chunked_run::default_stream::per_thread)

}  // extern "C"

// NOLINTEND(misc-definitions-in-headers,bugprone-macro-parentheses)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
