#pragma once

#include <chunked/detail/platform/windows_calls.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#ifndef _WIN32
#include <fcntl.h>
#include <unistd.h>
#endif

// Looks at addresses of this process that may be wrong, and never faults on one.

namespace chunked::detail {

enum class memory_use { read, write };

#ifdef _WIN32

/// How many of `bytes`, from `data` on, the system lets the process use.
inline std::size_t usable_bytes(const void* data, std::size_t bytes, memory_use use) {
  const auto begin = reinterpret_cast<std::uintptr_t>(data);
  const windows::dword allowed =
      use == memory_use::write ? windows::page_any_writable : windows::page_any_readable;
  std::size_t usable = 0;
  while (usable < bytes) {
    windows::memory_basic_information region{};
    if (windows::VirtualQuery(static_cast<const std::byte*>(data) + usable,
                              reinterpret_cast<_MEMORY_BASIC_INFORMATION*>(&region),
                              sizeof region) == 0 ||
        region.state != windows::mem_commit || (region.protect & allowed) == 0) {
      return usable;
    }
    usable = reinterpret_cast<std::uintptr_t>(region.base_address) + region.region_size - begin;
  }
  return bytes;
}

/// The pointer that is stored at an address, if that can be read.
inline std::optional<const void*> read_pointer(const void* address) {
  const void* value = nullptr;
  if (windows::ReadProcessMemory(windows::GetCurrentProcess(), address, &value, sizeof value,
                                 nullptr) == 0) {
    return std::nullopt;
  }
  return value;
}

#else

/// How many of `bytes`, from `data` on, the system lets the process use. All, if it does not say.
inline std::size_t usable_bytes(const void* data, std::size_t bytes, memory_use use) {
  const auto begin = reinterpret_cast<std::uintptr_t>(data);
  std::ifstream maps("/proc/self/maps");
  maps.imbue(std::locale::classic());
  std::optional<std::size_t> usable;
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;
  char dash = 0;
  // The lines are in ascending order, and begin like "7f00-7f10 rw-p".
  for (std::string rights; maps >> std::hex >> low >> dash >> high >> rights;) {
    maps.ignore((std::numeric_limits<std::streamsize>::max)(), '\n');
    const std::uintptr_t next = begin + usable.emplace(usable.value_or(0));
    if (high <= next) continue;
    if (low > next || rights.rfind(use == memory_use::write ? "rw" : "r", 0) != 0) break;
    if (usable.emplace(high - begin) >= bytes) break;
  }
  return (std::min)(usable.value_or(bytes), bytes);
}

/// The pointer that is stored at an address, if that can be read.
inline std::optional<const void*> read_pointer(const void* address) {
  const int memory = ::open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  if (memory < 0) return std::nullopt;
  const void* value = nullptr;
  const auto offset = static_cast<off_t>(reinterpret_cast<std::uintptr_t>(address));
  const bool is_read = ::pread(memory, static_cast<void*>(&value), sizeof value, offset) > 0;
  ::close(memory);
  return is_read ? std::optional(value) : std::nullopt;
}

#endif

}  // namespace chunked::detail
