#pragma once

// Runs a shape on the GPU, as one launch or as a job. The tests and the benchmark share it.

#include "shape_kernels.hpp"
#include "shape_list.hpp"

#include <device_array.hpp>

#include <chunked/enqueue.hpp>
#include <chunked/launch.hpp>
#include <chunked/options.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace unedited {

using words = std::vector<unsigned>;

inline const shape& shape_named(std::string_view name) {
  for (const shape& listed : shapes) {
    if (listed.name == name) return listed;
  }
  throw std::runtime_error("no shape is called " + std::string(name));
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  example::check(cudaDeviceGetAttribute(&value, attribute, 0), "cannot examine the GPU");
  return value;
}

/// Says how many words differ, and gives the first few. It is empty if none does.
inline std::string differences(const words& found, const words& expected) {
  if (found.size() != expected.size()) return "the lengths differ";
  std::string examples;
  std::size_t count = 0;
  std::size_t zeros = 0;
  std::size_t last = 0;
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (found[index] == expected[index]) continue;
    last = index;
    zeros += found[index] == 0 ? 1 : 0;
    if (++count > 6) continue;
    examples += " [" + std::to_string(index) + "] " + std::to_string(found[index]) + " for " +
                std::to_string(expected[index]) + ";";
  }
  if (count == 0) return {};
  return std::to_string(count) + " of " + std::to_string(found.size()) + " words differ, " +
         std::to_string(zeros) + " of them 0:" + examples + " the last at " + std::to_string(last);
}

/// A kernel of the shapes' signature with its buffers, on device 0.
class shape_run {
 public:
  shape_run(const shape& listed, const shape_size& size)
      : shape_run(find_kernel(std::string(listed.name).c_str()), listed, size) {}

  shape_run(shape_kernel kernel, const shape& listed, const shape_size& size)
      : kernel_(kernel),
        is_cooperative_(listed.is(cooperative)),
        size_(size),
        shared_bytes_(listed.shared_bytes),
        in_(input()),
        out_(listed.output_words(size)) {
    if (kernel == nullptr)
      throw std::runtime_error("no kernel is called " + std::string(listed.name));
    fit_device();
    clear();
  }

  /// Sets the output to zeros, and waits for that.
  void clear() const {
    example::check(cudaMemset(out_.data(), 0, out_.size() * sizeof(unsigned)), "cannot clear");
    example::check(cudaStreamSynchronize(nullptr), "cannot clear");
  }

  void queue_plain(cudaStream_t stream = nullptr) const {
    unsigned* out = out_.data();
    const unsigned* in = in_.data();
    int n = size_.n;
    void* arguments[] = {static_cast<void*>(&out), static_cast<void*>(&in), &n};
    example::check(is_cooperative_ ? cudaLaunchCooperativeKernel(address(), size_.grid, size_.block,
                                                                 arguments, shared_bytes_, stream)
                                   : cudaLaunchKernel(address(), size_.grid, size_.block, arguments,
                                                      shared_bytes_, stream),
                   "cannot launch the plain kernel");
  }

  /// What one launch makes of zeros.
  [[nodiscard]] words plain_result() const {
    clear();
    queue_plain();
    return result();
  }

  /// Runs on the output as it is. Some shapes end only if that is zeros.
  chunked::report job(const chunked::options& options,  // NOLINT(modernize-use-nodiscard)
                      cudaStream_t stream = nullptr) const {
    return chunked_launch(shape_on(stream), options, kernel_, out_.data(), in_.data(), size_.n);
  }

  chunked::queued_job queue(const chunked::options& options,  // NOLINT(modernize-use-nodiscard)
                            cudaStream_t stream = nullptr) const {
    return chunked::enqueue(shape_on(stream), options, kernel_, out_.data(), in_.data(), size_.n);
  }

  void declare(chunked::checkpoint& checkpoint) const {
    checkpoint.keep(out_.data(), out_.size()).input(in_.data(), in_.size());
  }

  [[nodiscard]] const unsigned* output() const { return out_.data(); }
  [[nodiscard]] words result() const { return out_.to_vector(); }

  /// The architecture of the PTX that the running kernel was built from, such as 90.
  [[nodiscard]] int ptx_architecture() const { return attributes().ptxVersion; }

 private:
  static words input() {
    words values(input_words);
    for (std::size_t index = 0; index < input_words; ++index) values[index] = input_word(index);
    return values;
  }

  [[nodiscard]] chunked::launch_shape shape_on(cudaStream_t stream) const {
    const chunked::launch_shape launch{size_.grid, size_.block, shared_bytes_, stream};
    return is_cooperative_ ? launch.cooperative() : launch;
  }

  [[nodiscard]] const void* address() const { return reinterpret_cast<const void*>(kernel_); }

  [[nodiscard]] cudaFuncAttributes attributes() const {
    cudaFuncAttributes found{};
    example::check(cudaFuncGetAttributes(&found, address()), "cannot examine the kernel");
    return found;
  }

  /// The listed sizes are for an H100.
  void fit_device() {
    constexpr std::size_t default_shared_bytes = std::size_t{48} * 1024;
    if (shared_bytes_ > default_shared_bytes) {
      const int most = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
      // Under -G, a kernel that names only dynamic shared memory can have static too.
      shared_bytes_ =
          std::min(shared_bytes_, static_cast<std::size_t>(most) - attributes().sharedSizeBytes);
      example::check(cudaFuncSetAttribute(address(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          static_cast<int>(shared_bytes_)),
                     "cannot raise the kernel's shared memory");
    }
    if (is_cooperative_) {
      int blocks = 0;
      example::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                         &blocks, address(), static_cast<int>(size_.block.x), shared_bytes_),
                     "cannot examine the kernel");
      blocks *= device_attribute(cudaDevAttrMultiProcessorCount);
      size_.grid.x = std::min(size_.grid.x, static_cast<unsigned>(blocks));
    }
  }

  shape_kernel kernel_;
  bool is_cooperative_;
  shape_size size_;
  std::size_t shared_bytes_;
  example::device_array<unsigned> in_;
  example::device_array<unsigned> out_;
};

}  // namespace unedited
