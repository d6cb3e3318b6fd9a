#pragma once

#include <chunked/detail/entry/declared_buffers.hpp>
#include <chunked/detail/job/background_task.hpp>

#include <cstddef>
#include <cstring>
#include <optional>

namespace chunked::detail {

/// Copies to and from a job's memory, while no slice is in flight.
class memory_copier {
 public:
  memory_copier() = default;
  memory_copier(const memory_copier&) = delete;
  memory_copier& operator=(const memory_copier&) = delete;
  virtual ~memory_copier() = default;

  /// Has copied when it returns. `bytes` is not 0.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
};

/// How a checkpoint reaches a job's memory. This one is for host memory.
class job_memory : public memory_copier {
 public:
  /// Waits for the work that the user has queued before the job, or from a callback.
  virtual void await_earlier_work() {}

  /// The address to copy with. Refuses a buffer that can be seen to reach past its allocation.
  virtual std::byte* locate(const declared_buffer& buffer) { return buffer.data; }

  /// Whether an address that locate() has given is one for the host to use.
  [[nodiscard]] virtual bool is_on_host(const void* /*address*/) const { return true; }

  /// Whether a number is the address of device, managed or pinned memory.
  [[nodiscard]] virtual bool belongs_to_cuda(const void* /*address*/) const { return false; }

  void copy(void* to, const void* from, std::size_t bytes) override {
    // One core copies about half of what the memory can, and the job stands still meanwhile.
    const std::size_t half = bytes < (std::size_t{1} << 25) ? 0 : bytes / 2;
    std::optional<background_task> first_half;
    if (half != 0) first_half.emplace([=] { std::memcpy(to, from, half); });
    std::memcpy(static_cast<std::byte*>(to) + half, static_cast<const std::byte*>(from) + half,
                bytes - half);
  }
};

}  // namespace chunked::detail
