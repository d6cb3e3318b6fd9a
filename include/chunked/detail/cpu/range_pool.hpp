#pragma once

#include <chunked/detail/index_range.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace chunked::detail {

/// The indices that nobody is working on, handed out lowest first.
class range_pool {
 public:
  explicit range_pool(std::uint64_t count) { put_back({0, count}); }

  /// The ranges are ascending and apart.
  explicit range_pool(const std::vector<index_range>& ranges)
      : ranges_(ranges.rbegin(), ranges.rend()), size_(total_size(ranges)) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Ascending and apart.
  [[nodiscard]] std::vector<index_range> ranges() const {
    std::vector<index_range> joined;
    std::for_each(ranges_.rbegin(), ranges_.rend(),
                  [&](index_range range) { append_range(joined, range); });
    return joined;
  }

  /// Up to `most` consecutive indices, and at least one unless `most` is 0 or the pool is empty.
  index_range take(std::uint64_t most) {
    if (ranges_.empty()) return {};
    index_range& lowest = ranges_.back();
    const index_range taken{lowest.begin, lowest.begin + (std::min)(most, lowest.size())};
    lowest.begin = taken.end;
    if (lowest.size() == 0) ranges_.pop_back();
    size_ -= taken.size();
    return taken;
  }

  void put_back(index_range range) {
    if (range.size() == 0) return;
    const auto is_lower = [&](const index_range& other) { return other.begin < range.begin; };
    ranges_.insert(std::find_if(ranges_.begin(), ranges_.end(), is_lower), range);
    size_ += range.size();
  }

 private:
  std::vector<index_range> ranges_;  ///< Highest first.
  std::uint64_t size_{};
};

}  // namespace chunked::detail
