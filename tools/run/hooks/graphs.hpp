#pragma once

#include "hooks/lifetime.hpp"
#include "launches/kernel_table.hpp"
#include "system/driver.hpp"
#include "system/process.hpp"
#include "watching/accounts.hpp"
#include "watching/interrupts.hpp"

#include <chunked/detail/cuda/job_stream.hpp>
#include <chunked/detail/queue/steering_kernel.hpp>

#include <cuda.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

// The hooks for graphs. Where a captured kernel has become a job, its node is gone, and a steering
// kernel and a loop stand in its place. A program that edits nodes might take the steering kernel
// for its own, or find none of its own and go on with old arguments. So such calls are refused.
namespace chunked_run {

/// Lifts an earlier Ctrl-C's cancel, waits for the stream's turn, and returns what `launch()` does.
template <class Launch>
CUresult on_graph_launch(CUstream stream, const Launch& launch) {
  if (!is_programs_call() || (signal_wrapper::arrived == 0 && sliced_launch::being_queued == 0))
    return launch();
  const own_calls own;
  std::shared_ptr<context_resources> resources;
  std::unique_lock<fair_mutex> turn;
  attempt("following a graph's launch", [&] {
    const detail::context_id context = current_context_id();
    if (context == 0) return;
    the<interrupts>().settle_graphs([stream] {
      const detail::relaxed_capture may_wait(detail::runtime_api::of_module());
      if (!detail::is_capturing(stream)) static_cast<void>(cudaStreamSynchronize(stream));
    });
    resources = the<contexts>().current(context);
    turn = resources->take_turn(stream);
  });
  return launch();
}

inline bool may_meet_jobs() { return is_programs_call() && the<accounts>().has_recorded(); }

inline bool steers_job(CUgraphNode node) {
  CUgraphNodeType type{};
  CUDA_KERNEL_NODE_PARAMS launch{};
  const char* name = "";
  return CHUNKED_RUN_DRIVER(cuGraphNodeGetType)(node, &type) == CUDA_SUCCESS &&
         type == CU_GRAPH_NODE_TYPE_KERNEL &&
         CHUNKED_RUN_DRIVER(cuGraphKernelNodeGetParams_v2)(node, &launch) == CUDA_SUCCESS &&
         CHUNKED_RUN_DRIVER(cuFuncGetName)(&name, launch.func) == CUDA_SUCCESS &&
         std::string_view(name) == chunked::detail::steering_kernel_name;
}

inline bool has_job(CUgraph graph) {
  std::size_t count = 0;
  CHUNKED_RUN_DRIVER(cuGraphGetNodes)(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  return count != 0 &&
         CHUNKED_RUN_DRIVER(cuGraphGetNodes)(graph, nodes.data(), &count) == CUDA_SUCCESS &&
         std::any_of(nodes.begin(), nodes.end(), steers_job);
}

/// Returns `status`. The first time that a call may have failed because of a job, it says so.
inline CUresult explained(const char* doing, CUresult status) {
  static std::atomic<bool> is_explained{};
  if (status != CUDA_SUCCESS && may_meet_jobs() && !is_explained.exchange(true)) {
    say(std::string(doing) +
        " has failed, perhaps because a captured kernel was sliced. Such a graph cannot be cloned, "
        "nested, edited or instantiated twice. Leave its kernels out with --only.");
  }
  return status;
}

/// Returns what `call()` does, unless the node is a job's.
template <class Call>
CUresult on_node(CUgraphNode node, const Call& call) {
  const bool is_refused = may_meet_jobs() && steers_job(node);
  return explained("using a graph's node", is_refused ? CUDA_ERROR_NOT_SUPPORTED : call());
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return on_graph_launch(stream,
                         [&] { return CHUNKED_RUN_DRIVER(cuGraphLaunch)(instance, stream); });
}

CUresult cuGraphLaunch_ptsz(CUgraphExec instance, CUstream stream) {
  return on_graph_launch(stream != nullptr ? stream : CU_STREAM_PER_THREAD,
                         [&] { return CHUNKED_RUN_DRIVER(cuGraphLaunch_ptsz)(instance, stream); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                     unsigned long long flags) {
  return explained("instantiating a graph",
                   CHUNKED_RUN_DRIVER(cuGraphInstantiateWithFlags)(instance, graph, flags));
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* instance, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* request) {
  return explained("instantiating a graph",
                   CHUNKED_RUN_DRIVER(cuGraphInstantiateWithParams)(instance, graph, request));
}

CUresult cuGraphInstantiateWithParams_ptsz(CUgraphExec* instance, CUgraph graph,
                                           CUDA_GRAPH_INSTANTIATE_PARAMS* request) {
  return explained("instantiating a graph",
                   CHUNKED_RUN_DRIVER(cuGraphInstantiateWithParams_ptsz)(instance, graph, request));
}

CUresult cuGraphClone(CUgraph* copy, CUgraph graph) {
  return explained("cloning a graph", CHUNKED_RUN_DRIVER(cuGraphClone)(copy, graph));
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  std::size_t count, CUgraph child) {
  return explained("nesting a graph",
                   CHUNKED_RUN_DRIVER(cuGraphAddChildGraphNode)(node, graph, after, count, child));
}

/// A job's kernels name the loop of their own graph. CUDA may refuse any update, after which a
/// program instantiates the graph anew.
CUresult cuGraphExecUpdate_v2(CUgraphExec instance, CUgraph graph,
                              CUgraphExecUpdateResultInfo* outcome) {
  if (outcome == nullptr || !may_meet_jobs() || !has_job(graph))
    return explained("updating a graph",
                     CHUNKED_RUN_DRIVER(cuGraphExecUpdate_v2)(instance, graph, outcome));
  *outcome = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr};
  return explained("updating a graph", CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* found) {
  return on_node(node,
                 [&] { return CHUNKED_RUN_DRIVER(cuGraphKernelNodeGetParams_v2)(node, found); });
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* given) {
  return on_node(node,
                 [&] { return CHUNKED_RUN_DRIVER(cuGraphKernelNodeSetParams_v2)(node, given); });
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec instance, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS* given) {
  return on_node(node, [&] {
    return CHUNKED_RUN_DRIVER(cuGraphExecKernelNodeSetParams_v2)(instance, node, given);
  });
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* given) {
  return on_node(node, [&] { return CHUNKED_RUN_DRIVER(cuGraphNodeSetParams)(node, given); });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                  CUgraphNodeParams* given) {
  return on_node(
      node, [&] { return CHUNKED_RUN_DRIVER(cuGraphExecNodeSetParams)(instance, node, given); });
}

CUresult cuGraphNodeSetEnabled(CUgraphExec instance, CUgraphNode node, unsigned is_enabled) {
  return on_node(
      node, [&] { return CHUNKED_RUN_DRIVER(cuGraphNodeSetEnabled)(instance, node, is_enabled); });
}

// A program of CUDA 11 has the first forms of these, whose names <cuda.h> gives to the second.
#undef cuGraphExecUpdate
#undef cuGraphKernelNodeGetParams
#undef cuGraphKernelNodeSetParams
#undef cuGraphExecKernelNodeSetParams

CUresult cuGraphExecUpdate(CUgraphExec instance, CUgraph graph, CUgraphNode* at_fault,
                           CUgraphExecUpdateResult* outcome) {
  if (at_fault == nullptr || outcome == nullptr || !may_meet_jobs() || !has_job(graph))
    return explained("updating a graph",
                     CHUNKED_RUN_DRIVER(cuGraphExecUpdate)(instance, graph, at_fault, outcome));
  *at_fault = nullptr;
  *outcome = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  return explained("updating a graph", CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, void* found) {
  return on_node(node, [&] { return CHUNKED_RUN_DRIVER(cuGraphKernelNodeGetParams)(node, found); });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const void* given) {
  return on_node(node, [&] { return CHUNKED_RUN_DRIVER(cuGraphKernelNodeSetParams)(node, given); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node, const void* given) {
  return on_node(node, [&] {
    return CHUNKED_RUN_DRIVER(cuGraphExecKernelNodeSetParams)(instance, node, given);
  });
}

}  // extern "C"
// NOLINTEND(misc-definitions-in-headers)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace chunked_run
