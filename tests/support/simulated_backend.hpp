#pragma once

#include <support/block_simulator.hpp>
#include <support/simulated_cluster.hpp>
#include <support/simulated_cuda.hpp>

#include <chunked/chunked.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace test {

template <class T>
class buffer {
 public:
  explicit buffer(std::size_t size) : values_(size) {}
  T* data() { return values_.data(); }
  [[nodiscard]] std::vector<T> to_vector() const { return values_; }

 private:
  std::vector<T> values_;
};

/// The block simulator, behind the interface that the protocol's test cases use.
class backend {
 public:
  static constexpr bool is_simulated = true;

  explicit backend(const simulated_gpu& gpu) : gpu_(gpu) {}

  /// Repeats the test case for several devices. The second and third are old and small: a clock
  /// that ticks each microsecond, shared memory from 0, and in the third two multiprocessors.
  backend()
      : backend(GENERATE(simulated_gpu{1, start_order::ascending},
                         simulated_gpu{2, start_order::descending, 5, 1000, 7, 0},
                         simulated_gpu{3, start_order::shuffled, 2, 1000, 6, 0},
                         simulated_gpu{4, start_order::shuffled, 9})) {
    UNSCOPED_INFO("simulated GPU " << gpu_.seed);
  }

  /// No more blocks than this run at once, unless some of their warps have exited.
  [[nodiscard]] unsigned wave() const { return gpu_.resident; }

  /// This many run at once, whatever their size.
  [[nodiscard]] unsigned multiprocessors() const { return gpu_.resident; }

  /// The device on which a job goes on after its nth restart: a much smaller or a larger one.
  [[nodiscard]] backend after_restart(unsigned restart) const {
    simulated_gpu other = gpu_;
    other.seed += 2 * restart;
    other.resident = restart % 2 != 0 ? 1 : gpu_.resident + 3;
    other.shared_start = restart % 2 != 0 ? 0 : 1024;
    return backend(other);
  }

  /// The same device, on which launch() queues its job and waits for it.
  [[nodiscard]] backend queued() const {
    backend other = *this;
    other.queues_ = true;
    return other;
  }

  /// Runs `job` with options whose slices are cut short at random moments.
  template <class Job>
  auto interrupted(const chunked::options& options, const Job& job) const {
    simulated_gpu restless = gpu_;
    restless.interrupt_ns = 600'000;
    return job(backend(restless), options);
  }

  /// Calls `job(index, device, handle)` for each participant of a job. Their devices differ.
  template <class Job>
  void share(std::size_t count, const Job& job) const {
    simulated_cluster(count, {}).run([&](std::size_t index, const chunked::work_share& handle) {
      job(index, index == 0 ? *this : after_restart(static_cast<unsigned>(index)), handle);
    });
  }

  /// For chunked::for_each, which picks its own shape.
  template <class Function>
  [[nodiscard]] chunked::report for_each(std::uint64_t count, const chunked::options& options,
                                         const Function& function) const {
    return simulated_cuda(gpu_).for_each(count, options, function);
  }

  template <class... Params, class... Args>
  chunked::report launch(const launch_size& size, const chunked::options& options,
                         void (*kernel)(Params...), Args... args) const {
    simulated_cuda cuda(gpu_);
    return queues_ ? cuda.enqueue(size, options, kernel, args...).wait()
                   : cuda.chunked_launch(size, options, kernel, args...);
  }

  template <class... Params, class... Args>
  void launch_unsliced(const launch_size& size, void (*kernel)(Params...), Args... args) const {
    block_simulator(gpu_).launch(size, [&] { kernel(args..., {}); });
  }

 private:
  simulated_gpu gpu_;
  bool queues_{};
};

}  // namespace test
