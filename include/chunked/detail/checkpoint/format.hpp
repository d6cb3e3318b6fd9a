#pragma once

#include <chunked/detail/checkpoint/field_streams.hpp>
#include <chunked/detail/job/snapshot.hpp>

#include <algorithm>
#include <cstdint>
#include <istream>
#include <string>
#include <vector>

// The bytes of a checkpoint file, as docs/checkpoint-format.md describes them. Every version that
// has been released must stay readable.

namespace chunked::detail {

/// "CHUNKED" and a zero byte.
inline constexpr std::uint64_t format_magic = 0x0044454B4E554843;
/// Version 2 adds the share, and version 3 rewritten kernels. A file has the lowest that serves it.
inline constexpr std::uint64_t format_version = 3;

inline void write_facts(field_writer& out, const facts& all) {
  out.numbers(all.size());
  for (const fact& one : all) {
    out.bytes(one.name);
    out.bytes(one.value);
  }
}

inline void write_ranges(field_writer& out, const std::vector<index_range>& ranges) {
  out.numbers(ranges.size());
  for (const index_range& range : ranges) out.numbers(range.begin, range.end);
}

inline void write_sizes(field_writer& out, const std::vector<named_size>& all) {
  out.numbers(all.size());
  for (const named_size& one : all) {
    out.bytes(one.name);
    out.numbers(one.bytes);
  }
}

inline void write_rewritten(field_writer& out, const rewritten_work& work) {
  out.numbers(work.regions.size());
  for (const std::string& name : work.regions) out.bytes(name);
  write_sizes(out, work.shared);
  out.numbers(work.statements.size());
  for (const saved_statement& one : work.statements) {
    out.bytes(one.name);
    write_sizes(out, one.values);
  }
  out.numbers(work.variables.size());
  for (const saved_variable& one : work.variables) {
    out.bytes(one.name);
    out.bytes(one.content);
  }
}

inline void write_snapshot(const snapshot& content, const byte_sink& sink) {
  field_writer out(sink);
  const unsigned of_edited = content.work.share ? 2 : 1;
  out.numbers(format_magic, content.work.rewritten ? 3U : of_edited);
  out.checksum();
  write_facts(out, content.identity);

  const saved_work& work = content.work;
  const item_bands& bands = work.bands;
  out.numbers(work.blocks, bands.count, bands.band_items, bands.wave, bands.threads);
  write_ranges(out, work.waiting);
  out.numbers(work.suspended.size());
  for (const saved_block& one : work.suspended) {
    out.numbers(one.block, one.total, one.left, one.threads, one.cells);
  }
  if (work.rewritten) out.numbers(work.share ? 1U : 0U);
  if (const auto& share = work.share) {
    out.numbers(share->participants, share->units, share->claim.begin, share->claim.end);
    write_ranges(out, share->covered);
  }
  work.rewritten ? write_rewritten(out, *work.rewritten) : write_facts(out, work.shared_layout);
  out.bytes(work.records);
  out.bytes(content.memory);
  out.checksum();
}

inline facts read_facts(field_reader& in) {
  facts all;
  for (std::uint64_t left = in.number(); left > 0; --left) {
    fact& one = all.emplace_back();
    one.name = in.text();
    check_sound(!one.name.empty());
    one.value = in.text();
  }
  return all;
}

inline item_bands read_bands(field_reader& in, std::uint64_t blocks) {
  item_bands bands;
  bands.count = in.number();
  bands.band_items = in.number();
  bands.wave = in.small_number();
  bands.threads = in.small_number();
  if ((bands.count | bands.band_items | bands.wave | bands.threads) == 0) return bands;
  check_sound(bands.count != 0 && bands.band_items != 0 && bands.wave != 0 && bands.threads != 0 &&
              bands.threads <= 1024 && blocks <= INT32_MAX && blocks % bands.wave == 0 &&
              blocks / bands.wave == (bands.count - 1) / bands.band_items + 1);
  bands.blocks = static_cast<unsigned>(blocks);
  return bands;
}

inline std::vector<index_range> read_ranges(field_reader& in, std::uint64_t limit) {
  std::vector<index_range> ranges;
  for (std::uint64_t left = in.number(); left > 0; --left) {
    const index_range range{in.number(), in.number()};
    check_sound(range.begin < range.end && range.end <= limit &&
                (ranges.empty() || ranges.back().end < range.begin));
    ranges.push_back(range);
  }
  return ranges;
}

inline std::vector<saved_block> read_suspended(field_reader& in, const saved_work& work) {
  std::vector<saved_block> suspended;
  std::vector<std::uint64_t> numbers;
  for (std::uint64_t left = in.number(); left > 0; --left) {
    const saved_block one{in.number(), in.number(), in.number(), in.small_number(),
                          in.small_number()};
    check_sound(one.block < work.blocks && !contains(work.waiting, {one.block, one.block + 1}));
    check_sound(one.threads != 0 && one.threads <= 1024 &&
                (one.cells == 0) == work.rewritten.has_value());
    suspended.push_back(one);
    numbers.push_back(one.block);
  }
  std::sort(numbers.begin(), numbers.end());
  check_sound(std::adjacent_find(numbers.begin(), numbers.end()) == numbers.end());
  return suspended;
}

inline saved_share read_share(field_reader& in, const saved_work& work) {
  saved_share share{in.number(), in.number(), {}, {in.number(), in.number()}};
  share.covered = read_ranges(in, share.units);
  const index_range claim = share.claim;
  check_sound(share.participants != 0 && claim.begin < claim.end && contains(share.covered, claim));
  if (work.bands.count != 0) {
    check_sound(work.bands.count == claim.size());
    return share;
  }
  check_sound(share.units == work.blocks);
  for (const index_range& range : work.waiting) check_sound(contains({claim}, range));
  for (const saved_block& one : work.suspended) {
    check_sound(contains(share.covered, {one.block, one.block + 1}));
  }
  return share;
}

inline std::vector<named_size> read_sizes(field_reader& in) {
  std::vector<named_size> all;
  for (std::uint64_t left = in.number(); left > 0; --left)
    all.push_back({in.text(), in.small_number()});
  return all;
}

inline rewritten_work read_rewritten(field_reader& in) {
  rewritten_work work;
  for (std::uint64_t left = in.number(); left > 0; --left) work.regions.push_back(in.text());
  work.shared = read_sizes(in);
  for (std::uint64_t left = in.number(); left > 0; --left)
    work.statements.push_back({in.text(), read_sizes(in)});
  for (std::uint64_t left = in.number(); left > 0; --left) {
    work.variables.push_back({in.text(), in.bytes<std::vector<std::byte>>()});
  }
  return work;
}

/// Throws file_damaged, or snapshot_refused for a newer format. What it allocates is in proportion
/// to `size`, whatever the file claims.
inline snapshot read_snapshot(std::istream& file, std::uint64_t size) {
  field_reader in(file, size);
  if (in.number() != format_magic) throw file_damaged("does not begin as a checkpoint does");
  const std::uint64_t version = in.number();
  in.checksum();
  check_sound(version != 0);
  if (version > format_version) {
    throw snapshot_refused("has format version " + std::to_string(version) +
                           ", which needs a newer release of the library: this one reads up to " +
                           std::to_string(format_version) +
                           ". The release that wrote it, or a later one, can finish the job");
  }

  snapshot content;
  content.identity = read_facts(in);
  saved_work& work = content.work;
  work.blocks = in.number();
  if (version == 3) work.rewritten.emplace();
  work.bands = read_bands(in, work.blocks);
  work.waiting = read_ranges(in, work.blocks);
  work.suspended = read_suspended(in, work);
  const std::uint64_t is_shared = version == 3 ? in.number() : version - 1;
  check_sound(is_shared <= 1);
  if (is_shared != 0) {
    const saved_share& share = work.share.emplace(read_share(in, work));
    if (work.bands.count != 0) work.bands.first = share.claim.begin;
  }
  if (work.rewritten) {
    work.rewritten = read_rewritten(in);
  } else {
    work.shared_layout = read_facts(in);
  }
  work.records = in.bytes<std::vector<std::byte>>();
  content.memory = in.bytes<byte_buffer>();
  in.checksum();
  check_sound(in.is_at_end() && (work.share || work.unfinished() != 0));
  return content;
}

}  // namespace chunked::detail
