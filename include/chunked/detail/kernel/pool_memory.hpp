#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_handles.hpp>
#include <chunked/detail/kernel/pool_layout.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace chunked::detail {

/// The device memory that suspended blocks are saved in.
///
/// Freeing would wait for the whole device, so memory that is outgrown stays until this goes. Each
/// allocation is twice the last where that fits, so all earlier ones are together smaller than it.
class pool_memory {
 public:
  /// Memory that is short does not fail the job here, since its kernel may keep little or nothing.
  state_pool lay_out(cuda_api& cuda, const pool_demand& demand) {
    const state_pool whole = lay_out_pool(demand);
    if (whole.capacity == 0) return whole;
    const auto wanted = static_cast<std::size_t>(whole.size_bytes());
    if (wanted > bytes_) grow(cuda, wanted, 2 * demand.restored_bytes);
    state_pool pool = lay_out_pool(demand, bytes_);
    if (bytes_ != 0) place_pool(pool, static_cast<std::byte*>(allocations_.back().get()));
    return pool;
  }

  /// For a job that needs all of `wanted`. Null if that is over half of the free memory.
  std::byte* reserve(cuda_api& cuda, std::size_t wanted) {
    if (wanted > bytes_ && wanted <= cuda.device_memory_size().free / 2) grow(cuda, wanted, wanted);
    return wanted <= bytes_ ? static_cast<std::byte*>(allocations_.back().get()) : nullptr;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t smallest = std::size_t{1} << 21;

  /// `needed` is what a checkpoint brings, which no share of the device's memory may shut out.
  void grow(cuda_api& cuda, std::size_t wanted, std::size_t needed) {
    const auto [free, total] = cuda.device_memory_size();
    const std::size_t bytes =
        (std::min)({(std::max)({wanted, 2 * bytes_, smallest}), total / 16 + needed, free / 2});
    if (bytes < wanted && bytes <= (needed != 0 ? 1 : 2) * bytes_) return;
    device_memory memory(cuda.try_allocate(bytes, "allocating memory for suspended loops"),
                         {&cuda});
    if (!memory) return;
    allocations_.push_back(std::move(memory));
    bytes_ = bytes;
  }

  std::vector<device_memory> allocations_;
  std::size_t bytes_{};  ///< Of the last.
};

}  // namespace chunked::detail
