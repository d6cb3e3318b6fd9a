#pragma once

#include <support/gpu_operations.cuh>
#include <support/launch_size.hpp>
#include <support/meddler.hpp>
#include <support/require_gpu.hpp>
#include <support/thread_participants.hpp>

#include <device_array.hpp>

#include <chunked/chunked.cuh>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>

namespace test {

/// Device memory that starts as zeros.
template <class T>
class buffer : public example::device_array<T> {
 public:
  explicit buffer(std::size_t size) : example::device_array<T>(size) {
    REQUIRE(cudaMemset(this->data(), 0, size * sizeof(T)) == cudaSuccess);
    REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess);
  }
};

/// The GPU, behind the interface that the protocol's test cases use. Skips the test without one.
class backend {
 public:
  static constexpr bool is_simulated = false;

  backend() {
    require_gpu();
    multiprocessors_ = attribute(cudaDevAttrMultiProcessorCount);
  }

  /// No more blocks than this run at once.
  [[nodiscard]] unsigned wave() const {
    return multiprocessors_ * attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
  }

  /// This many run at once, whatever their size.
  [[nodiscard]] unsigned multiprocessors() const { return multiprocessors_; }

  [[nodiscard]] backend after_restart(unsigned /*restart*/) const { return *this; }

  /// The same device, on which launch() queues its job and waits for it.
  [[nodiscard]] backend queued() const {
    backend other = *this;
    other.queues_ = true;
    return other;
  }

  /// Runs `job` with options whose slices are cut short at random moments.
  template <class Job>
  auto interrupted(const chunked::options& options, const Job& job) const {
    const meddler other_thread(options.control, 1, std::chrono::microseconds(600));
    return job(*this, options);
  }

  /// Calls `job(index, device, handle)` for each participant of a job, on a thread of its own.
  template <class Job>
  void share(std::size_t count, const Job& job) const {
    on_threads(
        chunked::work_share::between_threads(count),
        [&](std::size_t index, const chunked::work_share& handle) { job(index, *this, handle); });
  }

  template <class Function>
  [[nodiscard]] chunked::report for_each(std::uint64_t count, const chunked::options& options,
                                         const Function& function) const {
    return chunked::for_each(count, options, function);
  }

  template <class... Params, class... Args>
  chunked::report launch(const launch_size& size, const chunked::options& options,
                         void (*kernel)(Params...), Args... args) const {
    allow_shared(kernel, size);
    chunked::launch_shape shape{size.grid, size.block, size.dynamic_bytes};
    if (size.cooperative) shape = shape.cooperative();
    return queues_ ? chunked::enqueue(shape, options, kernel, args...).wait()
                   : chunked_launch(shape, options, kernel, args...);
  }

  template <class... Params, class... Args>
  void launch_unsliced(const launch_size& size, void (*kernel)(Params...), Args... args) const {
    allow_shared(kernel, size);
    if (size.cooperative) {
      chunked::detail::nth_t<sizeof...(Args), Params...> unsliced{};
      void* arguments[] = {static_cast<void*>(&args)..., &unsliced};
      REQUIRE(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(kernel), size.grid,
                                          size.block, arguments) == cudaSuccess);
    } else {
      kernel<<<size.grid, size.block, size.dynamic_bytes>>>(args..., {});
    }
    REQUIRE(cudaGetLastError() == cudaSuccess);
    REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess);
  }

 private:
  static unsigned attribute(cudaDeviceAttr which) {
    int value = 0;
    if (cudaDeviceGetAttribute(&value, which, 0) != cudaSuccess) FAIL("no such attribute");
    return static_cast<unsigned>(value);
  }

  template <class Kernel>
  static void allow_shared(Kernel* kernel, const launch_size& size) {
    if (size.dynamic_bytes == 0) return;
    REQUIRE(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(size.dynamic_bytes)) == cudaSuccess);
  }

  unsigned multiprocessors_{};
  bool queues_{};
};

}  // namespace test
