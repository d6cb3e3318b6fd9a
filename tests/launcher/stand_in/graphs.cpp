// The stand-in driver's graphs and captures.

#include <launcher/stand_in/context.hpp>

#include <cuda.h>

#include <cstdint>
#include <mutex>
#include <set>

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(readability-named-parameter)
namespace stand_in {
namespace {

using chunked::detail::graph_kernel;

std::mutex capturing_mutex;
std::set<CUstream> capturing;

graph_kernel kernel_of(const CUDA_KERNEL_NODE_PARAMS& given) {
  return {nullptr,
          given.func,
          {{given.gridDimX, given.gridDimY, given.gridDimZ},
           {given.blockDimX, given.blockDimY, given.blockDimZ},
           given.sharedMemBytes},
          given.kernelParams};
}

}  // namespace

CHUNKED_STAND_IN(cuGraphCreate, CUgraph* made, unsigned) {
  return on_device([&](auto&, auto& graphs) { *made = graphs.create_graph(); });
}

CHUNKED_STAND_IN(cuGraphDestroy, CUgraph graph) {
  return on_device([&](auto&, auto& graphs) { graphs.destroy(graph); });
}

CHUNKED_STAND_IN(cuGraphClone, CUgraph*, CUgraph) { return CUDA_ERROR_NOT_SUPPORTED; }

CHUNKED_STAND_IN(cuGraphConditionalHandleCreate, CUgraphConditionalHandle* made, CUgraph graph,
                 CUcontext, unsigned value, unsigned) {
  return on_device(
      [&](auto&, auto& graphs) { *made = graphs.create_condition(graph, value != 0); });
}

CHUNKED_STAND_IN(cuGraphAddNode_v2, CUgraphNode* added, CUgraph graph, const CUgraphNode* after,
                 const CUgraphEdgeData*, std::size_t count, CUgraphNodeParams* node) {
  return on_device([&](auto&, auto& graphs) {
    const auto loop = graphs.add_loop(graph, {after, after + count}, node->conditional.handle);
    *added = loop.node;
    node->conditional.phGraph_out = new CUgraph(loop.body);
  });
}

CHUNKED_STAND_IN(cuGraphAddKernelNode_v2, CUgraphNode* added, CUgraph graph,
                 const CUgraphNode* after, std::size_t count,
                 const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return on_device([&](auto&, auto& graphs) {
    *added = graphs.add_kernel(graph, {after, after + count}, kernel_of(*kernel));
  });
}

/// Blocks that fit on the interpreter's device run together anyway.
CHUNKED_STAND_IN(cuGraphKernelNodeSetAttribute, CUgraphNode, CUkernelNodeAttrID,
                 const CUkernelNodeAttrValue*) {
  return CUDA_SUCCESS;
}

CHUNKED_STAND_IN(cuGraphInstantiateWithFlags, CUgraphExec* made, CUgraph graph,
                 unsigned long long) {
  return on_device([&](auto&, auto& graphs) { *made = graphs.instantiate(graph); });
}

CHUNKED_STAND_IN(cuGraphExecDestroy, CUgraphExec instance) {
  return on_device([&](auto&, auto& graphs) { graphs.destroy(instance); });
}

CHUNKED_STAND_IN(cuGraphExecKernelNodeSetParams_v2, CUgraphExec instance, CUgraphNode node,
                 const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return on_device(
      [&](auto&, auto& graphs) { graphs.set_kernel(instance, node, kernel_of(*kernel)); });
}

CHUNKED_STAND_IN(cuGraphLaunch, CUgraphExec instance, CUstream stream) {
  current().queue(stream, instance);
  return CUDA_SUCCESS;
}

// A recorded graph is never released.
CHUNKED_STAND_IN(cuUserObjectCreate, CUuserObject*, void*, CUhostFn, unsigned, unsigned) {
  return CUDA_SUCCESS;
}
CHUNKED_STAND_IN(cuGraphRetainUserObject, CUgraph, CUuserObject, unsigned, unsigned) {
  return CUDA_SUCCESS;
}

// Captures.

CHUNKED_STAND_IN(cuStreamBeginCapture_v2, CUstream stream, CUstreamCaptureMode) {
  const std::scoped_lock lock(capturing_mutex);
  capturing.insert(stream);
  return on_device([&](auto&, auto& graphs) { graphs.begin_capture(stream); });
}

CHUNKED_STAND_IN(cuStreamEndCapture, CUstream stream, CUgraph* made) {
  const std::scoped_lock lock(capturing_mutex);
  capturing.erase(stream);
  return on_device([&](auto&, auto& graphs) { *made = graphs.end_capture(stream); });
}

CHUNKED_STAND_IN(cuStreamIsCapturing, CUstream stream, CUstreamCaptureStatus* status) {
  const std::scoped_lock lock(capturing_mutex);
  return give(status, capturing.count(stream) != 0 ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                   : CU_STREAM_CAPTURE_STATUS_NONE);
}

// The engine asks for these three as they were in CUDA 12.0.
#undef cuStreamGetCaptureInfo
#undef cuStreamGetCaptureInfo_v2
#undef cuStreamUpdateCaptureDependencies
#undef cuGraphNodeGetDependencies

CHUNKED_STAND_IN(cuStreamGetCaptureInfo_v2, CUstream stream, CUstreamCaptureStatus* status,
                 cuuint64_t* id, CUgraph* graph, const CUgraphNode** last, std::size_t* count) {
  thread_local chunked::detail::stream_capture found;
  on_device([&](auto&, auto& graphs) { found = graphs.capture_of(stream).value_or(found); });
  *id = found.id;
  *graph = found.graph;
  *last = found.last.data();
  *count = found.last.size();
  return cuStreamIsCapturing(stream, status);
}

CHUNKED_STAND_IN(cuStreamUpdateCaptureDependencies, CUstream stream, CUgraphNode* last, std::size_t,
                 unsigned) {
  return on_device([&](auto&, auto& graphs) { graphs.continue_after(stream, *last); });
}

CHUNKED_STAND_IN(cuGraphNodeGetDependencies, CUgraphNode, CUgraphNode*, std::size_t* count) {
  return give(count, 0U);
}

}  // namespace stand_in
// NOLINTEND(readability-named-parameter)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
