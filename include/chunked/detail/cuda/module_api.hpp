#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/entry/ptx_source.hpp>
#include <chunked/detail/entry/shapes.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace chunked::detail {

using module_handle = void*;

struct device_variable {
  void* address{};
  std::size_t bytes{};
};

/// What a rewritten job asks of CUDA besides cuda_api, whose rules hold here too. driver_modules is
/// the real one, and the tests have another on their PTX interpreter.
class module_api {
 public:
  module_api() = default;
  module_api(const module_api&) = delete;
  module_api& operator=(const module_api&) = delete;
  virtual ~module_api() = default;

  /// Makes sure that the thread has a current context, and keeps the one that it has.
  virtual void ensure_context() = 0;

  /// The function in the current context of the kernel that has this address on the host.
  virtual cudaFunction_t function_of(const void* kernel) = 0;
  /// A number that changes if the library which holds that address may have been replaced.
  virtual std::uint64_t generation_of(const void* /*kernel*/) { return 0; }
  /// The PTX that the kernel at this address may have been built from. There are several if files
  /// have kernels of one name and nothing tells them apart. Throws `misuse`, with the remedy, if
  /// there is none.
  virtual std::vector<ptx_source> sources_of(const void* kernel, cudaFunction_t function) = 0;

  /// Compiles PTX for the current context. A failure's message has the compiler's.
  /// @param optimisation From 0 to 4, as for ptxas.
  virtual module_handle load(const std::string& ptx, unsigned optimisation) = 0;
  /// Does nothing if the context is gone. Any thread may call it, also while the process exits.
  virtual void unload(const cuda_context& context, module_handle loaded) noexcept = 0;
  /// Null if the module has no such kernel. The kernel is loaded when this returns.
  virtual cudaFunction_t find_function(module_handle loaded, const std::string& name) = 0;
  virtual std::optional<device_variable> find_variable(module_handle loaded,
                                                       const std::string& name) = 0;

  virtual module_handle module_of(cudaFunction_t function) = 0;
  /// As it is spelled in the PTX. It lasts as long as the module.
  virtual const char* name_of(cudaFunction_t function) = 0;
  virtual cudaFuncAttributes attributes(cudaFunction_t function) = 0;
  /// The two attributes that programs change, which are quicker to get than all.
  struct shared_settings {
    int max_dynamic_bytes{};
    int carveout{};
  };
  virtual shared_settings shared_settings_of(cudaFunction_t function) = 0;
  virtual void set_shared_settings(cudaFunction_t function, shared_settings settings) = 0;
  /// 0 if not even one block fits.
  virtual int blocks_per_multiprocessor(cudaFunction_t function, int threads,
                                        std::size_t shared_bytes) = 0;
  virtual void launch(cudaFunction_t function, const launch_config& config, void** arguments,
                      const char* doing) = 0;
  /// Raises the context's limit on each thread's stack to half as much again as the program has
  /// set, and this many bytes more. Returns false if memory is short.
  virtual bool deepen_stack(context_id /*context*/, std::size_t /*more_bytes*/) { return true; }
};

}  // namespace chunked::detail
