#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/fatbin/bytes.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A fat binary holds the device code of one source file, or of one device link, as a row of
// entries. Each is a cubin or PTX for one architecture.
//
//   The header:  0 u32 magic; 4 u16 version; 6 u16 its size; 8 u64 the size of all entries
//   An entry:    0 u16 kind; 4 u32 its header's size; 8 u64 the size of what follows, padded;
//                16 u32 that size if compressed; 20 u32 where the options' offset and size are;
//                28 u32 architecture; 40 u64 flags; 56 u64 the size once decompressed
namespace chunked::detail::fatbin {

enum class entry_kind : std::uint16_t { ptx = 1, cubin = 2, link_time_code = 8 };
enum class compression { none, lz4, zstd, unknown };

/// The letter in compute_90a or compute_100f.
enum class feature_set : char { portable = 0, specific = 'a', family = 'f' };

struct entry {
  entry_kind kind = entry_kind::ptx;
  unsigned architecture{};  ///< 90 for sm_90 and compute_90.
  feature_set features{};
  bool is_debug{};  ///< Built with -G.
  compression method{};
  std::string_view stored;
  std::uint64_t unpacked_size{};
  std::string_view ptxas_options;  ///< Only PTX has them.
};

template <class Lazy = void>
CHUNKED_DETAIL_COLD entry read_entry(std::string_view header, std::string_view body) {
  constexpr std::uint64_t debug_flag = 0x2;
  constexpr std::uint64_t lz4_flag = 0x2000;
  constexpr std::uint64_t zstd_flag = 0x8000;
  constexpr std::uint64_t specific_flag = 0x10'0000;
  constexpr std::uint64_t family_flag = 0x20'0000;
  const auto flags = number_at<std::uint64_t>(header, 40);

  entry read;
  read.kind = entry_kind{number_at<std::uint16_t>(header, 0)};
  read.architecture = number_at<std::uint32_t>(header, 28);
  if ((flags & specific_flag) != 0) read.features = feature_set::specific;
  if ((flags & family_flag) != 0) read.features = feature_set::family;
  read.is_debug = (flags & debug_flag) != 0;
  read.stored = body;
  read.unpacked_size = body.size();
  if (const auto compressed_size = number_at<std::uint32_t>(header, 16); compressed_size != 0) {
    read.method = compression::unknown;
    if ((flags & lz4_flag) != 0) read.method = compression::lz4;
    if ((flags & zstd_flag) != 0) read.method = compression::zstd;
    read.stored = part_of<Lazy>(body, 0, compressed_size, "compressed code");
    read.unpacked_size = number_at<std::uint64_t>(header, 56);
  }
  const std::uint64_t options = number_at<std::uint32_t>(header, 20);
  if (read.kind == entry_kind::ptx && options != 0) {
    read.ptxas_options = part_of<Lazy>(header, number_at<std::uint32_t>(header, options),
                                       number_at<std::uint32_t>(header, options + 4), "an option");
  }
  return read;
}

/// The entries of the fat binary that `bytes` begins with. They point into it.
template <class Lazy = void>
CHUNKED_DETAIL_COLD std::vector<entry> read_entries(std::string_view bytes) {
  constexpr std::uint32_t magic = 0xBA55ED50;
  const auto header_size = number_at<std::uint16_t>(bytes, 6);
  if (number_at<std::uint32_t>(bytes, 0) != magic || number_at<std::uint16_t>(bytes, 4) != 1 ||
      header_size < 16) {
    refuse_damaged<Lazy>("it does not begin as one does");
  }
  std::string_view rest =
      part_of<Lazy>(bytes, header_size, number_at<std::uint64_t>(bytes, 8), "the list of entries");
  std::vector<entry> entries;
  while (!rest.empty()) {
    const std::string_view header =
        part_of<Lazy>(rest, 0, number_at<std::uint32_t>(rest, 4), "an entry's header");
    const std::string_view body =
        part_of<Lazy>(rest, header.size(), number_at<std::uint64_t>(header, 8), "an entry");
    entries.push_back(read_entry<Lazy>(header, body));
    rest.remove_prefix(header.size() + body.size());
  }
  return entries;
}

/// As in "90a".
template <class Lazy = void>
std::string architecture_name(unsigned architecture, feature_set features) {
  std::string name = std::to_string(architecture);
  if (features != feature_set::portable) name += static_cast<char>(features);
  return name;
}

}  // namespace chunked::detail::fatbin
