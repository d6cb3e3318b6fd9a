#pragma once

#include "hooks/lifetime.hpp"
#include "launches/launch_request.hpp"
#include "launches/launch_router.hpp"
#include "launches/recent_kernels.hpp"
#include "system/driver.hpp"
#include "system/process.hpp"

#include <cuda.h>

#include <atomic>
#include <functional>

// The hooks for launches and graphs. exports.cpp is the one file that includes those of hooks/.
namespace chunked_run {

template <class Pass>
CUresult on_launch(launch_request request, default_stream meaning, const Pass& pass) {
  if (!is_programs_call() || recent_kernels::has_been_short(request)) return pass();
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

inline void before_graph_launch() {
  if (!is_programs_call() || !the_settings().interrupt) return;
  const own_calls own;
  attempt("lifting a cancel", [] { the<interrupts>().settle(); });
}

/// For a call that a graph may refuse because it has a job in the place of a kernel's node.
inline CUresult explained(const char* call, CUresult status) {
  static std::atomic<bool> is_explained{};
  if (status == CUDA_SUCCESS || !is_programs_call()) return status;
  if (!the<accounts>().recorded().empty() && !is_explained.exchange(true)) {
    say(std::string(call) +
        " has failed, perhaps because a captured kernel was sliced. Such a graph cannot be cloned, "
        "nested, edited or instantiated twice. Leave its kernels out with --only.");
  }
  return status;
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
  }                                                                                               \
                                                                                                  \
  CUresult cuGraphLaunch##suffix(CUgraphExec instance, CUstream stream) {                         \
    chunked_run::before_graph_launch();                                                           \
    return CHUNKED_RUN_DRIVER_AS(cuGraphLaunch, "cuGraphLaunch" #suffix)(instance, stream);       \
  }                                                                                               \
                                                                                                  \
  CUresult cuGraphInstantiateWithParams##suffix(CUgraphExec* instance, CUgraph graph,             \
                                                CUDA_GRAPH_INSTANTIATE_PARAMS* request) {         \
    return chunked_run::explained(                                                                \
        "instantiating a graph",                                                                  \
        CHUNKED_RUN_DRIVER_AS(cuGraphInstantiateWithParams,                                       \
                              "cuGraphInstantiateWithParams" #suffix)(instance, graph, request)); \
  }

extern "C" {

CHUNKED_RUN_STREAM_HOOKS(, chunked_run::default_stream::legacy)
CHUNKED_RUN_STREAM_HOOKS(_ptsz, chunked_run::default_stream::per_thread)

CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                     unsigned long long flags) {
  return chunked_run::explained(
      "instantiating a graph",
      CHUNKED_RUN_DRIVER(cuGraphInstantiateWithFlags)(instance, graph, flags));
}

CUresult cuGraphClone(CUgraph* copy, CUgraph graph) {
  return chunked_run::explained("cloning a graph", CHUNKED_RUN_DRIVER(cuGraphClone)(copy, graph));
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  std::size_t count, CUgraph child) {
  return chunked_run::explained("nesting a graph", CHUNKED_RUN_DRIVER(cuGraphAddChildGraphNode)(
                                                       node, graph, after, count, child));
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* found) {
  return chunked_run::explained("reading a graph's node",
                                CHUNKED_RUN_DRIVER(cuGraphKernelNodeGetParams_v2)(node, found));
}

}  // extern "C"

// NOLINTEND(misc-definitions-in-headers,bugprone-macro-parentheses)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
