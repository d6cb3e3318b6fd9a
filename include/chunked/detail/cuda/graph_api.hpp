#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/entry/shapes.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace chunked::detail {

/// A launch in a graph. The stream of its config has no meaning.
struct graph_kernel {
  const void* address{};      ///< The kernel's address on the host, or null.
  cudaFunction_t function{};  ///< Otherwise, its function in the current context.
  launch_config config;
  void** arguments{};
};

using graph_nodes = std::vector<cudaGraphNode_t>;

/// The value by which a kernel tells a WHILE node whether to run its body again.
using loop_condition = std::uint64_t;

struct graph_loop {
  cudaGraphNode_t node{};
  cudaGraph_t body{};
};

/// Where a capturing stream has got to.
struct stream_capture {
  std::uint64_t id{};
  cudaGraph_t graph{};
  graph_nodes last;  ///< What the stream's next node follows.
};

/// What a queued job asks of CUDA besides cuda_api, whose rules hold here too. driver_graphs is the
/// real one, and the tests have another that runs graphs on their simulators.
class graph_api {
 public:
  graph_api() = default;
  graph_api(const graph_api&) = delete;
  graph_api& operator=(const graph_api&) = delete;
  virtual ~graph_api() = default;

  /// None unless the stream is capturing. It makes a context current.
  virtual std::optional<stream_capture> capture_of(cudaStream_t stream) = 0;
  /// Whether the driver and the device have all that follows.
  virtual bool has_loops() = 0;
  /// For a stream that is not capturing. No other stream of the process ever has the same.
  virtual unsigned long long id_of(cudaStream_t stream) = 0;
  /// Compiles PTX, and finds these kernels in it. They stay with their context.
  virtual std::vector<cudaFunction_t> load_kernels(const std::string& ptx,
                                                   const std::vector<const char*>& names) = 0;
  /// Pins the caller's memory for as long as the context lives, and returns its device address.
  virtual void* map(void* memory, std::size_t bytes) = 0;

  // Building a graph.
  virtual cudaGraph_t create_graph() = 0;
  virtual void destroy(cudaGraph_t graph) noexcept = 0;
  /// A loop's condition, which has `value` at the start of each launch of the graph.
  virtual loop_condition create_condition(cudaGraph_t graph, bool value) = 0;
  virtual graph_loop add_loop(cudaGraph_t graph, const graph_nodes& after, loop_condition of) = 0;
  virtual cudaGraphNode_t add_kernel(cudaGraph_t graph, const graph_nodes& after,
                                     const graph_kernel& kernel) = 0;

  // Launching one.
  virtual cudaGraphExec_t instantiate(cudaGraph_t graph) = 0;
  /// Waits for all work on the device.
  virtual void destroy(cudaGraphExec_t instance) noexcept = 0;
  /// Replaces a node's kernel, for later launches. The kernel is cooperative if and only if the
  /// node's first one was.
  virtual void set_kernel(cudaGraphExec_t instance, cudaGraphNode_t node,
                          const graph_kernel& kernel) = 0;
  virtual void launch(cudaGraphExec_t instance, cudaStream_t stream) = 0;

  // Adding to a capture.
  virtual void continue_after(cudaStream_t stream, cudaGraphNode_t node) = 0;
  /// The nodes whose end this one waits for. It may leave some out.
  virtual graph_nodes dependencies_of(cudaGraphNode_t node) = 0;
  /// Has any thread call `release(argument)`, which must not call CUDA, once the graph and its
  /// instances have been destroyed and have ended.
  virtual void on_release(cudaGraph_t graph, cudaHostFn_t release, void* argument) = 0;

  /// An event that can only be queried. One that a thread can sleep on keeps streams from running
  /// side by side. It stays with its context.
  virtual cudaEvent_t create_marker() = 0;
  virtual void mark(cudaEvent_t marker, cudaStream_t stream) = 0;

  // Any thread may call these, also once the context is gone. It keeps its current context.
  /// The marker's status, or cudaErrorContextIsDestroyed if the context is gone.
  virtual cudaError_t query_in(const cuda_context& context, cudaEvent_t marker) noexcept = 0;
  /// Copies from mapped memory. It drops its errors, and returns at once unless it `waits`.
  virtual void send_in(const cuda_context& context, void* on_device, const void* mapped,
                       std::size_t bytes, cudaStream_t stream, bool waits) noexcept = 0;
};

}  // namespace chunked::detail
