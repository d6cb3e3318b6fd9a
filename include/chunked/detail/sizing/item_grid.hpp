#pragma once

#include <chunked/detail/device/item_bands.hpp>
#include <chunked/detail/index_range.hpp>

#include <algorithm>
#include <cstdint>

namespace chunked::detail {

inline constexpr std::uint64_t usual_fewest_rounds = 64;

/// A round is one item for each thread of a wave, and `fewest_rounds` pay for starting its blocks.
/// Those of a later band start far apart too, so a few bands have a longer tail than one has. A job
/// therefore has one band, or from 1,024 rounds on usually 16 to 32.
inline std::uint64_t count_bands(std::uint64_t rounds, std::uint64_t fewest_rounds) {
  const std::uint64_t affordable = rounds / fewest_rounds;
  return affordable < 16 ? 1 : (std::min<std::uint64_t>)(affordable, 32);
}

inline unsigned count_wave(std::uint64_t count, std::uint64_t resident, unsigned threads) {
  return static_cast<unsigned>((std::min)((count - 1) / threads + 1, resident));
}

inline item_bands cut_into_bands(std::uint64_t count, std::uint64_t resident, unsigned threads,
                                 std::uint64_t fewest_rounds = usual_fewest_rounds) {
  const unsigned wave = count_wave(count, resident, threads);
  const std::uint64_t round_items = std::uint64_t{wave} * threads;
  const std::uint64_t rounds = (count - 1) / round_items + 1;
  const std::uint64_t bands = count_bands(rounds, fewest_rounds);
  // A count that is out of reach belongs to a search. Blocks start in no promised order, and one of
  // a late band could keep the first indices waiting for ever.
  if (bands == 1 || rounds > UINT32_MAX) return {count, count, wave, wave, threads};
  const std::uint64_t band_items = ((rounds - 1) / bands + 1) * round_items;
  return {count, band_items, wave, wave * static_cast<unsigned>((count - 1) / band_items + 1),
          threads};
}

/// The grid that a for_each launches, and the bands on it. A shared job has new bands for each
/// claim, on the first blocks of a grid that has room for any.
class item_grid {
 public:
  item_grid(std::uint64_t count, std::uint64_t resident, unsigned threads,
            std::uint64_t fewest_rounds = usual_fewest_rounds)
      : count_(count),
        resident_(resident),
        fewest_rounds_(fewest_rounds),
        bands_(cut_into_bands(count, resident, threads, fewest_rounds)),
        blocks_(bands_.blocks) {}

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] unsigned blocks() const { return blocks_; }
  [[nodiscard]] std::uint64_t lanes() const { return resident_ * bands_.threads; }

  /// The kernel's argument.
  [[nodiscard]] item_bands& bands() { return bands_; }
  [[nodiscard]] const item_bands& bands() const { return bands_; }

  void adopt(const item_bands& saved) {
    bands_ = saved;
    blocks_ = saved.blocks;
  }

  void make_room_for_claims() {
    const std::uint64_t rounds = (count_ - 1) / lanes() + 1;
    const std::uint64_t wave = count_wave(count_, resident_, bands_.threads);
    blocks_ =
        (std::max)(blocks_, static_cast<unsigned>(wave * count_bands(rounds, fewest_rounds_)));
  }

  const item_bands& lay_over(index_range claim) {
    bands_ = cut_into_bands(claim.size(), resident_, bands_.threads, fewest_rounds_);
    bands_.first = claim.begin;
    return bands_;
  }

 private:
  std::uint64_t count_;
  std::uint64_t resident_;
  std::uint64_t fewest_rounds_;
  item_bands bands_;
  unsigned blocks_;
};

}  // namespace chunked::detail
