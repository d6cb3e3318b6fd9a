#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/entry/declared_buffers.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/job/job_memory.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace chunked::detail {

/// Tells what a pointer leads to, among the memory that a checkpoint declares.
template <class Lazy = void>
class declared_targets {
 public:
  declared_targets(const declared_buffers& declared, cuda_api& cuda, job_memory& memory)
      : cuda_(&cuda), memory_(&memory) {
    for (const buffer_role role : {buffer_role::kept, buffer_role::input, buffer_role::ignored}) {
      std::size_t number = 0;
      for (declared_buffer buffer : declared.with_role(role)) {
        const bool may_be_name = buffer.data != nullptr && memory.is_on_host(buffer.data);
        void* const variable = may_be_name ? cuda.variable_on_device(buffer.data) : nullptr;
        if (variable != nullptr) buffer.data = static_cast<std::byte*>(variable);
        all_.push_back({buffer, ++number});
      }
    }
  }

  static const std::byte* to_pointer(std::uint64_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a kernel's arguments are bytes
    return reinterpret_cast<const std::byte*>(static_cast<std::uintptr_t>(address));
  }

  /// Whether a number lies in, or just after, memory that is declared or that CUDA knows.
  [[nodiscard]] bool looks_like_address(std::uint64_t number) const {
    if (number >> 16 == 0 || number >> 57 != 0) return false;
    return are_in_one_buffer(number, number) || memory_->belongs_to_cuda(to_pointer(number)) ||
           memory_->belongs_to_cuda(to_pointer(number - 1));
  }

  [[nodiscard]] bool is(buffer_role role, std::uint64_t address) const {
    bool is_held = false;
    for (const target& one : all_)
      is_held = is_held || (one.buffer.role == role && one.buffer.holds(to_pointer(address)));
    return is_held;
  }

  /// The higher may be the end of the buffer, or of the allocation.
  [[nodiscard]] bool are_in_one_buffer(std::uint64_t low, std::uint64_t high) const {
    return std::any_of(all_.begin(), all_.end(), [&](const target& one) {
      const auto start = reinterpret_cast<std::uintptr_t>(one.buffer.data);
      return start <= low && high - start <= one.buffer.bytes;
    });
  }

  [[nodiscard]] bool are_in_one_allocation(std::uint64_t low, std::uint64_t high) const {
    return are_in_one_buffer(low, high) ||
           high - low <= cuda_->bytes_after(to_pointer(low)).value_or(0);
  }

  /// Whether the higher begins a declared buffer of its own, which may only happen to come next.
  [[nodiscard]] bool are_neighbours(std::uint64_t low, std::uint64_t high) const {
    bool are_apart = false;
    for (const target& one : all_) {
      are_apart = are_apart || (one.buffer.bytes != 0 && one.buffer.holds(to_pointer(high)) &&
                                !one.buffer.holds(to_pointer(low)));
    }
    return are_apart;
  }

  /// Names what an address points to. Empty if that may differ between runs: a pointer to the end
  /// of one buffer may be the start of any other.
  [[nodiscard]] std::string describe(std::uint64_t address) const {
    for (const target& one : all_) {
      if (one.buffer.bytes == 0 && one.buffer.holds(to_pointer(address))) return {};
    }
    for (const target& one : all_) {
      if (one.buffer.role == buffer_role::ignored || !one.buffer.holds(to_pointer(address)))
        continue;
      return "byte " + std::to_string(to_pointer(address) - one.buffer.data) + " of " + one.name();
    }
    return are_in_one_buffer(address, address) && !is(buffer_role::ignored, address)
               ? ""
               : "other memory";
  }

  /// For each kept buffer and input that holds the address or ends there, its name and the offset.
  [[nodiscard]] facts offsets_of(std::uint64_t address) const {
    facts found;
    for (const target& one : all_) {
      const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(one.buffer.data);
      if (one.buffer.role != buffer_role::ignored && offset <= one.buffer.bytes)
        found.push_back({one.name(), std::to_string(offset)});
    }
    return found;
  }

 private:
  struct target {
    declared_buffer buffer;
    std::size_t number;  ///< Among those of its role, from 1.

    [[nodiscard]] std::string name() const {
      return (buffer.role == buffer_role::kept ? "kept buffer " : "input ") +
             std::to_string(number);
    }
  };

  cuda_api* cuda_;
  job_memory* memory_;
  std::vector<target> all_;
};

}  // namespace chunked::detail
