#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_check.hpp>
#include <chunked/detail/cuda/device_queries.hpp>
#include <chunked/detail/cuda/driver_calls.hpp>
#include <chunked/detail/cuda/driver_types.hpp>
#include <chunked/detail/cuda/kernel_traits.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaError_t code = cudaStreamIsCapturing(stream, &status);
  if (code == cudaErrorStreamCaptureImplicit) {
    static_cast<void>(cudaGetLastError());
    throw error(failure::misuse,
                "the default stream cannot be used while a stream that synchronises with it is "
                "capturing a graph. Run the job on another stream, or outside the capture.",
                code);
  }
  cuda_check(code, "examining the stream");
  return status != cudaStreamCaptureStatusNone;
}

/// Runs `calls()` with a context made current through the driver. Through the runtime alone, a
/// thread that has no context would create one on device 0.
template <class Calls>
// NOLINTNEXTLINE(bugprone-exception-escape): driver() has succeeded in current_context()
void call_in(const cuda_context& context, const Calls& calls) noexcept {
  if (driver().push_context(context.handle) != cudaSuccess) return;
  const bool had_error = cudaPeekAtLastError() != cudaSuccess;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode));
  calls();
  static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode));
  if (!had_error) static_cast<void>(cudaGetLastError());
  driver_types::context popped = nullptr;
  driver().pop_context(&popped);
}

/// The CUDA runtime that this program or shared library links.
class runtime_api final : public cuda_api {
 public:
  /// Never destroyed, so that a job may run from the destructor of a static object.
  static runtime_api& of_module() {
    static auto* const instance = new runtime_api;
    return *instance;
  }

  void check(cudaError_t status, const char* doing) override { cuda_check(status, doing); }
  cudaError_t peek_at_last_error() noexcept override { return cudaPeekAtLastError(); }

  duration now() noexcept override { return std::chrono::steady_clock::now().time_since_epoch(); }

  void sleep(std::condition_variable& wake, std::unique_lock<std::mutex>& lock,
             duration time) override {
    wake.wait_for(lock, time);
  }

  int current_device() override { return detail::current_device(); }

  void return_to_device(int ordinal) noexcept override {
    int current = ordinal;
    static_cast<void>(cudaGetDevice(&current));
    if (current != ordinal) static_cast<void>(cudaSetDevice(ordinal));
  }

  int attribute(cudaDeviceAttr which) override { return device_attribute(which); }
  watchdog current_watchdog() override { return recent_watchdog(); }

  bool may_spin() override {
    unsigned flags = 0;
    cuda_check(cudaGetDeviceFlags(&flags), "examining the device");
    return (flags & (cudaDeviceScheduleBlockingSync | cudaDeviceScheduleYield)) == 0;
  }

  cuda_context current_context() override {
    driver_types::context handle = nullptr;
    context_id id = 0;
    driver_check(driver().get_context(&handle));
    driver_check(driver().get_context_id(handle, &id));
    return {handle, id};
  }

  int driver_version() override {
    int version = 0;
    cuda_check(cudaDriverGetVersion(&version), "examining the driver");
    return version;
  }

  void synchronize_device(const char* doing) override {
    cuda_check(cudaDeviceSynchronize(), doing);
  }

  cudaFuncAttributes attributes(const void* kernel, const char* doing) override {
    cudaFuncAttributes found{};
    cuda_check(cudaFuncGetAttributes(&found, kernel), doing);
    return found;
  }

  int blocks_per_multiprocessor(const void* kernel, int threads,
                                std::size_t shared_bytes) override {
    int blocks = 0;
    cuda_check(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes),
        "computing the kernel's occupancy");
    return blocks;
  }

  symbol name_of(const void* kernel) override { return kernel_symbol(kernel); }

  kernel_traits traits_of(const kernel_handle& kernel, const launch_config& config,
                          void** arguments, context_id context) override {
    return find_kernel_traits(kernel.address, kernel.is_relocatable, config, arguments, context);
  }

  void launch(const void* kernel, const launch_config& config, void** arguments,
              const char* doing) override {
    cuda_check(config.cooperative
                   ? cudaLaunchCooperativeKernel(kernel, config.grid, config.block, arguments,
                                                 config.shared_bytes, config.stream)
                   : cudaLaunchKernel(kernel, config.grid, config.block, arguments,
                                      config.shared_bytes, config.stream),
               doing);
  }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    cuda_check(cudaMalloc(&memory, bytes), "allocating the job's state");
    return memory;
  }

  void* try_allocate(std::size_t bytes, const char* doing) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      static_cast<void>(cudaGetLastError());
      return nullptr;
    }
    cuda_check(status, doing);
    return memory;
  }

  void free_allocated(void* memory) noexcept override { static_cast<void>(cudaFree(memory)); }

  void* allocate_mapped(std::size_t bytes) override {
    void* memory = nullptr;
    cuda_check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "allocating pinned memory");
    return memory;
  }

  void* device_address(void* mapped) override {
    void* on_device = nullptr;
    cuda_check(cudaHostGetDevicePointer(&on_device, mapped, 0), "mapping pinned memory");
    return on_device;
  }

  void free_mapped(void* memory) noexcept override { static_cast<void>(cudaFreeHost(memory)); }

  memory_size device_memory_size() override {
    memory_size size;
    cuda_check(cudaMemGetInfo(&size.free, &size.total), "examining the device's memory");
    return size;
  }

  cudaMemoryType memory_type(const void* address, const char* doing) override {
    cudaPointerAttributes found{};
    cuda_check(cudaPointerGetAttributes(&found, address), doing);
    return found.type;
  }

  std::optional<std::size_t> bytes_after(const void* address) override {
    const auto at =
        static_cast<driver_types::device_address>(reinterpret_cast<std::uintptr_t>(address));
    const auto get = driver().get_pointer_attribute;
    driver_types::device_address start = 0;
    std::size_t size = 0;
    if (get(&start, driver_types::pointer_attribute::range_start, at) != cudaSuccess ||
        get(&size, driver_types::pointer_attribute::range_size, at) != cudaSuccess) {
      return std::nullopt;
    }
    return start + size - at;
  }

  void* variable_on_device(const void* address) override {
    void* on_device = nullptr;
    if (cudaGetSymbolAddress(&on_device, address) == cudaSuccess) return on_device;
    // Left there, it would pass for an error of the user's next launch.
    static_cast<void>(cudaGetLastError());
    return nullptr;
  }

  void queue_zeroing(void* memory, std::size_t bytes, cudaStream_t stream) override {
    cuda_check(cudaMemsetAsync(memory, 0, bytes, stream), "clearing the job's state");
  }

  void copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream,
            const char* doing) override {
    cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), doing);
    cuda_check(cudaStreamSynchronize(stream), doing);
  }

  cudaStream_t create_urgent_stream() override {
    int lowest = 0;
    int highest = 0;
    cuda_check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "creating a stream");
    cudaStream_t stream = nullptr;
    cuda_check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest),
               "creating a stream");
    return stream;
  }

  void destroy(cudaStream_t stream) noexcept override {
    static_cast<void>(cudaStreamDestroy(stream));
  }

  void queue_wait(cudaStream_t stream, cudaEvent_t event, const char* doing) override {
    cuda_check(cudaStreamWaitEvent(stream, event), doing);
  }

  void await_stream(cudaStream_t stream) noexcept override {
    static_cast<void>(cudaStreamSynchronize(stream));
  }

  void check_not_capturing(cudaStream_t stream) override {
    if (!is_capturing(stream)) return;
    throw error(failure::misuse,
                "the stream is capturing a graph, but this call has to run and time its slices. "
                "Record a kernel's job with chunked::enqueue, or run it outside the capture.");
  }

  cudaError_t exchange_capture_mode(cudaStreamCaptureMode& mode) noexcept override {
    return cudaThreadExchangeStreamCaptureMode(&mode);
  }

  cudaEvent_t create_event(event_use use) override {
    const unsigned flags = use == event_use::sleeping ? cudaEventBlockingSync : cudaEventDefault;
    cudaEvent_t event = nullptr;
    cuda_check(cudaEventCreateWithFlags(&event, flags), "creating an event");
    return event;
  }

  void destroy(cudaEvent_t event) noexcept override { static_cast<void>(cudaEventDestroy(event)); }

  void record(cudaEvent_t event, cudaStream_t stream, const char* doing) override {
    cuda_check(cudaEventRecord(event, stream), doing);
  }

  cudaError_t query(cudaEvent_t event) noexcept override { return cudaEventQuery(event); }

  cudaError_t synchronize(cudaEvent_t event) noexcept override {
    return cudaEventSynchronize(event);
  }

  duration time_between(cudaEvent_t earlier, cudaEvent_t later) override {
    float milliseconds = 0;
    cuda_check(cudaEventElapsedTime(&milliseconds, earlier, later), "timing a slice");
    return duration{static_cast<double>(milliseconds) / 1e3};
  }

  void synchronize_in(const cuda_context& context, cudaEvent_t event) noexcept override {
    call_in(context, [&] { static_cast<void>(cudaEventSynchronize(event)); });
  }

  void queue_copy_in(const cuda_context& context, void* on_device, const void* mapped,
                     std::size_t bytes, cudaStream_t stream) noexcept override {
    call_in(context, [&] {
      static_cast<void>(cudaMemcpyAsync(on_device, mapped, bytes, cudaMemcpyHostToDevice, stream));
      // Windows holds work back to submit it in batches, and a query makes it submit.
      static_cast<void>(cudaStreamQuery(stream));
    });
  }
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
