#pragma once

#include <chunked/detail/device/primitives.cuh>

namespace chunked::detail {

/// A bit's place in its word, in an array of bits.
__host__ __device__ inline word bit_of(word index) {
  return word{1} << (static_cast<unsigned>(index) % word_bits);
}

__device__ inline bool has_bit(word bits, word index) {
  return ((bits >> (static_cast<unsigned>(index) % word_bits)) & 1) != 0;
}

/// One bit for each block from the frontier on, which says whether it has started.
///
/// Blocks start in any order, so a deadline leaves gaps, and they have to be remembered. Block b
/// flips bit b mod 2^log2_size, and what "started" looks like alternates with each lap round the
/// ring. So the ring starts as zeros and is never cleared. A window must not be longer than the
/// ring.
struct start_ring {
  word* words{};
  unsigned log2_size{};   ///< Under 32.
  unsigned word_count{};  ///< That are in use, which for a small grid is not all.

  /// The word that holds a block's bit.
  [[nodiscard]] __device__ word& word_of(word block) const {
    return words[(static_cast<unsigned>(block) & ((1U << log2_size) - 1)) / word_bits];
  }

  /// Turns the content of word_of(block) into ones for the blocks that have started.
  [[nodiscard]] __host__ __device__ word decode(word block, word content) const {
    return is_odd_lap(block) ? ~content : content;
  }

  [[nodiscard]] __device__ bool has_started(word block) const {
    return has_bit(gpu::load(word_of(block)), block) != is_odd_lap(block);
  }

  __device__ void mark_started(word block) const { gpu::atomic_xor(word_of(block), bit_of(block)); }

 private:
  [[nodiscard]] __host__ __device__ bool is_odd_lap(word block) const {
    return ((static_cast<unsigned>(block) >> log2_size) & 1) != 0;
  }
};

}  // namespace chunked::detail
