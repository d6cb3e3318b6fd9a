#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/cuda/driver_calls.hpp>
#include <chunked/detail/cuda/driver_types.hpp>
#include <chunked/detail/entry/shapes.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

// How the driver is asked for a kernel's traits.
CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Reads the names of the kernels that mark_module() adds. Drivers before 12.4 cannot list them.
CHUNKED_DETAIL_COLD inline std::optional<unsigned> find_loop_cells(cudaFunction_t kernel) {
  static const auto get_module = find_in_driver<driver_types::get_module>("cuFuncGetModule", 12000);
  static const auto count_kernels =
      find_in_driver<driver_types::count_functions>("cuModuleGetFunctionCount", 12040);
  static const auto list_kernels =
      find_in_driver<driver_types::list_functions>("cuModuleEnumerateFunctions", 12040);
  const auto get_name = driver().get_function_name;
  if (get_module == nullptr || count_kernels == nullptr || list_kernels == nullptr ||
      get_name == nullptr) {
    return std::nullopt;
  }

  driver_types::module_handle module = nullptr;
  unsigned count = 0;
  if (get_module(&module, kernel) != cudaSuccess || count_kernels(&count, module) != cudaSuccess)
    return std::nullopt;
  std::vector<cudaFunction_t> kernels(count);
  if (list_kernels(kernels.data(), count, module) != cudaSuccess) return std::nullopt;

  constexpr const char* marker = "loop_marker_kernelILj";
  std::optional<unsigned> most;
  for (cudaFunction_t one : kernels) {
    const char* name = nullptr;
    if (get_name(&name, one) != cudaSuccess) return std::nullopt;
    if (const char* const found = std::strstr(name, marker)) {
      const auto cells =
          static_cast<unsigned>(std::strtoul(found + std::strlen(marker), nullptr, 10));
      most = (std::max)(most.value_or(0), cells);
    }
  }
  return most;
}

/// Whether a kernel can launch others from the device. A graph that the device is to launch must
/// not hold such a kernel, so this tries to instantiate one and looks at the refusal. It goes to
/// the driver, since the runtime would set the user's last error.
CHUNKED_DETAIL_COLD inline bool can_launch_from_device(const void* kernel,
                                                       const launch_config& config,
                                                       void** arguments) {
  static const auto instantiate =
      find_in_driver<driver_types::instantiate_graph>("cuGraphInstantiateWithParams", 12000);
  if (instantiate == nullptr) return false;
  cudaGraph_t made = nullptr;
  cuda_check(cudaGraphCreate(&made, 0), "examining the kernel");
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph(made, cudaGraphDestroy);
  cudaKernelNodeParams launch{};
  launch.func = const_cast<void*>(kernel);
  launch.gridDim = dim3(1);
  launch.blockDim = config.block;
  launch.kernelParams = arguments;
  cudaGraphNode_t node = nullptr;
  // A driver that refuses the kernel here may still launch it.
  if (cudaGraphAddKernelNode(&node, graph.get(), nullptr, 0, &launch) != cudaSuccess) {
    static_cast<void>(cudaGetLastError());
    return false;
  }

  cudaGraphInstantiateParams request{};
  request.flags = cudaGraphInstantiateFlagDeviceLaunch;
  // Destroying it would wait for the whole device, so it stays with the context.
  cudaGraphExec_t accepted = nullptr;
  return instantiate(&accepted, graph.get(), &request) != cudaSuccess &&
         request.errNode_out == node &&
         request.result_out == cudaGraphInstantiateNodeOperationNotSupported;
}

/// Only relocatable device code can launch from the device. The answer is kept for the next job.
inline kernel_traits find_kernel_traits(const void* kernel, bool is_relocatable,
                                        const launch_config& config, void** arguments,
                                        context_id context) {
  cudaFunction_t function = nullptr;
  cuda_check(cudaGetFuncBySymbol(&function, kernel), "loading the kernel");
  struct known_traits {
    std::mutex mutex;
    std::map<std::tuple<context_id, const void*, cudaFunction_t>, kernel_traits> by_kernel;
  };
  static auto* const known = new known_traits;
  const std::tuple key(context, kernel, function);
  {
    const std::scoped_lock lock(known->mutex);
    const auto found = known->by_kernel.find(key);
    if (found != known->by_kernel.end()) return found->second;
  }
  const kernel_traits traits =
      is_relocatable
          ? kernel_traits{std::nullopt, can_launch_from_device(kernel, config, arguments)}
          : kernel_traits{find_loop_cells(function), false};
  const std::scoped_lock lock(known->mutex);
  known->by_kernel.emplace(key, traits);
  return traits;
}

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
