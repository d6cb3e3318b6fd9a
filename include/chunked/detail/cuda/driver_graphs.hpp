#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/cuda/device_queries.hpp>
#include <chunked/detail/cuda/driver_calls.hpp>
#include <chunked/detail/cuda/driver_types.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/cuda/module_calls.hpp>
#include <chunked/detail/cuda/runtime_api.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// CUDA's graphs. What older toolkits lack, or newer ones declare otherwise, is asked of the
/// driver.
template <class Lazy = void>
class driver_graphs final : public graph_api {
 public:
  /// Never destroyed, so that a job may run from the destructor of a static object.
  static driver_graphs& of_module() {
    static auto* const instance = new driver_graphs;
    return *instance;
  }

  std::optional<stream_capture> capture_of(cudaStream_t stream) override {
    if (!is_capturing(stream)) return std::nullopt;
    stream_capture found;
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* last = nullptr;
    std::size_t count = 0;
    cuda_check(calls().get_capture(stream, &status, &found.id, &found.graph, &last, &count),
               recording);
    if (status != cudaStreamCaptureStatusActive)
      cuda_check(cudaErrorStreamCaptureInvalidated, recording);
    found.last.assign(last, last + count);
    return found;
  }

  bool has_loops() override {
    return calls().add_node != nullptr && device_attribute(cudaDevAttrHostRegisterSupported) != 0;
  }

  unsigned long long id_of(cudaStream_t stream) override {
    unsigned long long id = 0;
    cuda_check(cudaStreamGetId(stream, &id), "examining the stream");
    return id;
  }

  CHUNKED_DETAIL_COLD std::vector<cudaFunction_t> load_kernels(
      const std::string& ptx, const std::vector<const char*>& names) override {
    const module_calls modules = find_module_calls<Lazy>();
    driver_types::module_handle loaded = nullptr;
    const char* const doing = "loading the kernel that steers queued jobs";
    cuda_check(modules.load_module(&loaded, ptx.c_str(), 0, nullptr, nullptr), doing);
    std::vector<cudaFunction_t> functions;
    for (const char* const name : names) {
      cuda_check(modules.get_function(&functions.emplace_back(), loaded, name), doing);
      cuda_check(modules.load_function(functions.back()), doing);
    }
    return functions;
  }

  void* map(void* memory, std::size_t bytes) override {
    cuda_check(cudaHostRegister(memory, bytes, cudaHostRegisterMapped), "pinning memory");
    return runtime_api::of_module().device_address(memory);
  }

  cudaGraph_t create_graph() override {
    cudaGraph_t graph = nullptr;
    cuda_check(cudaGraphCreate(&graph, 0), building);
    return graph;
  }

  void destroy(cudaGraph_t graph) noexcept override { static_cast<void>(cudaGraphDestroy(graph)); }

  loop_condition create_condition(cudaGraph_t graph, bool value) override {
    loop_condition made = 0;
    cuda_check(calls().create_condition(&made, graph, context(), value ? 1 : 0,
                                        driver_types::assigns_default),
               building);
    return made;
  }

  graph_loop add_loop(cudaGraph_t graph, const graph_nodes& after, loop_condition of) override {
    driver_types::loop_node request;
    request.condition = of;
    request.owner = context();
    cudaGraphNode_t node = nullptr;
    cuda_check(calls().add_node(&node, graph, after.data(), nullptr, after.size(), &request),
               building);
    return {node, request.bodies[0]};
  }

  cudaGraphNode_t add_kernel(cudaGraph_t graph, const graph_nodes& after,
                             const graph_kernel& kernel) override {
    const driver_types::kernel_node request = request_for(kernel);
    cudaGraphNode_t node = nullptr;
    cuda_check(calls().add_kernel(&node, graph, after.data(), after.size(), &request), launching);
    if (!kernel.config.cooperative) return node;
    cudaKernelNodeAttrValue value{};
    value.cooperative = 1;
    cuda_check(cudaGraphKernelNodeSetAttribute(node, cudaKernelNodeAttributeCooperative, &value),
               launching);
    return node;
  }

  cudaGraphExec_t instantiate(cudaGraph_t graph) override {
    cudaGraphExec_t instance = nullptr;
    cuda_check(cudaGraphInstantiateWithFlags(&instance, graph, 0), building);
    return instance;
  }

  void destroy(cudaGraphExec_t instance) noexcept override {
    static_cast<void>(cudaGraphExecDestroy(instance));
  }

  void set_kernel(cudaGraphExec_t instance, cudaGraphNode_t node,
                  const graph_kernel& kernel) override {
    const driver_types::kernel_node request = request_for(kernel);
    cuda_check(calls().set_kernel(instance, node, &request), launching);
  }

  void launch(cudaGraphExec_t instance, cudaStream_t stream) override {
    cuda_check(cudaGraphLaunch(instance, stream), queueing);
  }

  void continue_after(cudaStream_t stream, cudaGraphNode_t node) override {
    cuda_check(calls().set_capture(stream, &node, 1, cudaStreamSetCaptureDependencies), recording);
  }

  graph_nodes dependencies_of(cudaGraphNode_t node) override {
    // This form of the call fails for an edge along which a node need not wait for another's end.
    std::size_t count = 0;
    if (calls().get_dependencies(node, nullptr, &count) != cudaSuccess || count == 0) return {};
    graph_nodes found(count);
    if (calls().get_dependencies(node, found.data(), &count) != cudaSuccess) return {};
    return found;
  }

  void on_release(cudaGraph_t graph, cudaHostFn_t release, void* argument) override {
    cudaUserObject_t object = nullptr;
    cuda_check(cudaUserObjectCreate(&object, argument, release, 1, cudaUserObjectNoDestructorSync),
               recording);
    cuda_check(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove), recording);
  }

  cudaEvent_t create_marker() override {
    cudaEvent_t event = nullptr;
    cuda_check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    return event;
  }

  void mark(cudaEvent_t marker, cudaStream_t stream) override {
    cuda_check(cudaEventRecord(marker, stream), queueing);
#ifdef _WIN32
    // Windows holds work back to submit it in batches, and a query makes it submit.
    static_cast<void>(cudaEventQuery(marker));
#endif
  }

  cudaError_t query_in(const cuda_context& context, cudaEvent_t marker) noexcept override {
    cudaError_t status = cudaErrorContextIsDestroyed;
    if (is_alive(context)) call_in(context, [&] { status = cudaEventQuery(marker); });
    return status;
  }

  void send_in(const cuda_context& context, void* on_device, const void* mapped, std::size_t bytes,
               cudaStream_t stream, bool waits) noexcept override {
    if (!is_alive(context)) return;
    runtime_api::of_module().queue_copy_in(context, on_device, mapped, bytes, stream);
    if (waits) call_in(context, [&] { static_cast<void>(cudaStreamSynchronize(stream)); });
  }

 private:
  static constexpr const char* building = "building the job's graph";
  static constexpr const char* launching = "launching the kernel";
  static constexpr const char* queueing = "queueing the job";
  static constexpr const char* recording = "recording the job in the graph";

  struct graph_calls {
    driver_types::get_capture get_capture;
    driver_types::set_capture set_capture;
    driver_types::get_dependencies get_dependencies;
    driver_types::add_kernel add_kernel;
    driver_types::set_kernel set_kernel;
    // These are null before the driver of CUDA 12.4.
    driver_types::create_condition create_condition;
    driver_types::add_node add_node;
  };

  static const graph_calls& calls() {
    static const graph_calls all = [] {
      graph_calls found{};
      require_of_driver("cuStreamGetCaptureInfo", found.get_capture);
      require_of_driver("cuStreamUpdateCaptureDependencies", found.set_capture);
      require_of_driver("cuGraphNodeGetDependencies", found.get_dependencies);
      require_of_driver("cuGraphAddKernelNode", found.add_kernel);
      require_of_driver("cuGraphExecKernelNodeSetParams", found.set_kernel);
      found.create_condition =
          find_in_driver<driver_types::create_condition>("cuGraphConditionalHandleCreate", 12040);
      found.add_node = find_in_driver<driver_types::add_node>("cuGraphAddNode", 12040);
      return found;
    }();
    return all;
  }

  static driver_types::context context() {
    return runtime_api::of_module().current_context().handle;
  }

  static driver_types::kernel_node request_for(const graph_kernel& kernel) {
    const launch_config& config = kernel.config;
    driver_types::kernel_node request{kernel.function, config.grid, config.block,
                                      static_cast<unsigned>(config.shared_bytes), kernel.arguments};
    if (kernel.address != nullptr)
      cuda_check(cudaGetFuncBySymbol(&request.function, kernel.address), "loading the kernel");
    return request;
  }
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
