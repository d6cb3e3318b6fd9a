#pragma once

#include <chunked/detail/sharing/channel.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace chunked::detail {

/// What the channels between the threads of a process share.
struct thread_group {
  struct member {
    std::vector<std::string> posted;  ///< For the gathers that have not ended, oldest first.
    bool has_left{};
  };

  explicit thread_group(std::size_t count) : members(count), missing(count) {}

  /// Ends the gathers that all have answered.
  void end_gathers() {
    while (missing == 0 && std::any_of(members.begin(), members.end(),
                                       [](const member& one) { return !one.posted.empty(); })) {
      auto all = std::make_shared<messages>(members.size());
      for (std::size_t i = 0; i < members.size(); ++i) {
        std::vector<std::string>& posted = members[i].posted;
        if (posted.empty()) continue;
        (*all)[i] = std::move(posted.front());
        posted.erase(posted.begin());
        if (posted.empty() && !members[i].has_left) ++missing;
      }
      // A thread that waits for these has not answered the next gather, so they stay until it
      // wakes.
      latest = std::move(all);
      changed.notify_all();
    }
  }

  std::mutex mutex;  ///< Guards all that follows.
  std::condition_variable changed;
  std::vector<member> members;
  std::size_t missing;  ///< The members that the oldest gather is waiting for.
  std::shared_ptr<const messages> latest;
  counters totals{};
  bool is_misused{};
};

class thread_channel final : public channel {
 public:
  thread_channel(std::shared_ptr<thread_group> group, std::size_t own)
      : channel(own, group->members.size()), group_(std::move(group)) {}

  ~thread_channel() override {
    const std::scoped_lock lock(group_->mutex);
    member().has_left = true;
    if (member().posted.empty()) --group_->missing;
    group_->end_gathers();
  }

  void mark_misused() noexcept override {
    const std::scoped_lock lock(group_->mutex);
    group_->is_misused = true;
    group_->changed.notify_all();
  }

  void begin_gather(std::string message) override {
    const std::scoped_lock lock(group_->mutex);
    check_not_misused();
    member().posted.push_back(std::move(message));
    if (member().posted.size() == 1) --group_->missing;
    group_->end_gathers();
  }

  std::shared_ptr<const messages> await_gather(duration timeout) override {
    std::unique_lock lock(group_->mutex);
    group_->changed.wait_for(lock, timeout,
                             [this] { return member().posted.empty() || group_->is_misused; });
    check_not_misused();
    return member().posted.empty() ? group_->latest : nullptr;
  }

  bool withdraw() override {
    const std::scoped_lock lock(group_->mutex);
    if (member().posted.empty()) return false;
    member().posted.back() = withdrawn_message;
    return true;
  }

  [[nodiscard]] bool must_await_gather() const override { return false; }

  void begin_addition(const counters& amounts) override {
    const std::scoped_lock lock(group_->mutex);
    check_not_misused();
    before_ = group_->totals;
    for (std::size_t i = 0; i < amounts.size(); ++i) group_->totals[i] += amounts[i];
  }

  std::optional<counters> await_addition(duration /*timeout*/) override { return before_; }

 private:
  void check_not_misused() const {
    if (!group_->is_misused) return;
    throw error(failure::misuse,
                "two jobs were given the same handle of this work_share at once. Make new "
                "handles, and give each participant its own.");
  }

  thread_group::member& member() { return group_->members[index()]; }

  std::shared_ptr<thread_group> group_;
  counters before_{};
};

}  // namespace chunked::detail
