#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/cuda/driver_calls.hpp>
#include <chunked/detail/cuda/driver_types.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/cuda/module_calls.hpp>
#include <chunked/detail/cuda/ptx_version.hpp>
#include <chunked/detail/fatbin/kernel_search.hpp>
#include <chunked/detail/platform/loaded_binaries.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// The CUDA driver, and the kernels of the runtime that this program or shared library links.
template <class Lazy = void>
class driver_modules final : public module_api {
 public:
  /// Never destroyed, so that a job may run from the destructor of a static object.
  static driver_modules& of_module() {
    static auto* const instance = new driver_modules;
    return *instance;
  }

  void ensure_context() override {
    // This refuses a driver that is too old.
    calls();
    driver_types::context current = nullptr;
    context_id id = 0;
    // After cudaDeviceReset(), the current context is one that has been destroyed.
    if (driver().get_context(&current) == cudaSuccess && current != nullptr &&
        driver().get_context_id(current, &id) == cudaSuccess) {
      return;
    }
    int device = 0;
    cuda_check(cudaGetDevice(&device), "creating a CUDA context");
    cuda_check(cudaSetDevice(device), "creating a CUDA context");
  }

  cudaFunction_t function_of(const void* kernel) override {
    cudaFunction_t function = nullptr;
    cuda_check(cudaGetFuncBySymbol(&function, kernel), "loading the kernel");
    return function;
  }

#ifndef _WIN32
  // A DLL has its own runtime and its own copy of this library, and they go with it.
  std::uint64_t generation_of(const void* kernel) override {
    return library_generation<Lazy>(kernel);
  }
#endif

  CHUNKED_DETAIL_COLD fatbin::running_kernel describe(cudaFunction_t function) {
    fatbin::running_kernel running;
    running.name = name_of(function);
    running.built_for = {static_cast<unsigned>(get(function, attribute::ptx_version)),
                         static_cast<unsigned>(get(function, attribute::binary_version))};
    void* const loaded = module_of(function);
    unsigned count = 0;
    cuda_check(calls().count_functions(&count, loaded), examining);
    std::vector<cudaFunction_t> kernels(count);
    cuda_check(calls().list_functions(kernels.data(), count, loaded), examining);
    for (cudaFunction_t one : kernels) running.module_kernels.emplace_back(name_of(one));
    return running;
  }

  CHUNKED_DETAIL_COLD std::vector<ptx_source> sources_of(const void* kernel,
                                                         cudaFunction_t function) override {
    return fatbin::find_sources<Lazy>(kernel, describe(function));
  }

  CHUNKED_DETAIL_COLD module_handle load(const std::string& ptx, unsigned optimisation) override {
    module_handle loaded = nullptr;
    std::string log;
    cudaError_t status = compile(ptx, optimisation, loaded, log);
    const char* remedy = "";
    if (status == cudaErrorUnsupportedPtxVersion) {
      // A toolkit states its own version, but few kernels use what that has added.
      status = compile(with_ptx_version<Lazy>(ptx, newest_ptx_version<Lazy>(calls().version)),
                       optimisation, loaded, log);
      remedy = " The PTX is newer than the driver. Update the driver, or use an older toolkit.";
    }
    if (status == cudaSuccess) return loaded;

    const bool is_bad_ptx = status == cudaErrorInvalidPtx || status == cudaErrorInvalidSource ||
                            status == cudaErrorUnsupportedPtxVersion ||
                            status == cudaErrorInvalidKernelImage ||
                            status == cudaErrorNoKernelImageForDevice;
    if (!is_bad_ptx && log.empty()) throw_cuda_failure(status, "compiling the kernel's PTX");
    throw error(is_bad_ptx ? failure::misuse : classify(status),
                std::string("the driver cannot compile the kernel's PTX (") +
                    cudaGetErrorName(status) + ")." + remedy +
                    (log.empty() ? "" : " Its compiler says: ") + log,
                status);
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): calls() has succeeded in load()
  CHUNKED_DETAIL_COLD void unload(const cuda_context& context,
                                  module_handle loaded) noexcept override {
    if (!is_alive(context) || driver().push_context(context.handle) != cudaSuccess) return;
    // Otherwise it could end a graph's capture on any thread.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    calls().exchange_capture_mode(&mode);
    calls().unload_module(loaded);
    calls().exchange_capture_mode(&mode);
    driver_types::context popped = nullptr;
    driver().pop_context(&popped);
  }

  CHUNKED_DETAIL_COLD cudaFunction_t find_function(module_handle loaded,
                                                   const std::string& name) override {
    cudaFunction_t function = nullptr;
    const cudaError_t status = calls().get_function(&function, loaded, name.c_str());
    if (status == cudaErrorSymbolNotFound) return nullptr;
    cuda_check(status, "loading the kernel");
    cuda_check(calls().load_function(function), "loading the kernel");
    return function;
  }

  CHUNKED_DETAIL_COLD std::optional<device_variable> find_variable(
      module_handle loaded, const std::string& name) override {
    driver_types::device_address address = 0;
    std::size_t bytes = 0;
    const cudaError_t status = calls().get_variable(&address, &bytes, loaded, name.c_str());
    if (status == cudaErrorSymbolNotFound) return std::nullopt;
    cuda_check(status, "finding the kernel's variables");
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as numbers
    return device_variable{reinterpret_cast<void*>(static_cast<std::uintptr_t>(address)), bytes};
  }

  module_handle module_of(cudaFunction_t function) override {
    module_handle found = nullptr;
    check_function(calls().get_module(&found, function));
    return found;
  }

  const char* name_of(cudaFunction_t function) override {
    const char* name = nullptr;
    check_function(calls().get_function_name(&name, function));
    return name;
  }

  CHUNKED_DETAIL_COLD cudaFuncAttributes attributes(cudaFunction_t function) override {
    cudaFuncAttributes found{};
    found.maxThreadsPerBlock = get(function, attribute::max_threads);
    found.sharedSizeBytes = static_cast<std::size_t>(get(function, attribute::shared_bytes));
    found.constSizeBytes = static_cast<std::size_t>(get(function, attribute::constant_bytes));
    found.localSizeBytes = static_cast<std::size_t>(get(function, attribute::local_bytes));
    found.numRegs = get(function, attribute::registers);
    found.ptxVersion = get(function, attribute::ptx_version);
    found.binaryVersion = get(function, attribute::binary_version);
    found.cacheModeCA = get(function, attribute::cache_mode_ca);
    found.maxDynamicSharedSizeBytes = get(function, attribute::max_dynamic_shared_bytes);
    found.preferredShmemCarveout = get(function, attribute::carveout);
    found.clusterDimMustBeSet = get(function, attribute::cluster_size_must_be_set);
    found.requiredClusterWidth = get(function, attribute::cluster_width);
    found.requiredClusterHeight = get(function, attribute::cluster_height);
    found.requiredClusterDepth = get(function, attribute::cluster_depth);
    return found;
  }

  shared_settings shared_settings_of(cudaFunction_t function) override {
    return {get(function, attribute::max_dynamic_shared_bytes), get(function, attribute::carveout)};
  }

  void set_shared_settings(cudaFunction_t function, shared_settings settings) override {
    const auto set = calls().set_attribute;
    const char* const doing = "setting the kernel's shared memory";
    cuda_check(set(function, attribute::max_dynamic_shared_bytes, settings.max_dynamic_bytes),
               doing);
    cuda_check(set(function, attribute::carveout, settings.carveout), doing);
  }

  int blocks_per_multiprocessor(cudaFunction_t function, int threads,
                                std::size_t shared_bytes) override {
    int blocks = 0;
    const cudaError_t status = calls().get_occupancy(&blocks, function, threads, shared_bytes);
    if (status == cudaErrorInvalidValue) return 0;
    cuda_check(status, "computing the kernel's occupancy");
    return blocks;
  }

  void launch(cudaFunction_t function, const launch_config& config, void** arguments,
              const char* doing) override {
    const dim3 grid = config.grid;
    const dim3 block = config.block;
    // A size that is too large must not wrap around to one that the driver accepts.
    const auto shared =
        static_cast<unsigned>((std::min)(config.shared_bytes, std::size_t{INT_MAX}));
    cuda_check(config.cooperative
                   ? calls().launch_cooperative(function, grid.x, grid.y, grid.z, block.x, block.y,
                                                block.z, shared, config.stream, arguments)
                   : calls().launch(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                    shared, config.stream, arguments, nullptr),
               doing);
  }

  CHUNKED_DETAIL_COLD bool deepen_stack(context_id context, std::size_t more_bytes) override {
    const std::scoped_lock lock(stack_mutex_);
    std::size_t limit = 0;
    cuda_check(cudaDeviceGetLimit(&limit, cudaLimitStackSize), "examining the stack's limit");
    auto& [by_program, raised] = stack_limits_[context];
    if (limit != raised) by_program = raised = limit;
    const std::size_t wanted = by_program + by_program / 2 + more_bytes;
    if (wanted <= limit) return true;
    if (cudaDeviceSetLimit(cudaLimitStackSize, wanted) != cudaSuccess) {
      static_cast<void>(cudaGetLastError());
      return false;
    }
    cuda_check(cudaDeviceGetLimit(&raised, cudaLimitStackSize), "examining the stack's limit");
    return true;
  }

 private:
  using attribute = driver_types::function_attribute;

  static constexpr const char* examining = "examining the kernel";

  static const module_calls& calls() {
    static const module_calls found = find_module_calls<Lazy>();
    return found;
  }

  /// For a call about a function that the user may have given.
  static void check_function(cudaError_t status) {
    if (status == cudaErrorInvalidResourceHandle || status == cudaErrorInvalidValue) {
      throw error(failure::misuse,
                  "the kernel's handle is not a CUfunction of a loaded module. For a CUkernel or a "
                  "cudaKernel_t, pass what cuKernelGetFunction gives.",
                  status);
    }
    cuda_check(status, examining);
  }

  static int get(cudaFunction_t function, attribute which) {
    int value = 0;
    check_function(calls().get_attribute(&value, which, function));
    return value;
  }

  CHUNKED_DETAIL_COLD static cudaError_t compile(const std::string& ptx, unsigned optimisation,
                                                 module_handle& loaded, std::string& log) {
    using option = driver_types::jit_option;
    log.assign(4096, '\0');
    std::array<option, 3> options{option::error_log, option::error_log_size, option::optimisation};
    // NOLINTBEGIN(performance-no-int-to-ptr): the driver takes numbers in place of pointers
    std::array<void*, 3> values{log.data(), reinterpret_cast<void*>(log.size() - 1),
                                reinterpret_cast<void*>(std::uintptr_t{optimisation})};
    // NOLINTEND(performance-no-int-to-ptr)
    const cudaError_t status =
        calls().load_module(&loaded, ptx.c_str(), 3, options.data(), values.data());
    log.resize(log.find('\0'));
    while (!log.empty() && log.back() == '\n') log.pop_back();
    return status;
  }

  std::mutex stack_mutex_;
  /// What the program has set, and what it was raised to.
  std::map<context_id, std::pair<std::size_t, std::size_t>> stack_limits_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
