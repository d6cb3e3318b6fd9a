#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace chunked::detail {

inline bool is_complete(MPI_Request& request) {
  int flag = 0;
  MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  return flag != 0;
}

/// The rounds in which the ranks tell each other the sizes of their messages.
///
/// MPI cannot cancel a collective call. So a round is a barrier and then a gather, and a rank gives
/// its size only once the barrier shows that all have arrived. Until then it may give a code
/// instead, and go away without waiting: any later call of MPI carries that round on.
class mpi_rounds {
 public:
  // The codes.
  static constexpr std::int64_t has_left = -1;       ///< For good.
  static constexpr std::int64_t has_withdrawn = -2;  ///< From this round.

  explicit mpi_rounds(MPI_Comm comm) : comm_(comm) {
    int count = 0;
    MPI_Comm_size(comm, &count);
    sizes_.resize(static_cast<std::size_t>(count));
  }

  /// From the last round that has ended, one for each rank.
  [[nodiscard]] const std::vector<std::int64_t>& sizes() const { return sizes_; }

  [[nodiscard]] bool any_gave(std::int64_t code) const {
    return std::find(sizes_.begin(), sizes_.end(), code) != sizes_.end();
  }

  /// Does nothing once a rank is known to have left.
  void begin(std::int64_t size) {
    if (!is_over_) arrive(size);
  }

  /// Returns whether the newest round has ended, or one has in which a rank left. It does not wait.
  bool advance() {
    while (!is_over_ && !open_.empty()) {
      round& oldest = *open_.front();
      if (!is_complete(oldest.barrier)) return false;
      if (!oldest.is_answered) answer(oldest.own);
      if (!is_complete(oldest.gather)) return false;
      sizes_ = std::move(oldest.sizes);
      open_.erase(open_.begin());
      is_over_ = any_gave(has_left);
    }
    // A round that was begun after the one in which a rank left stays open until close().
    withdraw();
    return true;
  }

  /// Returns false if this rank has already given its size.
  bool withdraw() {
    if (open_.empty() || open_.back()->is_answered) return false;
    answer(has_withdrawn);
    return true;
  }

  /// Answers the others' next round, which is then their last. It does not wait.
  void leave() {
    if (std::exchange(is_over_, true)) return;
    arrive(has_left);
    answer(has_left);
  }

  /// Collective, after leave(). A rank that withdraws can run ahead of one that has left, so all
  /// first catch up with the most rounds that any has begun.
  void close() {
    for (const std::uint64_t most = most_begun(); begun_ < most;) {
      arrive(has_left);
      answer(has_left);
    }
    for (const std::unique_ptr<round>& one : open_) {
      MPI_Wait(&one->barrier, MPI_STATUS_IGNORE);
      MPI_Wait(&one->gather, MPI_STATUS_IGNORE);
    }
    open_.clear();
  }

 private:
  struct round {
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Request gather = MPI_REQUEST_NULL;
    std::int64_t own{};
    std::vector<std::int64_t> sizes;
    bool is_answered{};
  };

  /// By messages through rank 0, since a collective call would be matched with a round.
  [[nodiscard]] std::uint64_t most_begun() const {
    int rank = 0;
    MPI_Comm_rank(comm_, &rank);
    std::uint64_t most = begun_;
    if (rank != 0) {
      MPI_Sendrecv_replace(&most, 1, MPI_UINT64_T, 0, 0, 0, 0, comm_, MPI_STATUS_IGNORE);
      return most;
    }
    const int count = static_cast<int>(sizes_.size());
    for (int other = 1; other < count; ++other) {
      std::uint64_t begun = 0;
      MPI_Recv(&begun, 1, MPI_UINT64_T, other, 0, comm_, MPI_STATUS_IGNORE);
      most = (std::max)(most, begun);
    }
    for (int other = 1; other < count; ++other) MPI_Send(&most, 1, MPI_UINT64_T, other, 0, comm_);
    return most;
  }

  void arrive(std::int64_t size) {
    open_.push_back(
        std::make_unique<round>(round{MPI_REQUEST_NULL, MPI_REQUEST_NULL, size, sizes_, false}));
    ++begun_;
    MPI_Ibarrier(comm_, &open_.back()->barrier);
  }

  void answer(std::int64_t size) {
    round& newest = *open_.back();
    newest.own = size;
    newest.is_answered = true;
    MPI_Iallgather(&newest.own, 1, MPI_INT64_T, newest.sizes.data(), 1, MPI_INT64_T, comm_,
                   &newest.gather);
  }

  MPI_Comm comm_;
  /// Oldest first, and all but the newest are answered. MPI holds addresses in them.
  std::vector<std::unique_ptr<round>> open_;
  std::vector<std::int64_t> sizes_;
  std::uint64_t begun_{};
  bool is_over_{};  ///< Some rank has left, so no round follows.
};

}  // namespace chunked::detail
