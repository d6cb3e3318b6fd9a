#pragma once

#include <chunked/detail/xxh64.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <istream>
#include <stdexcept>
#include <string>

// The three kinds of field in a checkpoint file: a little-endian 64-bit number, bytes behind their
// count, and a checksum of all that comes before it.

namespace chunked::detail {

/// Says what is wrong, as the end of a sentence that begins with the file.
class file_damaged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void check_sound(bool is_sound) {
  if (!is_sound) throw file_damaged("holds an impossible value");
}

/// Large buffers are handled in pieces that stay in the cache between hashing and copying.
inline constexpr std::size_t piece_bytes = std::size_t{1} << 20;

/// Calls `visit(offset, size)` for each piece of so many bytes.
template <class Visit>
void for_each_piece(std::size_t bytes, const Visit& visit) {
  for (std::size_t at = 0; at < bytes; at += piece_bytes) {
    visit(at, (std::min)(piece_bytes, bytes - at));
  }
}

using byte_sink = std::function<void(const void* bytes, std::size_t size)>;

class field_writer {
 public:
  explicit field_writer(const byte_sink& sink) : sink_(&sink) {}

  template <class... Numbers>
  void numbers(Numbers... values) {
    for (const std::uint64_t value : {std::uint64_t{values}...}) put(&value, sizeof value);
  }

  template <class Bytes>
  void bytes(const Bytes& content) {
    numbers(content.size());
    for_each_piece(content.size(),
                   [&](std::size_t at, std::size_t size) { put(content.data() + at, size); });
  }

  void checksum() { numbers(hash_.digest()); }

 private:
  void put(const void* data, std::size_t size) {
    hash_.add(data, size);
    (*sink_)(data, size);
  }

  const byte_sink* sink_;
  xxh64 hash_;
};

class field_reader {
 public:
  field_reader(std::istream& file, std::uint64_t size) : file_(&file), left_(size) {}

  [[nodiscard]] bool is_at_end() const { return left_ == 0; }

  std::uint64_t number() {
    std::uint64_t value = 0;
    claim(sizeof value);
    get(&value, sizeof value);
    return value;
  }

  std::uint32_t small_number() {
    const std::uint64_t value = number();
    check_sound(value <= UINT32_MAX);
    return static_cast<std::uint32_t>(value);
  }

  template <class Bytes>
  Bytes bytes() {
    Bytes content(claim(number()));
    get(content.data(), content.size());
    return content;
  }

  std::string text() {
    std::string content(claim(number()), '\0');
    get(content.data(), content.size());
    return content;
  }

  void checksum() {
    const std::uint64_t expected = hash_.digest();
    if (number() != expected) throw file_damaged("has a wrong checksum");
  }

 private:
  std::size_t claim(std::uint64_t size) {
    if (size > left_) throw file_damaged("is shorter than its contents");
    left_ -= size;
    return static_cast<std::size_t>(size);
  }

  void get(void* data, std::size_t bytes) {
    for_each_piece(bytes, [&](std::size_t at, std::size_t size) {
      char* const piece = static_cast<char*>(data) + at;
      if (!file_->read(piece, static_cast<std::streamsize>(size))) {
        throw file_damaged("cannot be read to its end");
      }
      hash_.add(piece, size);
    });
  }

  std::istream* file_;
  std::uint64_t left_;
  xxh64 hash_;
};

}  // namespace chunked::detail
