#pragma once

#include <interpreter/interpreted_gpu.hpp>
#include <interpreter/interpreter_error.hpp>
#include <support/virtual_clock.hpp>

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/module_api.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace test {

struct interpreted_launch {
  std::string kernel;
  chunked::detail::launch_config config;
  chunked::duration start{};  ///< On the virtual clock.
  chunked::duration length{};
  std::uint64_t instructions{};  ///< Of all threads together.
};

/// Stands in for CUDA with an interpreter of PTX, which shares no code with the library.
///
/// All streams are one, and work runs as it is queued. Device memory is the host's, so a test can
/// read and write it directly. It starts as garbage, as do registers, local and shared memory.
///
/// Malformed PTX throws interpreter_error when it is loaded. So does a launch that traps, reaches
/// an unknown instruction, makes a stray or misaligned access, deadlocks, or passes the limit on
/// instructions. A call that CUDA would refuse throws cuda_failure.
// NOLINTNEXTLINE(misc-multiple-inheritance): the clock only makes it known to its thread
class interpreted_cuda final : public chunked::detail::cuda_api,
                               public chunked::detail::module_api,
                               public virtual_clock {
 public:
  using module_handle = chunked::detail::module_handle;

  explicit interpreted_cuda(const interpreted_gpu& gpu = {});
  interpreted_cuda(const interpreted_cuda&) = delete;
  interpreted_cuda& operator=(const interpreted_cuda&) = delete;
  ~interpreted_cuda() override;

  // What a test may do and see.

  /// If set, it gets each text that is loaded, and returns the one to load in its place.
  std::function<std::string(std::string)> on_load;
  /// If set, synchronize_in() calls it, on the thread that waits.
  std::function<void()> on_synchronize_in;
  /// The level of optimisation of each load.
  std::vector<unsigned> load_levels;
  /// The bytes that each call of deepen_stack() has asked for, and what it answers.
  std::vector<std::size_t> stack_requests;
  bool can_deepen_stack = true;
  chunked::watchdog watchdog;

  /// Makes a kernel of a loaded module known by an address on the host, as the runtime does.
  void register_kernel(const void* host_address, module_handle loaded, const std::string& name,
                       std::vector<chunked::detail::ptx_source> sources);
  /// Calls `ring` once, when the virtual clock reaches `time`, in a launch or on the host. It
  /// replaces any earlier alarm, and `ring` may set the next.
  void set_alarm(chunked::duration time, std::function<void()> ring);
  /// The settings, of which all but the seed may be changed between launches.
  interpreted_gpu& gpu();
  /// The launches that have ended without a fault.
  std::vector<interpreted_launch>& launches();
  /// All that kernels have printed.
  std::string& printed();
  [[nodiscard]] std::size_t allocated_bytes() const;
  [[nodiscard]] std::size_t loaded_modules() const;
  [[nodiscard]] std::vector<std::size_t> parameter_sizes(cudaFunction_t function) const;
  /// Lets kernels reach memory that may not be the device's, until end_loans().
  void lend(const void* memory, std::size_t bytes);
  void end_loans();
  void free_idle_memory();
  void set_device(int ordinal) { device_ = ordinal; }
  [[nodiscard]] chunked::duration host_time() const override;
  void spend_on_host(chunked::duration time) override;

  // module_api.

  void ensure_context() override {}
  cudaFunction_t function_of(const void* kernel) override;
  std::vector<chunked::detail::ptx_source> sources_of(const void* kernel,
                                                      cudaFunction_t function) override;
  module_handle load(const std::string& ptx, unsigned optimisation) override;
  void unload(const chunked::detail::cuda_context& context, module_handle loaded) noexcept override;
  cudaFunction_t find_function(module_handle loaded, const std::string& name) override;
  std::optional<chunked::detail::device_variable> find_variable(module_handle loaded,
                                                                const std::string& name) override;
  module_handle module_of(cudaFunction_t function) override;
  const char* name_of(cudaFunction_t function) override;
  cudaFuncAttributes attributes(cudaFunction_t function) override;
  shared_settings shared_settings_of(cudaFunction_t function) override;
  void set_shared_settings(cudaFunction_t function, shared_settings settings) override;
  int blocks_per_multiprocessor(cudaFunction_t function, int threads,
                                std::size_t shared_bytes) override;
  void launch(cudaFunction_t function, const chunked::detail::launch_config& config,
              void** arguments, const char* doing) override;
  bool deepen_stack(chunked::detail::context_id context, std::size_t more_bytes) override;

  // cuda_api. Its kernels are the addresses that were registered.

  void check(cudaError_t status, const char* doing) override;
  cudaError_t peek_at_last_error() noexcept override { return cudaSuccess; }
  chunked::duration now() noexcept override { return host_time(); }
  void sleep(std::condition_variable& wake, std::unique_lock<std::mutex>& lock,
             chunked::duration time) override;

  int current_device() override { return device_; }
  void return_to_device(int ordinal) noexcept override { device_ = ordinal; }
  int attribute(cudaDeviceAttr which) override;
  chunked::watchdog current_watchdog() override { return watchdog; }
  bool may_spin() override { return true; }
  chunked::detail::cuda_context current_context() override { return {this, context_}; }
  int driver_version() override { return CUDART_VERSION; }
  void synchronize_device(const char* /*doing*/) override {}

  cudaFuncAttributes attributes(const void* kernel, const char* doing) override;
  int blocks_per_multiprocessor(const void* kernel, int threads, std::size_t shared_bytes) override;
  chunked::detail::symbol name_of(const void* kernel) override;
  chunked::detail::kernel_traits traits_of(const chunked::detail::kernel_handle& kernel,
                                           const chunked::detail::launch_config& config,
                                           void** arguments,
                                           chunked::detail::context_id context) override;
  void launch(const void* kernel, const chunked::detail::launch_config& config, void** arguments,
              const char* doing) override;

  void* allocate(std::size_t bytes) override;
  void* try_allocate(std::size_t bytes, const char* doing) override;
  void free_allocated(void* memory) noexcept override;
  void* allocate_mapped(std::size_t bytes) override;
  void* device_address(void* mapped) override { return mapped; }
  void free_mapped(void* memory) noexcept override;
  chunked::detail::memory_size device_memory_size() override;
  cudaMemoryType memory_type(const void* address, const char* doing) override;
  std::optional<std::size_t> bytes_after(const void* address) override;
  void* variable_on_device(const void* /*address*/) override { return nullptr; }
  void queue_zeroing(void* memory, std::size_t bytes, cudaStream_t stream) override;
  void copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream,
            const char* doing) override;

  cudaStream_t create_urgent_stream() override { return nullptr; }
  void destroy(cudaStream_t /*stream*/) noexcept override {}
  void queue_wait(cudaStream_t /*stream*/, cudaEvent_t /*event*/, const char* /*doing*/) override {}
  void await_stream(cudaStream_t /*stream*/) noexcept override {}
  void check_not_capturing(cudaStream_t /*stream*/) override {}
  cudaError_t exchange_capture_mode(cudaStreamCaptureMode& mode) noexcept override;

  cudaEvent_t create_event(chunked::detail::event_use use) override;
  void destroy(cudaEvent_t event) noexcept override;
  void record(cudaEvent_t event, cudaStream_t stream, const char* doing) override;
  cudaError_t query(cudaEvent_t /*event*/) noexcept override { return cudaSuccess; }
  cudaError_t synchronize(cudaEvent_t /*event*/) noexcept override { return cudaSuccess; }
  chunked::duration time_between(cudaEvent_t earlier, cudaEvent_t later) override;

  void synchronize_in(const chunked::detail::cuda_context& /*context*/,
                      cudaEvent_t /*event*/) noexcept override {
    if (on_synchronize_in) on_synchronize_in();
  }
  void queue_copy_in(const chunked::detail::cuda_context& context, void* on_device,
                     const void* mapped, std::size_t bytes, cudaStream_t stream) noexcept override;

 private:
  struct state;

  std::unique_ptr<state> state_;
  chunked::detail::context_id context_;
  int device_{};
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeGlobal;
};

}  // namespace test
