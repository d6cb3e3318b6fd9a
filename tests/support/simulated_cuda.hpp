#pragma once

#include <support/block_simulator.hpp>
#include <support/launch_size.hpp>
#include <support/virtual_clock.hpp>

#include <chunked/chunked.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/device/loops/visit_items.cuh>
#include <chunked/detail/entry/kernel_signature.cuh>
#include <chunked/slice.cuh>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

namespace chunked::detail {
struct kernel_limits;
}  // namespace chunked::detail

namespace test {

class interpreted_graphs;

/// Stands in for CUDA with the block simulator, so that the library's own executors run on it.
///
/// All streams are one, and work runs as it is queued. A multiprocessor has room for the threads of
/// one block, and device memory starts as garbage.
class simulated_cuda final : public chunked::detail::cuda_api, public virtual_clock {
 public:
  explicit simulated_cuda(const simulated_gpu& gpu);
  simulated_cuda(const simulated_cuda&) = delete;
  simulated_cuda& operator=(const simulated_cuda&) = delete;
  ~simulated_cuda() override;

  // The library's entry points, on this device.

  template <class... Params, class... Args>
  chunked::report chunked_launch(const launch_size& size, const chunked::options& options,
                                 void (*function)(Params...), Args... args) {
    return with_call(
        size, [&](const chunked::detail::kernel_call& erased) { return run(erased, options); },
        function, args...);
  }

  /// The job runs as graphs() has it run.
  template <class... Params, class... Args>
  chunked::queued_job enqueue(const launch_size& size, const chunked::options& options,
                              void (*function)(Params...), Args... args) {
    return with_call(
        size, [&](const chunked::detail::kernel_call& erased) { return queue(erased, options); },
        function, args...);
  }

  template <class Function>
  chunked::report for_each(std::uint64_t count, const chunked::options& options,
                           Function function) {
    const kernel code{0, [](void** arguments) {
                        const auto& given = *static_cast<chunked::slice*>(arguments[2]);
                        visit_items(chunked::detail::access::view(given),
                                    *static_cast<chunked::detail::item_bands*>(arguments[0]),
                                    *static_cast<const Function*>(arguments[1]));
                      }};
    chunked::slice given;
    return run({describe(code),
                {count},
                chunked::detail::describe_callee(function, false),
                &function,
                chunked::detail::describe_slice(given)},
               options);
  }

  chunked::report for_each_range(std::uint64_t count, const chunked::options& options,
                                 const std::function<void(std::uint64_t, std::uint64_t)>& enqueue);

  void free_idle_memory();

  // What a test may do and see besides.

  chunked::watchdog watchdog;
  interpreted_graphs& graphs();
  void set_device(int ordinal) { device_ = ordinal; }
  [[nodiscard]] std::size_t allocated_bytes() const;
  [[nodiscard]] chunked::duration host_time() const override;
  void spend_on_host(chunked::duration time) override;

  // What the library calls.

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
  int driver_version() override { return 0; }
  void synchronize_device(const char* /*doing*/) override {}

  cudaFuncAttributes attributes(const void* code, const char* doing) override;
  int blocks_per_multiprocessor(const void* code, int threads, std::size_t shared_bytes) override;
  chunked::detail::symbol name_of(const void* /*code*/) override { return {}; }
  chunked::detail::kernel_traits traits_of(const chunked::detail::kernel_handle& code,
                                           const chunked::detail::launch_config& config,
                                           void** arguments,
                                           chunked::detail::context_id context) override;
  void launch(const void* code, const chunked::detail::launch_config& config, void** arguments,
              const char* doing) override;

  void* allocate(std::size_t bytes) override;
  void* try_allocate(std::size_t bytes, const char* doing) override;
  void free_allocated(void* memory) noexcept override;
  void* allocate_mapped(std::size_t bytes) override { return ::operator new(bytes); }
  void* device_address(void* mapped) override { return mapped; }
  void free_mapped(void* memory) noexcept override { ::operator delete(memory); }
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
  cudaError_t query(cudaEvent_t /*event*/) noexcept override {
    return on_query ? on_query() : cudaSuccess;
  }
  cudaError_t synchronize(cudaEvent_t /*event*/) noexcept override { return cudaSuccess; }
  chunked::duration time_between(cudaEvent_t earlier, cudaEvent_t later) override;

  void synchronize_in(const chunked::detail::cuda_context& /*context*/,
                      cudaEvent_t /*event*/) noexcept override {}
  void queue_copy_in(const chunked::detail::cuda_context& context, void* on_device,
                     const void* mapped, std::size_t bytes, cudaStream_t stream) noexcept override;

  /// If set, it answers whether an event is complete.
  std::function<cudaError_t()> on_query;

 private:
  /// A kernel's address is that of one of these.
  struct kernel {
    std::size_t static_bytes;
    std::function<void(void** arguments)> thread;
    std::vector<std::size_t> parameter_sizes{};
  };

  struct queue_parts;

  template <class Run, class... Params, class... Args>
  auto with_call(const launch_size& size, const Run& use, void (*function)(Params...),
                 Args... args) {
    using slice = chunked::detail::nth_t<sizeof...(Args), Params...>;
    const auto thread = [function](void** arguments) {
      call<slice, Args...>(function, arguments, std::index_sequence_for<Args...>{});
    };
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an argument may well be a pointer
    kernels_.push_back({size.static_bytes, thread, {sizeof(Args)..., sizeof(slice)}});
    return chunked::detail::with_kernel_call<slice>(
        describe(kernels_.back()),
        {size.grid, size.block, size.dynamic_bytes, nullptr, size.cooperative}, use, args...);
  }

  template <class Slice, class... Args, class Function, std::size_t... Index>
  static void call(Function function, void** arguments, std::index_sequence<Index...> /*indices*/) {
    function(*static_cast<Args*>(arguments[Index])...,
             *static_cast<Slice*>(arguments[sizeof...(Args)]));
  }

  [[nodiscard]] chunked::detail::kernel_handle describe(const kernel& code) const {
    return {&code, gpu_.compiler, false, &helpers_};
  }

  chunked::report run(const chunked::detail::kernel_call& erased, const chunked::options& options);
  chunked::report run(const chunked::detail::item_call& erased, const chunked::options& options);
  chunked::queued_job queue(const chunked::detail::kernel_call& erased,
                            const chunked::options& options);
  [[nodiscard]] chunked::detail::kernel_limits limits() const;
  void interrupt_at_random();

  simulated_gpu gpu_;
  block_simulator simulator_;
  std::mt19937 random_;
  chunked::detail::context_id context_;
  int device_{};
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeGlobal;
  int block_warps_{};  ///< Of the kernel whose occupancy was asked for last.
  std::list<kernel> kernels_;
  std::shared_ptr<queue_parts> queue_;
  kernel closing_;
  kernel shared_start_;
  chunked::detail::helper_kernels helpers_;
  /// The running job's slice argument, and the view of its last launch.
  const void* slice_{};
  chunked::detail::slice_view view_;
  std::map<const std::byte*, std::size_t> allocations_;  ///< Their sizes.
};

}  // namespace test
