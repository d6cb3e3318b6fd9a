#pragma once

#include <chunked/detail/index_range.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/sizing/item_grid.hpp>

#include <cstdint>

namespace chunked::detail {

/// The units of a shared job that one participant has finished or is working on. A unit is an item,
/// or in chunked_launch a block.
class own_part {
 public:
  /// For a for_each, whose blocks are laid over each claim anew. The grid outlives the job.
  void lay_out_on(item_grid& grid) { grid_ = &grid; }
  [[nodiscard]] const item_grid* grid() const { return grid_; }

  void begin(std::uint64_t participants, std::uint64_t units) {
    share_.participants = participants;
    share_.units = units;
  }

  void start_from(const saved_share& saved) {
    share_.covered = saved.covered;
    share_.claim = saved.claim;
    size_ = total_size(saved.covered);
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  [[nodiscard]] double units_per_block() const {
    return grid_ != nullptr ? grid_->bands().items_per_block() : 1;
  }

  /// Returns the blocks that the executor is to run for it.
  index_range take(index_range claim) {
    insert_range(share_.covered, claim);
    share_.claim = claim;
    size_ += claim.size();
    return grid_ != nullptr ? index_range{0, grid_->lay_over(claim).blocks} : claim;
  }

  /// Fills in what the executor does not know.
  void describe(saved_work& saved) const {
    saved.share = share_;
    if (grid_ == nullptr) return;
    saved.bands = grid_->bands();
    saved.blocks = saved.bands.blocks;
  }

 private:
  item_grid* grid_{};
  saved_share share_;
  std::uint64_t size_{};
};

}  // namespace chunked::detail
