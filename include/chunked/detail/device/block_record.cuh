#pragma once

#include <chunked/detail/device/block_threads.cuh>
#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/device/start_ring.cuh>
#include <chunked/detail/device/state_pool.cuh>

#include <cstddef>

namespace chunked::detail {

/// Where in the pool one suspended block is saved. Only that block touches it.
class block_record {
 public:
  __device__ block_record(const state_pool& pool, word offset)
      : pool_(&pool), bytes_(pool.memory + offset) {}

  [[nodiscard]] __host__ __device__ static word size_bytes(const state_pool& pool, unsigned threads,
                                                           unsigned cells) {
    const word warps = (threads + warp_lanes - 1) / warp_lanes;
    return pool.head_bytes() + warps * warp_lanes * cells * sizeof(cell);
  }

  /// Starts the mask with all of the block's threads, or with none.
  __device__ void start_mask(bool with_all) const {
    const unsigned threads = threads_in_block();
    CHUNKED_DETAIL_UNROLL(1)
    for (unsigned first = 0; first < threads; first += word_bits) {
      const word all = threads - first < word_bits ? bit_of(threads) - 1 : ~word{0};
      gpu::store(mask()[first / word_bits], with_all ? all : 0);
    }
  }

  __device__ void add_own_thread() const { gpu::atomic_or(own_word(), own_bit()); }

  /// The record holds this many `threads`.
  [[nodiscard]] __device__ bool holds_own_thread(unsigned threads) const {
    return threads == threads_in_block() || has_bit(gpu::load(own_word()), thread_number());
  }

  /// How many of the record's `threads` come before this one.
  [[nodiscard]] __device__ unsigned own_rank(unsigned threads) const {
    if (threads == threads_in_block()) return thread_number();
    unsigned rank = gpu::count_ones(gpu::load(own_word()) & (own_bit() - 1));
    CHUNKED_DETAIL_UNROLL(1)
    for (unsigned i = 0; i < thread_number() / word_bits; ++i) {
      rank += gpu::count_ones(gpu::load(mask()[i]));
    }
    return rank;
  }

  /// A thread's first cell. Its others follow at intervals of warp_lanes, so that accesses
  /// coalesce.
  [[nodiscard]] __device__ cell* cells_of(unsigned rank, unsigned cells) const {
    return reinterpret_cast<cell*>(bytes_ + pool_->head_bytes()) +
           word{rank - rank % warp_lanes} * cells + rank % warp_lanes;
  }

  // The compiler cannot see that these touch the kernel's shared variables. The barriers that must
  // stand before and after them also keep it from moving accesses across.
  __device__ void save_shared(thread_share share) const { copy_shared<direction::save>(share); }
  __device__ void restore_shared(thread_share share) const {
    copy_shared<direction::restore>(share);
  }

 private:
  enum class direction { save, restore };

  [[nodiscard]] __device__ word* mask() const { return reinterpret_cast<word*>(bytes_); }
  [[nodiscard]] __device__ word& own_word() const { return mask()[thread_number() / word_bits]; }
  [[nodiscard]] __device__ static word own_bit() { return bit_of(thread_number()); }

  /// Copies the bytes [begin, end) of shared memory.
  template <direction Direction, class Unit>
  __device__ void copy_units(unsigned begin, unsigned end, thread_share share) const {
    constexpr unsigned size = sizeof(Unit);
    CHUNKED_DETAIL_UNROLL(1)
    for (unsigned at = begin + share.rank * size; at < end; at += share.threads * size) {
      auto& saved = *reinterpret_cast<Unit*>(bytes_ + state_pool::mask_bytes + at);
      if constexpr (Direction == direction::save) {
        Unit unit;
        gpu::read_shared(pool_->shared_start + at, unit);
        saved = unit;
      } else {
        gpu::write_shared(pool_->shared_start + at, saved);
      }
    }
  }

  template <direction Direction>
  __device__ void copy_shared(thread_share share) const {
    constexpr unsigned wide = sizeof(uint4);
    const unsigned middle = pool_->shared_bytes / wide * wide;
    copy_units<Direction, uint4>(0, middle, share);
    // The sanitizer objects to a word that reaches past the end.
    copy_units<Direction, unsigned char>(middle, pool_->shared_bytes, share);
  }

  const state_pool* pool_;
  std::byte* bytes_;
};

}  // namespace chunked::detail
