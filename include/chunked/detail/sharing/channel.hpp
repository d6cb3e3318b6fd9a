#pragma once

#include <chunked/duration.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace chunked::detail {

/// The counters that all participants add to. They wrap around.
using counters = std::array<std::uint64_t, 7>;

/// One from each participant, or nothing from one that has given up its handle. In that
/// case the others may be empty.
using messages = std::vector<std::optional<std::string>>;

/// Stands for the message of a participant that has withdrawn it. The others may then be empty.
inline constexpr std::string_view withdrawn_message = "-";

/// One participant's connection to the others. Destroying it counts as its answer to all later
/// gathers.
///
/// At most one gather and one addition are under way. Neither blocks as it begins.
class channel {
 public:
  channel(std::size_t index, std::size_t count) : index_(index), count_(count) {}
  channel(const channel&) = delete;
  channel& operator=(const channel&) = delete;
  virtual ~channel() = default;

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] std::size_t count() const { return count_; }

  /// Returns false if a job is using it.
  [[nodiscard]] bool try_acquire() { return !is_in_use_.exchange(true); }
  void release() { is_in_use_ = false; }

  /// Called from any thread, after two jobs were given this channel. One of them was probably meant
  /// to be a participant that the other is waiting for.
  virtual void mark_misused() noexcept {}

  /// Whether the others' additions may have to wait for calls of make_progress().
  [[nodiscard]] virtual bool needs_progress_calls() const { return false; }
  virtual void make_progress() {}

  virtual void begin_gather(std::string message) = 0;

  /// Null if some participant's message is still missing after this time.
  virtual std::shared_ptr<const messages> await_gather(duration timeout) = 0;

  std::shared_ptr<const messages> finish_gather() {
    while (true) {
      if (auto all = await_gather(duration{1})) return all;
    }
  }

  /// Ends this participant's part in the gather without waiting, and has the others get
  /// withdrawn_message in place of its own. Returns false if it is too late for that, since all
  /// have arrived. The gather must then be awaited.
  virtual bool withdraw() { return false; }

  /// Whether the others get this participant's message only if it awaits theirs.
  [[nodiscard]] virtual bool must_await_gather() const { return true; }

  /// Each counter changes atomically, but not all at the same moment.
  virtual void begin_addition(const counters& amounts) = 0;

  /// The counters from just before the addition, unless it is still under way after this time.
  virtual std::optional<counters> await_addition(duration timeout) = 0;

 private:
  std::size_t index_;
  std::size_t count_;
  std::atomic<bool> is_in_use_{};
};

}  // namespace chunked::detail
