#include "launch_catcher.hpp"

#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/launch.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace test {
namespace {

/// Null during a job too, whose own launches must pass.
thread_local launch_catcher* current = nullptr;

std::vector<std::size_t> parameter_sizes(const void* kernel) {
  std::vector<std::size_t> sizes;
  std::size_t offset = 0;
  std::size_t size = 0;
  while (cudaFuncGetParamInfo(kernel, sizes.size(), &offset, &size) == cudaSuccess) {
    sizes.push_back(size);
  }
  // Only an error tells the end of the list, and the caller would take it for the launch's.
  cudaGetLastError();
  return sizes;
}

cudaError_t run_as_job(const void* kernel, chunked::detail::launch_config config,
                       void** arguments) {
  launch_catcher* const catcher = std::exchange(current, nullptr);
  cudaError_t status = cudaSuccess;
  try {
    if (config.stream == nullptr) config.stream = cudaStreamLegacy;
    const std::vector<std::size_t> sizes = parameter_sizes(kernel);
    const chunked::detail::rewritten_call call{kernel,    nullptr,      config,
                                               arguments, sizes.data(), sizes.size()};
    ++catcher->launches;
    catcher->slices +=
        chunked::detail::run_rewritten(call, &std::as_const(catcher->options)).slices;
  } catch (const std::exception& error) {
    catcher->errors.emplace_back(error.what());
    status = cudaErrorUnknown;
  }
  current = catcher;
  return status;
}

}  // namespace

launch_catcher::launch_catcher(chunked::options chosen) : options(std::move(chosen)) {
  current = this;
}

launch_catcher::~launch_catcher() { current = nullptr; }

}  // namespace test

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" {

decltype(cudaLaunchKernel) __real_cudaLaunchKernel;
decltype(cudaLaunchCooperativeKernel) __real_cudaLaunchCooperativeKernel;
decltype(cudaLaunchKernelExC) __real_cudaLaunchKernelExC;

// What <<<...>>> calls before CUDA 13.
cudaError_t __wrap_cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                    std::size_t shared_bytes, cudaStream_t stream) {
  if (test::current == nullptr) {
    return __real_cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
  }
  return test::run_as_job(kernel, {grid, block, shared_bytes, stream, false}, arguments);
}

cudaError_t __wrap_cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block,
                                               void** arguments, std::size_t shared_bytes,
                                               cudaStream_t stream) {
  if (test::current == nullptr) {
    return __real_cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared_bytes, stream);
  }
  return test::run_as_job(kernel, {grid, block, shared_bytes, stream, true}, arguments);
}

// CUB's only attribute lets a launch overlap the one before it, which a job need not do.
cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                       void** arguments) {
  if (test::current == nullptr) return __real_cudaLaunchKernelExC(config, kernel, arguments);
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    if (config->attrs[i].id == cudaLaunchAttributeProgrammaticStreamSerialization) continue;
    test::current->errors.emplace_back("The catcher does not know an attribute of the launch.");
    return cudaErrorUnknown;
  }
  return test::run_as_job(
      kernel, {config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream, false},
      arguments);
}

#if CUDART_VERSION >= 13000
// From CUDA 13 on, <<<...>>> asks once for its kernel's handle, and then launches that.

namespace {
std::mutex addresses_mutex;
std::map<cudaKernel_t, const void*> addresses;
}  // namespace

cudaError_t __real___cudaGetKernel(cudaKernel_t* handle, const void* kernel);
cudaError_t __real___cudaLaunchKernel(cudaKernel_t handle, dim3 grid, dim3 block, void** arguments,
                                      std::size_t shared_bytes, cudaStream_t stream);

cudaError_t __wrap___cudaGetKernel(cudaKernel_t* handle, const void* kernel) {
  const cudaError_t status = __real___cudaGetKernel(handle, kernel);
  const std::scoped_lock lock(addresses_mutex);
  addresses[*handle] = kernel;
  return status;
}

cudaError_t __wrap___cudaLaunchKernel(cudaKernel_t handle, dim3 grid, dim3 block, void** arguments,
                                      std::size_t shared_bytes, cudaStream_t stream) {
  if (test::current == nullptr) {
    return __real___cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, stream);
  }
  std::unique_lock lock(addresses_mutex);
  const void* const kernel = addresses[handle];
  lock.unlock();
  return test::run_as_job(kernel, {grid, block, shared_bytes, stream, false}, arguments);
}
#endif
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
