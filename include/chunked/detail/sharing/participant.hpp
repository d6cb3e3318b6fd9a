#pragma once

#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/sharing/channel.hpp>
#include <chunked/detail/sharing/messages.hpp>
#include <chunked/detail/sharing/own_part.hpp>
#include <chunked/detail/sharing/shared_counters.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// How a job is shared. The participants are connected by a channel, over threads or MPI. It has two
// operations: gather a message from each participant, and add to the shared_counters.
//
// 1. From the start messages, all learn each one's shape, the work that it runs at once, and what
//    its checkpoint file covers. From that, each works out the same refusals and the same uncovered
//    work (agreement.hpp), and its own first claim. A claim is a range of the work.
// 2. Between slices, a participant adds its next claim, its progress and its pace to the counters,
//    and reads the sums (job_claims.hpp). sizing/claim_sizer.hpp sizes the claims.
// 3. When all have added that they are idle, or one that it has halted, they exchange end messages.
//    The job has finished if the work that they have finished adds up to the whole.
// 4. They wait for each other once more when their files are closed, so that a next job on the same
//    path finds none of them.

namespace chunked::detail {

/// One call's part in a shared job. All participants exchange messages three times: at the start,
/// at the end of their work, and once their files are closed. An exception anywhere is reported in
/// the next exchange, so all stay in step for the next job. One that is cancelled while it waits
/// for the first exchange withdraws its message. That cancels the job for all, whenever they
/// arrive, and no other exchange follows.
class participant {
 public:
  explicit participant(std::shared_ptr<channel> own)
      : channel_(std::move(own)), counters_(*channel_) {
    if (channel_->try_acquire()) return;
    channel_->mark_misused();
    throw error(failure::misuse,
                "another job is using this work_share handle. Give each participant its own, and "
                "a job inside a shared job none.");
  }
  participant(const participant&) = delete;
  participant& operator=(const participant&) = delete;
  ~participant() { channel_->release(); }

  [[nodiscard]] std::size_t index() const { return channel_->index(); }
  [[nodiscard]] std::size_t count() const { return channel_->count(); }
  [[nodiscard]] channel& own_channel() { return *channel_; }
  [[nodiscard]] shared_counters& counts() { return counters_; }
  [[nodiscard]] own_part& work() { return work_; }
  [[nodiscard]] const own_part& work() const { return work_; }

  /// What all participants must agree on.
  void set_shape(facts shape) { shape_ = std::move(shape); }

  /// Waits for all, and calls `warn(time)` if that takes long. Returns nothing if the job is called
  /// off: by this participant, once `is_cancelled()`, or by another.
  template <class IsCancelled, class Warn>
  std::optional<std::vector<start_message>> exchange_start(start_message own,
                                                           const IsCancelled& is_cancelled,
                                                           const Warn& warn) {
    own.shape = shape_;
    if (index() == 0) own.origin = counters_.read_origin();
    begin_exchange(status_ok + to_bytes(own));
    std::exception_ptr from_warning;
    const std::shared_ptr<const messages> all = await_or_withdraw(is_cancelled, [&] {
      try {
        warn(silent_wait);
      } catch (...) {
        from_warning = std::current_exception();
      }
    });
    std::optional<std::vector<start_message>> start_messages;
    if (all && !is_called_off(*all)) {
      check_others(*all);
      next_ = exchange::end_message;
      start_messages = read_all<start_message>(*all);
      counters_.start_from(start_messages->front().origin);
    }
    if (from_warning) std::rethrow_exception(from_warning);
    return start_messages;
  }

  std::vector<end_message> exchange_end(const end_message& own) {
    counters_.finish_addition();
    const std::shared_ptr<const messages> all = exchange_with_all(status_ok + to_bytes(own));
    next_ = exchange::closing;
    check_others(*all);
    return read_all<end_message>(*all);
  }

  void exchange_close() {
    if (next_ != exchange::none) check_others(*exchange_with_all({status_ok}));
  }

  /// Tells the others of the exception that is being handled. If that needs a wait for them to
  /// start, a cancel ends it as in exchange_start().
  void fail(control_state& control) noexcept {
    try {
      const std::string message = status_failed + describe_exception();
      const exchange due = next_;
      if (due == exchange::start_message) {
        begin_exchange(message);
        if (channel_->must_await_gather())
          await_or_withdraw([&] { return control.is_cancelled(); }, [] {});
      }
      if (due == exchange::end_message) {
        counter_values halt;
        halt.halted = 1;
        counters_.finish_addition();
        counters_.add(halt);
        counters_.finish_addition();
        exchange_with_all(message);
      }
      if (due == exchange::end_message || due == exchange::closing) exchange_with_all(message);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the caller has an error to throw already
    }
  }

 private:
  enum class exchange { start_message, end_message, closing, none };

  /// A message's first byte. It also tells releases apart whose messages differ.
  static constexpr char status_ok = '1';
  static constexpr char status_failed = '!';
  static constexpr duration silent_wait{10};
  /// A cancel ends no shorter wait, so that participants that start at about the same time still
  /// compare their jobs and hear of each other's errors.
  static constexpr duration shortest_wait{1};
  static constexpr duration cancel_interval{0.125};

  /// Returns the start messages, or null if this participant has withdrawn its own. Calls `on_late`
  /// once the wait has lasted silent_wait.
  template <class IsCancelled, class OnLate>
  std::shared_ptr<const messages> await_or_withdraw(const IsCancelled& is_cancelled,
                                                    const OnLate& on_late) {
    bool is_late = false;
    for (duration waited = cancel_interval;; waited += cancel_interval) {
      if (auto all = channel_->await_gather(cancel_interval)) return all;
      if (waited >= silent_wait && !std::exchange(is_late, true)) on_late();
      if (waited >= shortest_wait && is_cancelled() && channel_->withdraw()) return nullptr;
    }
  }

  /// A handle that is gone is an error even so, since no later job can run.
  static bool is_called_off(const messages& all) {
    return std::find(all.begin(), all.end(), withdrawn_message) != all.end() &&
           std::find(all.begin(), all.end(), std::nullopt) == all.end();
  }

  static std::string describe_exception() {
    try {
      throw;
    } catch (const std::exception& problem) {
      return problem.what();
    } catch (...) {
      return "an exception that is no std::exception";
    }
  }

  static void check_others(const messages& all) {
    const auto blame = [&](messages::const_iterator one, const std::string& reason) {
      return error(failure::participant, "participant " + std::to_string(one - all.begin()) +
                                             " of " + std::to_string(all.size()) + " " + reason);
    };
    if (const auto one = std::find(all.begin(), all.end(), std::nullopt); one != all.end()) {
      throw blame(one,
                  "gave up its work_share handle without starting this job. Find out why, and make "
                  "new handles.");
    }
    for (auto one = all.begin(); one != all.end(); ++one) {
      const std::string message = one->value_or("");
      if (message.front() == status_failed) throw blame(one, "failed: " + message.substr(1));
      if (message.front() != status_ok) {
        throw blame(one, "has another release of the library. Build all with one release.");
      }
    }
  }

  template <class Message>
  static std::vector<Message> read_all(const messages& all) {
    std::vector<Message> read;
    read.reserve(all.size());
    for (const auto& bytes : all)
      read.push_back(from_bytes<Message>(bytes.value_or(" ").substr(1)));
    return read;
  }

  /// If the channel throws, there is no further exchange.
  void begin_exchange(std::string message) {
    next_ = exchange::none;
    channel_->begin_gather(std::move(message));
  }

  std::shared_ptr<const messages> exchange_with_all(std::string message) {
    begin_exchange(std::move(message));
    return channel_->finish_gather();
  }

  std::shared_ptr<channel> channel_;
  shared_counters counters_;
  own_part work_;
  facts shape_;
  exchange next_ = exchange::start_message;
};

}  // namespace chunked::detail
