#pragma once

#include <interpreter/random_bits.hpp>
#include <interpreter/values.hpp>

#include <cstddef>
#include <vector>

namespace test::interpreter {

/// `mapped` is the host's, and `heap` comes from a kernel's malloc.
enum class memory_use { allocated, mapped, heap, variable, constants, lent };

inline word address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// All global memory that kernels may reach. Its addresses are the host's own.
class device_memory {
 public:
  struct region {
    std::byte* data;
    std::size_t bytes;
    memory_use use;
  };

  explicit device_memory(word seed) : garbage_(seed) {}
  device_memory(const device_memory&) = delete;
  device_memory& operator=(const device_memory&) = delete;
  ~device_memory();

  /// The memory is filled with garbage.
  std::byte* allocate(std::size_t bytes, memory_use use);
  /// False if no allocation for that use starts at the address.
  bool release(word address, memory_use use) noexcept;
  /// Adds memory of the caller's, unless it has that already.
  void lend(std::byte* data, std::size_t bytes);
  void end_loans();
  /// The region that holds the address, or null.
  [[nodiscard]] const region* find(word address) const;
  [[nodiscard]] std::size_t bytes_used_for(memory_use use) const;

 private:
  [[nodiscard]] std::vector<region>::const_iterator first_after(word address) const;

  random_bits garbage_;
  std::vector<region> regions_;  ///< By address.
};

}  // namespace test::interpreter
