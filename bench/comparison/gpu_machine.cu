#include "gpu_workloads.hpp"
#include "machines.hpp"

#include <device_array.hpp>

#include <algorithm>
#include <chrono>
#include <future>

namespace bench {
namespace {

using example::check;

__global__ void bystander_kernel() {}

class gpu_machine final : public machine {
 public:
  explicit gpu_machine(const cudaDeviceProp& device) : name_(device.name) {}

  [[nodiscard]] bool is_simulated() const override { return false; }
  [[nodiscard]] std::string description() const override { return name_; }

  [[nodiscard]] std::vector<workload_entry> workloads() override {
    std::vector<workload_entry> entries;
    add_block_workloads(entries);
    add_loop_workloads(entries);
#ifdef CHUNKED_HAS_CUBLAS
    add_matrix_product(entries);
#endif
    add_protein_search(entries);
    add_shapes(entries);
    return entries;
  }

  [[nodiscard]] duration now() const override {
    return std::chrono::steady_clock::now().time_since_epoch();
  }

  /// It spins, which is the quickest way to wait.
  void wait() override {
    check(cudaGetLastError(), "a launch");
    check(cudaStreamSynchronize(nullptr), "a launch");
  }

  observation observe(const std::function<void()>& job) override {
    observation seen;
    seen.times = time_launches([&] {
      std::promise<void> ended;
      auto waits = std::async(std::launch::async, [&] { return longest_wait(ended.get_future()); });
      try {
        job();
      } catch (...) {
        ended.set_value();
        throw;
      }
      ended.set_value();
      seen.longest_wait = waits.get();
    });
    return seen;
  }

  void reset() override {
    urgent_.reset();
    check(cudaDeviceReset(), "resetting the device");
    int lowest = 0;
    int highest = 0;
    check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "creating a stream");
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest),
          "creating a stream");
    urgent_.reset(stream);
    time_bystander();
  }

  [[nodiscard]] std::size_t used_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "examining the device's memory");
    return total - free;
  }

 private:
  /// How long other work on the GPU has to wait. time_launches() knows this kernel by its name.
  duration time_bystander() {
    const duration start = now();
    bystander_kernel<<<1, 256, 0, urgent_.get()>>>();
    check(cudaStreamSynchronize(urgent_.get()), "the small kernel");
    return now() - start;
  }

  [[nodiscard]] std::optional<duration> longest_wait(const std::future<void>& ended) {
    std::optional<duration> longest;
    while (ended.wait_for(std::chrono::milliseconds(7)) == std::future_status::timeout) {
      longest = std::max(longest.value_or(duration{}), time_bystander());
    }
    return longest;
  }

  std::string name_;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> urgent_{nullptr, cudaStreamDestroy};
};

}  // namespace

std::unique_ptr<machine> find_gpu() {
  cudaDeviceProp device{};
  if (cudaGetDeviceProperties(&device, 0) != cudaSuccess) return nullptr;
  return std::make_unique<gpu_machine>(device);
}

}  // namespace bench
