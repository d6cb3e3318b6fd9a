#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace chunked::detail {

/// Yann Collet's XXH64 with seed 0, over bytes that come in pieces. Every host that CUDA runs on is
/// little-endian.
class xxh64 {
 public:
  void add(const void* data, std::size_t size) {
    const auto* bytes = static_cast<const std::byte*>(data);
    while (size > 0) {
      const std::size_t held = total_ % stripe;
      std::size_t taken = size - size % stripe;
      if (held == 0 && taken != 0) {
        absorb(bytes, taken);
      } else {
        taken = (std::min)(size, stripe - held);
        std::memcpy(&tail_[held], bytes, taken);
        if (held + taken == stripe) absorb(tail_.data(), stripe);
      }
      bytes += taken;
      size -= taken;
      total_ += taken;
    }
  }

  /// Of the bytes so far.
  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t hash = prime_5;
    if (total_ >= stripe) {
      hash = rotate(lanes_[0], 1) + rotate(lanes_[1], 7) + rotate(lanes_[2], 12) +
             rotate(lanes_[3], 18);
      for (const std::uint64_t lane : lanes_) hash = (hash ^ mix(0, lane)) * prime_1 + prime_4;
    }
    hash += total_;

    const std::size_t end = total_ % stripe;
    std::size_t at = 0;
    for (; at + 8 <= end; at += 8) {
      hash = rotate(hash ^ mix(0, load<std::uint64_t>(&tail_[at])), 27) * prime_1 + prime_4;
    }
    for (; at + 4 <= end; at += 4) {
      hash = rotate(hash ^ (load<std::uint32_t>(&tail_[at]) * prime_1), 23) * prime_2 + prime_3;
    }
    for (; at < end; ++at) {
      hash = rotate(hash ^ (load<std::uint8_t>(&tail_[at]) * prime_5), 11) * prime_1;
    }
    hash = (hash ^ (hash >> 33)) * prime_2;
    hash = (hash ^ (hash >> 29)) * prime_3;
    return hash ^ (hash >> 32);
  }

 private:
  static constexpr std::size_t stripe = 32;
  static constexpr std::uint64_t prime_1 = 0x9E3779B185EBCA87;
  static constexpr std::uint64_t prime_2 = 0xC2B2AE3D27D4EB4F;
  static constexpr std::uint64_t prime_3 = 0x165667B19E3779F9;
  static constexpr std::uint64_t prime_4 = 0x85EBCA77C2B2AE63;
  static constexpr std::uint64_t prime_5 = 0x27D4EB2F165667C5;

  static std::uint64_t rotate(std::uint64_t bits, unsigned by) {
    return (bits << by) | (bits >> (64 - by));
  }

  static std::uint64_t mix(std::uint64_t lane, std::uint64_t input) {
    return rotate(lane + input * prime_2, 31) * prime_1;
  }

  template <class Integer>
  static std::uint64_t load(const std::byte* bytes) {
    Integer value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  void absorb(const std::byte* bytes, std::size_t size) {
    // Bytes may alias the member, which would keep it out of registers.
    auto [a, b, c, d] = lanes_;
    for (const std::byte* const end = bytes + size; bytes != end; bytes += stripe) {
      a = mix(a, load<std::uint64_t>(bytes));
      b = mix(b, load<std::uint64_t>(bytes + 8));
      c = mix(c, load<std::uint64_t>(bytes + 16));
      d = mix(d, load<std::uint64_t>(bytes + 24));
    }
    lanes_ = {a, b, c, d};
  }

  std::array<std::uint64_t, 4> lanes_{prime_1 + prime_2, prime_2, 0, ~prime_1 + 1};
  std::array<std::byte, stripe> tail_{};
  std::uint64_t total_{};
};

}  // namespace chunked::detail
