#pragma once

#include <interpreter/values.hpp>

#include <cstddef>
#include <cstring>

namespace test::interpreter {

/// A seeded generator that is fast enough to fill every register of every thread.
class random_bits {
 public:
  explicit random_bits(word seed) : state_(seed * 0xD1342543DE82EF95) {}

  word next() {
    state_ += 0x9E3779B97F4A7C15;
    const word mixed = (state_ ^ state_ >> 31) * 0xD6E8FEB86659FD93;
    return mixed ^ mixed >> 32;
  }

  /// `bound` is at most 2^32.
  word below(word bound) { return (next() >> 32) * bound >> 32; }

  void fill(void* memory, std::size_t bytes) {
    auto* at = static_cast<std::byte*>(memory);
    for (; bytes >= sizeof(word); bytes -= sizeof(word), at += sizeof(word)) {
      const word garbage = next();
      std::memcpy(at, &garbage, sizeof garbage);
    }
    for (; bytes != 0; --bytes) *at++ = static_cast<std::byte>(next());
  }

 private:
  word state_;
};

}  // namespace test::interpreter
