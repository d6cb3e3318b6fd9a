#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/fatbin/bytes.hpp>
#include <chunked/detail/fatbin/entries.hpp>
#include <chunked/detail/platform/shared_library.hpp>
#include <chunked/error.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Decompresses an entry with the system's library: LZ4 up to CUDA 12, and zstd from CUDA 13.
namespace chunked::detail::fatbin {

inline constexpr std::uint64_t largest_entry = std::uint64_t{1} << 30;

template <class Lazy = void>
CHUNKED_DETAIL_COLD void* decompressor(compression method) {
  const bool is_lz4 = method == compression::lz4;
#ifdef _WIN32
  const library_name file = is_lz4 ? L"liblz4.dll" : L"libzstd.dll";
  const char* const remedy = is_lz4 ? "liblz4.dll" : "libzstd.dll";
#else
  const library_name file = is_lz4 ? "liblz4.so.1" : "libzstd.so.1";
  const char* const remedy = file;
#endif
  void* const found =
      library_function<Lazy>(file, is_lz4 ? "LZ4_decompress_safe" : "ZSTD_decompress");
  if (found == nullptr) {
    throw error(failure::misuse,
                std::string("the program's device code is compressed, and ") + remedy +
                    " cannot be loaded to read it. Install that library, or build every CUDA file "
                    "with -Xfatbin=-compress=false (clang: -Xcuda-fatbinary --compress=false).");
  }
  return found;
}

/// What an entry holds. `buffer` keeps it, if it had to be decompressed.
template <class Lazy = void>
CHUNKED_DETAIL_COLD std::string_view unpack(const entry& packed, std::string& buffer) {
  if (packed.method == compression::none) return packed.stored;
  if (packed.method == compression::unknown) {
    refuse_damaged<Lazy>("an entry is compressed with neither LZ4 nor zstd");
  }
  const bool is_lz4 = packed.method == compression::lz4;
  const std::string_view from = packed.stored;
  const std::uint64_t size = packed.unpacked_size;
  // Neither format can exceed its ratio, so a damaged size does not cost much memory.
  const std::uint64_t best_ratio = is_lz4 ? 256 : 32768;
  if (size > largest_entry || from.size() > largest_entry || size > from.size() * best_ratio) {
    refuse_damaged<Lazy>(
        "an entry of " + std::to_string(from.size()) + " bytes claims to hold " +
        std::to_string(size) +
        ", and the limit is 1 GiB (if it really is that large, split its source file)");
  }

  void* const function = decompressor<Lazy>(packed.method);
  buffer.resize(size);
  bool is_whole = false;
  if (is_lz4) {
    const auto decompress = reinterpret_cast<int (*)(const char*, char*, int, int)>(function);
    is_whole = decompress(from.data(), buffer.data(), static_cast<int>(from.size()),
                          static_cast<int>(size)) == static_cast<int>(size);
  } else {
    const auto decompress =
        reinterpret_cast<std::size_t (*)(void*, std::size_t, const void*, std::size_t)>(function);
    is_whole = decompress(buffer.data(), size, from.data(), from.size()) == size;
  }
  if (!is_whole) {
    refuse_damaged<Lazy>("an entry does not decompress to its " + std::to_string(size) + " bytes");
  }
  return buffer;
}

}  // namespace chunked::detail::fatbin
