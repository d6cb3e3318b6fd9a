#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_handles.hpp>
#include <chunked/detail/cuda/job_stream.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>
#include <string>

namespace chunked::detail {

/// Reaches device and host memory in the order of the job's stream.
///
/// The host's side of a copy is not pinned. That would be four times as fast, but unpinning waits
/// for the whole device.
class stream_memory final : public job_memory {
 public:
  stream_memory(cuda_api& cuda, cudaStream_t stream) : cuda_(&cuda), stream_(cuda, stream) {}

  void await_earlier_work() override {
    stream_.submit(reached_.get(), [] {});
    cuda_->check(cuda_->synchronize(reached_.get()), "waiting for the stream");
  }

  std::byte* locate(const declared_buffer& buffer) override {
    if (buffer.bytes == 0) return buffer.data;
    // On the host, a __device__ or __constant__ variable's name is that of an unused stand-in.
    void* const variable =
        is_on_host(buffer.data) ? cuda_->variable_on_device(buffer.data) : nullptr;
    std::byte* const data = variable != nullptr ? static_cast<std::byte*>(variable) : buffer.data;
    if (!is_on_host(data)) check_room(data, buffer.bytes);
    return data;
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    // The runtime could do this too, but takes 40% longer.
    if (is_on_host(to) && is_on_host(from)) return job_memory::copy(to, from, bytes);
    cuda_->copy(to, from, bytes, stream_.get(), doing);
  }

  [[nodiscard]] bool is_on_host(const void* address) const override {
    const cudaMemoryType type = cuda_->memory_type(address, doing);
    return type == cudaMemoryTypeUnregistered || type == cudaMemoryTypeHost;
  }

  [[nodiscard]] bool belongs_to_cuda(const void* address) const override {
    return cuda_->memory_type(address, doing) != cudaMemoryTypeUnregistered;
  }

 private:
  static constexpr const char* doing = "copying for the checkpoint";

  void check_room(const std::byte* data, std::size_t bytes) const {
    const std::optional<std::size_t> room = cuda_->bytes_after(data);
    if (!room || bytes <= *room) return;
    throw error(failure::misuse,
                "a checkpoint's buffer of " + std::to_string(bytes) +
                    " bytes reaches past its allocation, which ends after " +
                    std::to_string(*room) +
                    ". keep() and input() take a count of elements, not of bytes.");
  }

  cuda_api* cuda_;
  job_stream stream_;
  unique_event reached_ = make_event(*cuda_, event_use::sleeping);
};

}  // namespace chunked::detail
