#pragma once

#include <chunked/detail/control/job_link.hpp>
#include <chunked/detail/job/job_sharer.hpp>
#include <chunked/detail/run/work_source.hpp>
#include <chunked/detail/sharing/job_claims.hpp>
#include <chunked/detail/sharing/participant.hpp>
#include <chunked/duration.hpp>
#include <chunked/report.hpp>
#include <chunked/warning.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace chunked::detail {

/// The blocks that a participant claims. Whenever it waits for the others it releases the executor,
/// so that a pause() does not wait with it.
template <class Lazy>
class shared_work final : public work_source {
 public:
  shared_work(participant& self, const job_parts& job)
      : claims_(self, *job.work, *job.queue), job_(job) {}

  [[nodiscard]] bool begin() override {
    const job_link::executor_release released(*job_.link);
    if (!claims_.begin(*job_.saver, *job_.link, *job_.warnings)) {
      // The run loop gives this warning for a cancel that came earlier, or from another.
      if (job_.link->is_cancelled() && !job_.link->started_cancelled()) {
        job_.warnings->warn(warning_cause::started_cancelled, [] {
          return std::string(
              "the job did nothing, because its control was cancelled while it waited for the "
              "other participants. Their calls of this job are cancelled too, whenever they come. "
              "Find out why one has not started, and call control.reset() before the next job.");
        });
      }
      return false;
    }
    job_.clock->count_as_paused(job_.clock->started());
    if (claims_.is_restored()) job_.updates->start_from(claims_.done(), claims_.units());
    return true;
  }

  void start_from(const saved_work& saved) override {
    claims_.start_from(saved, saved.share.value_or(saved_share{}));
  }

  [[nodiscard]] bool is_restored() const override { return claims_.is_restored(); }

  /// Reads the others' counts, starts on the next claim if it is time, and asks for another.
  void refill(bool is_stopped, duration launch_cost) override {
    job_link& link = *job_.link;
    const auto take_claim = [&] {
      if (claims_.is_halted()) link.cancel();
      if (is_stopped || !claims_.can_take_claim()) return false;
      return link.admit([&] { claims_.take_claim(job_.clock->active()); });
    };
    claims_.receive_answer();
    take_claim();
    // The answer may come at once.
    do {
      claims_.send_update(!is_stopped && !link.is_halted(),
                          launch_cost + job_.updates->callback_time());
    } while (take_claim());
  }

  [[nodiscard]] bool has_blocks_waiting() const override {
    return claims_.has_claim() && claims_.overlaps_claims();
  }

  [[nodiscard]] std::optional<duration> next_refill() const override { return claims_.next_poll(); }

  /// The progress goes on meanwhile, about once a budget.
  void wait_for_blocks(duration budget) override {
    if (claims_.has_claim()) return;
    {
      const job_link::executor_release released(*job_.link);
      if (job_.updates->since_update() >= (std::min)(budget, duration{1}) &&
          !job_.link->is_halted()) {
        job_.updates->call_back(update_progress(false));
      }
      if (claims_.await_answer()) return;
    }
    job_.link->rest_until(claims_.next_poll(), *job_.work);
  }

  progress note_slice(const slice_result& slice, bool /*is_stopped*/) override {
    claims_.note_slice(slice, job_.clock->active());
    return update_progress(false);
  }

  [[nodiscard]] bool is_finished() const override { return claims_.is_finished(); }

  /// Returns when all have ended. It saves before that wait, in case another participant never
  /// ends.
  [[nodiscard]] outcome end(bool is_stopped) override {
    claims_.await_answer();
    claims_.try_to_halt(is_stopped);
    if (!is_stopped && !claims_.is_stopped() && !claims_.is_finished()) job_.keep_checkpoint();
    const job_link::executor_release released(*job_.link);
    job_.updates->call_back(update_progress(true));
    const outcome agreed = claims_.end(is_stopped);
    if (agreed == outcome::finished) job_.updates->set_finished();
    return agreed;
  }

 private:
  progress update_progress(bool is_last) {
    const double whole = claims_.units();
    const double done = claims_.is_finished() ? whole : claims_.done();
    return job_.updates->update(done, whole - done, whole, is_last);
  }

  job_claims claims_;
  job_parts job_;
};

/// Shares a job with the participants that a channel reaches.
template <class Lazy>
class channel_sharer final : public job_sharer {
 public:
  explicit channel_sharer(std::shared_ptr<channel> own) : self_(std::move(own)) {}

  static std::unique_ptr<job_sharer> join(const std::shared_ptr<channel>& own) {
    return std::make_unique<channel_sharer>(own);
  }

  [[nodiscard]] std::size_t index() const override { return self_.index(); }
  [[nodiscard]] std::size_t count() const override { return self_.count(); }
  void set_shape(facts shape) override { self_.set_shape(std::move(shape)); }
  void use_item_grid(item_grid& grid) override { self_.work().lay_out_on(grid); }
  [[nodiscard]] bool has_item_grid() const override { return self_.work().grid() != nullptr; }

  [[nodiscard]] std::unique_ptr<work_source> make_source(const job_parts& job) override {
    return std::make_unique<shared_work<Lazy>>(self_, job);
  }

  void describe(saved_work& saved) const override { self_.work().describe(saved); }
  void close() override { self_.exchange_close(); }
  void fail(control_state& control) noexcept override { self_.fail(control); }

 private:
  participant self_;
};

}  // namespace chunked::detail
