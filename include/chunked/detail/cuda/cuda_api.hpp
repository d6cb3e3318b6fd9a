#pragma once

#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/entry/shapes.hpp>
#include <chunked/devices.hpp>
#include <chunked/duration.hpp>

#include <cuda_runtime_api.h>

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>

namespace chunked::detail {

/// Names a CUDA context. A process never uses one twice, not even after cudaDeviceReset().
using context_id = unsigned long long;

struct cuda_context {
  void* handle{};
  context_id id{};
};

/// What a kernel's attributes do not tell.
struct kernel_traits {
  /// The most that a loop in the kernel's module saves for a thread, or 0 if it has no loop.
  std::optional<unsigned> loop_cells;
  bool launches_from_device{};
};

struct memory_size {
  std::size_t free{};
  std::size_t total{};
};

/// Both kinds can be timed. One that a thread can sleep on costs the host an interrupt.
enum class event_use { timing, sleeping };

/// All that a job asks of CUDA, on the calling thread's current device. runtime_api is the real
/// one, and the tests have another on their block simulator.
///
/// A call that fails throws cuda_failure, unless it returns a status or is noexcept. `doing`
/// completes that error's sentence "... failed", as in "launching the kernel".
class cuda_api {
 public:
  cuda_api() = default;
  cuda_api(const cuda_api&) = delete;
  cuda_api& operator=(const cuda_api&) = delete;
  virtual ~cuda_api() = default;

  /// Throws for a status other than cudaSuccess, and then clears the thread's last error.
  virtual void check(cudaError_t status, const char* doing) = 0;
  virtual cudaError_t peek_at_last_error() noexcept = 0;

  // The clock by which jobs are timed. See executor::now() and executor::sleep().
  virtual duration now() noexcept = 0;
  virtual void sleep(std::condition_variable& wake, std::unique_lock<std::mutex>& lock,
                     duration time) = 0;

  // Devices.
  virtual int current_device() = 0;
  /// Makes a device current, unless it is.
  virtual void return_to_device(int ordinal) noexcept = 0;
  virtual int attribute(cudaDeviceAttr which) = 0;
  virtual watchdog current_watchdog() = 0;
  /// False if the program has asked that its threads yield or sleep while they wait.
  virtual bool may_spin() = 0;
  /// An earlier call must have made a context current.
  virtual cuda_context current_context() = 0;
  virtual int driver_version() = 0;
  virtual void synchronize_device(const char* doing) = 0;

  // Kernels.
  virtual cudaFuncAttributes attributes(const void* kernel, const char* doing) = 0;
  virtual int blocks_per_multiprocessor(const void* kernel, int threads,
                                        std::size_t shared_bytes) = 0;
  /// The name lasts as long as the kernel's context, also once a fault has made that unusable.
  virtual symbol name_of(const void* kernel) = 0;
  virtual kernel_traits traits_of(const kernel_handle& kernel, const launch_config& config,
                                  void** arguments, context_id context) = 0;
  virtual void launch(const void* kernel, const launch_config& config, void** arguments,
                      const char* doing) = 0;

  // Memory.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Null if memory is short.
  virtual void* try_allocate(std::size_t bytes, const char* doing) = 0;
  virtual void free_allocated(void* memory) noexcept = 0;
  /// Pinned host memory that the device can reach.
  virtual void* allocate_mapped(std::size_t bytes) = 0;
  virtual void* device_address(void* mapped) = 0;
  virtual void free_mapped(void* memory) noexcept = 0;
  virtual memory_size device_memory_size() = 0;
  virtual cudaMemoryType memory_type(const void* address, const char* doing) = 0;
  /// The bytes from an address on the device to the end of its allocation, if CUDA knows them.
  virtual std::optional<std::size_t> bytes_after(const void* address) = 0;
  /// Where the __device__ or __constant__ variable lies that has this address on the host, or null.
  virtual void* variable_on_device(const void* address) = 0;
  virtual void queue_zeroing(void* memory, std::size_t bytes, cudaStream_t stream) = 0;
  /// Has copied when it returns.
  virtual void copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream,
                    const char* doing) = 0;

  // Streams.
  /// One of the highest priority, which does not wait for the legacy default stream.
  virtual cudaStream_t create_urgent_stream() = 0;
  virtual void destroy(cudaStream_t stream) noexcept = 0;
  virtual void queue_wait(cudaStream_t stream, cudaEvent_t event, const char* doing) = 0;
  virtual void await_stream(cudaStream_t stream) noexcept = 0;
  /// Throws `misuse` for a stream that is recording a graph, and leaves the recording intact.
  virtual void check_not_capturing(cudaStream_t stream) = 0;
  virtual cudaError_t exchange_capture_mode(cudaStreamCaptureMode& mode) noexcept = 0;

  // Events.
  virtual cudaEvent_t create_event(event_use use) = 0;
  virtual void destroy(cudaEvent_t event) noexcept = 0;
  virtual void record(cudaEvent_t event, cudaStream_t stream, const char* doing) = 0;
  virtual cudaError_t query(cudaEvent_t event) noexcept = 0;
  virtual cudaError_t synchronize(cudaEvent_t event) noexcept = 0;
  virtual duration time_between(cudaEvent_t earlier, cudaEvent_t later) = 0;

  // Any thread may call these, and keeps its current context and its last error. They drop their
  // errors, since one that matters also fails the job's own next call.
  virtual void synchronize_in(const cuda_context& context, cudaEvent_t event) noexcept = 0;
  virtual void queue_copy_in(const cuda_context& context, void* on_device, const void* mapped,
                             std::size_t bytes, cudaStream_t stream) noexcept = 0;
};

}  // namespace chunked::detail
