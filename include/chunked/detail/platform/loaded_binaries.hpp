#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/platform/windows_calls.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <string_view>
#include <vector>

#ifndef _WIN32
#include <dlfcn.h>
#endif

// Where the program and its shared libraries lie in memory. No file is read, since one may have
// been stripped, moved or replaced.

// Such memory has the sanitizers' gaps between variables, and variables that other threads write.
#ifdef __GNUC__
#define CHUNKED_DETAIL_UNSANITIZED __attribute__((no_sanitize_address, no_sanitize_thread))
#else
#define CHUNKED_DETAIL_UNSANITIZED
#endif

namespace chunked::detail {

/// The first of the aligned 64-bit words in `memory` that equals `value` in the bits of `mask`, or
/// null.
template <class Lazy = void>
CHUNKED_DETAIL_UNSANITIZED const char* find_word(std::string_view memory, std::uint64_t value,
                                                 std::uint64_t mask = ~std::uint64_t{0}) {
  const char* const begin = memory.data();
  const std::size_t size = memory.size();
  for (std::size_t at = (0 - reinterpret_cast<std::uintptr_t>(begin)) % 8; at + 8 <= size;
       at += 8) {
    if ((*reinterpret_cast<const volatile std::uint64_t*>(begin + at) & mask) == value) {
      return begin + at;
    }
  }
  return nullptr;
}

/// The part of `memory` that begins at `address`. It is empty if the address lies elsewhere.
inline std::string_view memory_from(std::string_view memory, const void* address) {
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(memory.data());
  if (offset >= memory.size()) return {};
  return {memory.data() + offset, memory.size() - offset};
}

template <class Lazy = void>
struct binary_memory {
  /// Where the binaries that may define a function keep initialised data that holds pointers.
  std::vector<std::string_view> data;
  /// All that such a pointer may point into.
  std::vector<std::string_view> readable;
};

#ifdef _WIN32

/// The memory of the program or DLL that has a function at this address.
template <class Lazy = void>
CHUNKED_DETAIL_COLD binary_memory<Lazy> memory_of_binaries(const void* function) {
  binary_memory<Lazy> found;
  windows::memory_basic_information region{};
  if (windows::VirtualQuery(function, reinterpret_cast<_MEMORY_BASIC_INFORMATION*>(&region),
                            sizeof region) == 0 ||
      region.type != windows::mem_image) {
    return found;
  }
  // The loader has checked these headers.
  const auto* const image = static_cast<const char*>(region.allocation_base);
  std::uint32_t signature_offset = 0;
  std::memcpy(&signature_offset, image + windows::signature_offset_at, 4);
  windows::image_file_header file{};
  const char* next = image + signature_offset + windows::signature_size;
  std::memcpy(&file, next, sizeof file);
  next += sizeof file + file.size_of_optional_header;

  for (std::size_t index = 0; index < file.number_of_sections; ++index) {
    windows::image_section_header section{};
    std::memcpy(&section, next + index * sizeof section, sizeof section);
    const windows::dword traits = section.characteristics;
    if ((traits & windows::image_scn_mem_read) == 0 ||
        (traits & (windows::image_scn_mem_execute | windows::image_scn_mem_discardable)) != 0) {
      continue;
    }
    const char* const begin = image + section.virtual_address;
    found.readable.push_back({begin, section.virtual_size});
    // That one has the fat binaries themselves, which are large and hold no pointer.
    if (std::memcmp(section.name, ".nv_fatb", sizeof section.name) != 0) {
      found.data.push_back({begin, (std::min)(section.virtual_size, section.size_of_raw_data)});
    }
  }
  return found;
}

#else

// What <link.h> and <elf.h> declare, which would take many names from the user's program.
namespace elf {

/// Laid out as Elf64_Phdr.
struct segment {
  std::uint32_t type;
  std::uint32_t flags;
  std::uint64_t offset;
  std::uint64_t address;
  std::uint64_t physical_address;
  std::uint64_t file_size;
  std::uint64_t memory_size;
  std::uint64_t alignment;
};

/// Laid out as the start of dl_phdr_info.
struct binary {
  std::uintptr_t base;
  const char* path;
  const segment* segments;
  std::uint16_t segment_count;
  unsigned long long loads;
  unsigned long long unloads;
};

inline constexpr std::uint32_t pt_load = 1;
inline constexpr std::uint32_t pt_gnu_relro = 0x6474E552;
inline constexpr std::uint32_t pf_w = 2;
inline constexpr std::uint32_t pf_r = 4;

inline bool is_loaded(const segment& part, std::uint32_t flag) {
  return part.type == pt_load && (part.flags & flag) != 0;
}

inline std::string_view memory_of(const binary& in, const segment& part) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
  return {reinterpret_cast<const char*>(in.base + part.address), part.memory_size};
}

/// Leaves out what the loader fills with zeros, which may be very large.
inline std::string_view initialised_memory_of(const binary& in, const segment& part) {
  return memory_of(in, part).substr(0, part.file_size);
}

/// A binary's own function has an address in another binary if that defines it too, or is a program
/// that is not position-independent. The first then has the address in its global offset table.
template <class Lazy = void>
CHUNKED_DETAIL_COLD bool may_define(const binary& in, const void* function) {
  const auto address = reinterpret_cast<std::uintptr_t>(function);
  const segment* relocated = nullptr;
  for (std::size_t index = 0; index < in.segment_count; ++index) {
    const segment& part = in.segments[index];
    if (part.type == pt_load && !memory_from(memory_of(in, part), function).empty()) return true;
    if (part.type == pt_gnu_relro) relocated = &part;
  }
  for (std::size_t index = 0; index < in.segment_count; ++index) {
    const segment& part = in.segments[index];
    const bool has_table = relocated != nullptr ? &part == relocated : is_loaded(part, pf_w);
    if (has_table && find_word<Lazy>(initialised_memory_of(in, part), address) != nullptr)
      return true;
  }
  return false;
}

}  // namespace elf

/// The memory of the program and shared libraries that may define the function at this address.
template <class Lazy = void>
CHUNKED_DETAIL_COLD binary_memory<Lazy> memory_of_binaries(const void* function) {
  struct search {
    const void* function;
    binary_memory<Lazy> found;
    std::exception_ptr problem;
  };
  using visitor = int (*)(const elf::binary*, std::size_t, search*);
  const visitor visit = [](const elf::binary* in, std::size_t, search* state) {
    // The loader holds a lock meanwhile.
    try {
      const bool is_wanted = elf::may_define<Lazy>(*in, state->function);
      for (std::size_t index = 0; index < in->segment_count; ++index) {
        const elf::segment& part = in->segments[index];
        if (!elf::is_loaded(part, elf::pf_r)) continue;
        state->found.readable.push_back(elf::memory_of(*in, part));
        // Only a program at a fixed address has pointers in what the loader cannot write.
        if (is_wanted && (in->base == 0 || elf::is_loaded(part, elf::pf_w))) {
          state->found.data.push_back(elf::initialised_memory_of(*in, part));
        }
      }
      return 0;
    } catch (...) {
      state->problem = std::current_exception();
      return 1;
    }
  };
  search state{function, {}, {}};
  const auto for_each_binary =
      reinterpret_cast<int (*)(visitor, search*)>(::dlsym(RTLD_DEFAULT, "dl_iterate_phdr"));
  if (for_each_binary != nullptr) for_each_binary(visit, &state);
  if (state.problem) std::rethrow_exception(state.problem);
  return state.found;
}

/// A number that changes if the library which holds an address may have been replaced: how many
/// have been unloaded, or 0 for an address in the program itself.
template <class Lazy = void>
std::uint64_t library_generation(const void* address) {
  struct search {
    const void* address;
    std::uint64_t unloads;
  };
  using visitor = int (*)(const elf::binary*, std::size_t, search*);
  // The program comes first.
  const visitor visit = [](const elf::binary* in, std::size_t, search* state) {
    state->unloads = in->unloads;
    for (std::size_t index = 0; index < in->segment_count; ++index) {
      const elf::segment& part = in->segments[index];
      if (part.type != elf::pt_load) continue;
      if (!memory_from(elf::memory_of(*in, part), state->address).empty()) state->unloads = 0;
    }
    return 1;
  };
  static const auto for_each_binary =
      reinterpret_cast<int (*)(visitor, search*)>(::dlsym(RTLD_DEFAULT, "dl_iterate_phdr"));
  search state{address, 0};
  if (for_each_binary != nullptr) for_each_binary(visit, &state);
  return state.unloads;
}

#endif

}  // namespace chunked::detail
