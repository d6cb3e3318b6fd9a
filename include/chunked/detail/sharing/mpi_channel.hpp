#pragma once

#include <chunked/detail/sharing/channel.hpp>
#include <chunked/detail/sharing/mpi_rounds.hpp>
#include <chunked/detail/sharing/mpi_window.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace chunked::detail {

/// An addition is a one-sided operation on the window. A gather is a round of mpi_rounds for the
/// sizes, and then the bytes, unless a rank has left or withdrawn.
class mpi_channel final : public channel {
 public:
  explicit mpi_channel(std::shared_ptr<mpi_window> window)
      : channel(static_cast<std::size_t>(window->rank), window->rounds.sizes().size()),
        mpi_(std::move(window)) {}

  ~mpi_channel() override {
    const std::scoped_lock lock(mpi_windows::of_process().mutex);
    mpi_->leave();
  }

  /// Where MPI does not leave additions to the hardware, they wait until rank 0 calls it.
  [[nodiscard]] bool needs_progress_calls() const override { return index() == 0 && count() > 1; }

  void make_progress() override {
    constexpr std::size_t most_probes = 16;
    for (std::size_t i = 0; i < (std::min)(count(), most_probes); ++i) {
      int unused = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, mpi_->comm, &unused, MPI_STATUS_IGNORE);
    }
  }

  void begin_gather(std::string message) override {
    check_open();
    own_ = std::move(message);
    offsets_.clear();
    mpi_->rounds.begin(static_cast<std::int64_t>(own_.size()));
  }

  std::shared_ptr<const messages> await_gather(duration timeout) override {
    const clock::time_point since = clock::now();
    if (offsets_.empty()) {
      mpi_rounds& rounds = mpi_->rounds;
      if (!poll([&] { return rounds.advance(); }, since, timeout)) return nullptr;
      if (rounds.any_gave(mpi_rounds::has_left) || rounds.any_gave(mpi_rounds::has_withdrawn)) {
        return who_is_missing();
      }
      gather_bytes();
    }
    if (!await(gather_, since, timeout)) return nullptr;
    auto all = std::make_shared<messages>();
    for (std::size_t i = 0; i < count(); ++i) {
      all->emplace_back(std::in_place, bytes_.data() + offsets_[i], lengths_[i]);
    }
    return all;
  }

  bool withdraw() override { return mpi_->rounds.withdraw(); }

  void begin_addition(const counters& amounts) override {
    check_open();
    amounts_ = amounts;
    constexpr int size = std::tuple_size_v<counters>;
    MPI_Rget_accumulate(amounts_.data(), size, MPI_UINT64_T, before_.data(), size, MPI_UINT64_T, 0,
                        0, size, MPI_UINT64_T, MPI_SUM, mpi_->window, &addition_);
    if (needs_progress_calls()) make_progress();
  }

  std::optional<counters> await_addition(duration timeout) override {
    if (!await(addition_, clock::now(), timeout)) return std::nullopt;
    return before_;
  }

 private:
  using clock = std::chrono::steady_clock;

  /// MPI's own waits spin.
  template <class IsDone>
  static bool poll(const IsDone& is_done, clock::time_point since, duration timeout) {
    while (true) {
      if (is_done()) return true;
      const duration waited = clock::now() - since;
      if (waited >= timeout) return false;
      if (waited > duration{100e-6}) {
        std::this_thread::sleep_for((std::min)(waited / 16, duration{1e-3}));
      }
    }
  }

  static bool await(MPI_Request& request, clock::time_point since, duration timeout) {
    return poll([&] { return is_complete(request); }, since, timeout);
  }

  void check_open() const {
    if (!mpi_->is_freed()) return;
    throw error(failure::misuse, "a job was shared after MPI_Finalize. Finalize MPI later.");
  }

  /// The other messages are not fetched, and are left empty.
  [[nodiscard]] std::shared_ptr<const messages> who_is_missing() const {
    auto all = std::make_shared<messages>(count());
    for (std::size_t i = 0; i < count(); ++i) {
      const std::int64_t size = mpi_->rounds.sizes()[i];
      if (size == mpi_rounds::has_left) continue;
      (*all)[i].emplace(size == mpi_rounds::has_withdrawn ? withdrawn_message : "");
    }
    return all;
  }

  void gather_bytes() {
    lengths_.clear();
    std::int64_t total = 0;
    for (const std::int64_t size : mpi_->rounds.sizes()) {
      if (size > INT_MAX - total) {
        throw error(failure::checkpoint,
                    "the participants' files list over 2 GiB of ranges, more than MPI can gather. "
                    "Remove some of them, whose work is then done again.");
      }
      offsets_.push_back(static_cast<int>(total));
      lengths_.push_back(static_cast<int>(size));
      total += size;
    }
    bytes_.resize(static_cast<std::size_t>(total));
    MPI_Iallgatherv(own_.data(), lengths_[index()], MPI_BYTE, bytes_.data(), lengths_.data(),
                    offsets_.data(), MPI_BYTE, mpi_->comm, &gather_);
  }

  std::shared_ptr<mpi_window> mpi_;
  std::string own_;
  std::vector<int> lengths_;
  std::vector<int> offsets_;  ///< Empty while the sizes are being gathered.
  std::string bytes_;
  MPI_Request gather_ = MPI_REQUEST_NULL;
  counters amounts_{};
  counters before_{};
  MPI_Request addition_ = MPI_REQUEST_NULL;
};

}  // namespace chunked::detail
