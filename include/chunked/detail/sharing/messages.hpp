#pragma once

#include <chunked/detail/checkpoint/field_streams.hpp>
#include <chunked/detail/checkpoint/format.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/job/job_saver.hpp>
#include <chunked/detail/sharing/channel.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <sstream>
#include <string>

// What participants tell each other before and after their work, and its bytes.

namespace chunked::detail {

struct start_message {
  facts shape;
  std::uint64_t lanes{};  ///< The units of work that it runs at once.
  bool is_cancelled{};
  found_files files;
  counters origin{};  ///< From the first participant.
};

struct end_message {
  /// The units in its file and its claims, or 0 if it has not finished them all.
  std::uint64_t finished{};
  bool stopped_early{};
};

inline void write_fields(field_writer& out, const start_message& own) {
  std::uint64_t done = 0;
  std::memcpy(&done, &own.files.done, sizeof done);
  write_facts(out, own.shape);
  out.numbers(own.lanes, own.is_cancelled, own.files.participants, done);
  write_ranges(out, own.files.covered);
  write_ranges(out, own.files.owners);
  for (const std::uint64_t counter : own.origin) out.numbers(counter);
}

inline void read_fields(field_reader& in, start_message& other) {
  other.shape = read_facts(in);
  other.lanes = in.number();
  other.is_cancelled = in.number() != 0;
  other.files.participants = in.number();
  const std::uint64_t done = in.number();
  std::memcpy(&other.files.done, &done, sizeof done);
  other.files.covered = read_ranges(in, UINT64_MAX);
  other.files.owners = read_ranges(in, UINT64_MAX);
  for (std::uint64_t& counter : other.origin) counter = in.number();
}

inline void write_fields(field_writer& out, const end_message& own) {
  out.numbers(own.finished, own.stopped_early);
}

inline void read_fields(field_reader& in, end_message& other) {
  other.finished = in.number();
  other.stopped_early = in.number() != 0;
}

template <class Message>
std::string to_bytes(const Message& own) {
  std::string bytes;
  const byte_sink sink = [&](const void* data, std::size_t size) {
    bytes.append(static_cast<const char*>(data), size);
  };
  field_writer out(sink);
  write_fields(out, own);
  return bytes;
}

template <class Message>
Message from_bytes(const std::string& bytes) {
  std::istringstream stream(bytes);
  field_reader in(stream, bytes.size());
  Message other;
  read_fields(in, other);
  return other;
}

}  // namespace chunked::detail
