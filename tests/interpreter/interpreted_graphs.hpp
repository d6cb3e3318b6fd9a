#pragma once

#include <interpreter/interpreted_cuda.hpp>

#include <chunked/detail/cuda/graph_api.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace test {

/// Stands in for CUDA's graphs. The interpreter runs their kernels, and so the steering kernel.
///
/// A launch waits in its stream. Each query of a marker runs one kernel of each stream, so the
/// streams take turns. What cuda_api or module_api queue still runs at once, also in a capture.
class interpreted_graphs final : public chunked::detail::graph_api {
 public:
  using graph_kernel = chunked::detail::graph_kernel;
  using graph_nodes = chunked::detail::graph_nodes;
  using loop_condition = chunked::detail::loop_condition;

  /// For kernels that are known by an address on the host, and whose memory is not the
  /// interpreter's.
  struct other_device {
    std::function<std::vector<std::size_t>(const void* address)> parameter_sizes;
    std::function<void(const graph_kernel&)> launch;
  };

  explicit interpreted_graphs(interpreted_cuda& cuda, other_device other = {});
  interpreted_graphs(const interpreted_graphs&) = delete;
  interpreted_graphs& operator=(const interpreted_graphs&) = delete;
  ~interpreted_graphs() override;

  // What a test may do and see.

  bool can_loop = true;
  bool refuses_launches{};
  bool refuses_releases{};
  bool holds_up_copies{};
  /// It comes first in the calls that are about memory, markers and edges.
  std::function<void()> on_call = [] {};
  /// If not cudaSuccess, each query gives it.
  cudaError_t device_error = cudaSuccess;

  /// Runs one kernel of each stream. False if all were idle.
  bool step();
  void synchronize();
  void begin_capture(cudaStream_t stream);
  /// The next node of the capture follows none.
  void forget_dependencies(cudaStream_t stream);
  cudaGraph_t end_capture(cudaStream_t stream);
  /// The conditions take their first values only once, as when the graph is the body of a loop.
  void launch_as_body(cudaGraph_t graph, cudaStream_t stream, int rounds);
  [[nodiscard]] std::size_t instances() const;
  [[nodiscard]] std::size_t markers() const;

  // What the library calls.

  std::optional<chunked::detail::stream_capture> capture_of(cudaStream_t stream) override;
  bool has_loops() override { return can_loop; }
  unsigned long long id_of(cudaStream_t stream) override;
  std::vector<cudaFunction_t> load_kernels(const std::string& ptx,
                                           const std::vector<const char*>& names) override;
  void* map(void* memory, std::size_t /*bytes*/) override {
    on_call();
    return memory;
  }

  cudaGraph_t create_graph() override;
  void destroy(cudaGraph_t handle) noexcept override;
  loop_condition create_condition(cudaGraph_t handle, bool value) override;
  chunked::detail::graph_loop add_loop(cudaGraph_t handle, const graph_nodes& after,
                                       loop_condition of) override;
  cudaGraphNode_t add_kernel(cudaGraph_t handle, const graph_nodes& after,
                             const graph_kernel& kernel) override;

  cudaGraphExec_t instantiate(cudaGraph_t handle) override;
  void destroy(cudaGraphExec_t instance) noexcept override;
  void set_kernel(cudaGraphExec_t instance, cudaGraphNode_t handle,
                  const graph_kernel& kernel) override;
  void launch(cudaGraphExec_t instance, cudaStream_t stream) override;

  void continue_after(cudaStream_t stream, cudaGraphNode_t handle) override;
  graph_nodes dependencies_of(cudaGraphNode_t handle) override;
  void on_release(cudaGraph_t handle, cudaHostFn_t release, void* argument) override;

  cudaEvent_t create_marker() override;
  void mark(cudaEvent_t marker, cudaStream_t stream) override;
  cudaError_t query_in(const chunked::detail::cuda_context& context,
                       cudaEvent_t marker) noexcept override;
  void send_in(const chunked::detail::cuda_context& context, void* on_device, const void* mapped,
               std::size_t bytes, cudaStream_t stream, bool waits) noexcept override;

 private:
  struct state;

  std::unique_ptr<state> state_;
};

}  // namespace test
