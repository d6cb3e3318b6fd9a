#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/control/job_link.hpp>
#include <chunked/detail/control/nested_jobs.hpp>
#include <chunked/detail/diagnostics/budget_watch.hpp>
#include <chunked/detail/diagnostics/diagnosis.hpp>
#include <chunked/detail/diagnostics/overdue_watch.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/job/job_saver.hpp>
#include <chunked/detail/job/job_settings.hpp>
#include <chunked/detail/job/job_sharer.hpp>
#include <chunked/detail/run/job_budget.hpp>
#include <chunked/detail/run/job_clock.hpp>
#include <chunked/detail/run/job_progress.hpp>
#include <chunked/detail/run/slice_planner.hpp>
#include <chunked/detail/run/slice_queue.hpp>
#include <chunked/detail/run/work_source.hpp>
#include <chunked/detail/sizing/slice_sizer.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace chunked::detail {

/// The one run loop, behind every entry point. It takes blocks from a work_source, plans slices of
/// them, and has an executor run those.
class run_loop {
 public:
  run_loop(executor& work, const job_description& job, slice_planner& planner,
           const job_settings& settings, job_saver& saver)
      : work_(&work),
        planner_(&planner),
        saver_(&saver),
        settings_(settings),
        job_(job),
        warnings_(*settings.given, job_.identity),
        watch_(job_, warnings_),
        budget_(settings.budget, watch_),
        queue_(work),
        link_(access::contents(settings.given->control), work, settings.was_cancelled,
              settings.forgotten_cancels, !settings.given->checkpoint.path.empty()),
        overdue_(job_, warnings_, link_),
        clock_(work),
        progress_(*settings.given, link_, clock_),
        parts_{work_, saver_, &queue_, &link_, &clock_, &progress_, &warnings_},
        local_(parts_, job_.geometry.blocks),
        shared_(settings.sharer != nullptr ? settings.sharer->make_source(parts_) : nullptr),
        source_(shared_ ? shared_.get() : &local_) {
    if (settings.duty.rests()) clock_.set_next_start(settings.duty.first_start(link_.rest()));
  }

  run_loop(const run_loop&) = delete;
  run_loop& operator=(const run_loop&) = delete;

  ~run_loop() {
    if (queue_.in_flight() > 0) link_.interrupt();
    work_->drain();
  }

  report run() try {
    const report result = source_->begin() ? run_and_diagnose() : refuse_to_start();
    if (result.outcome == outcome::cancelled) link_.report_cut_short();
    return result;
  } catch (...) {
    link_.report_cut_short();
    throw;
  }

 private:
  report refuse_to_start() {
    const job_link::executor_release released(link_);
    warnings_.warn(warning_cause::started_cancelled, [this] {
      return std::string("the job did nothing, because ") +
             (link_.is_cancelled() ? "its" : "another participant's") +
             " control was cancelled before it started. A cancel lasts until control.reset().";
    });
    report_.outcome = outcome::cancelled;
    return report_;
  }

  report run_and_diagnose() {
    try {
      return run_to_end();
    } catch (const cuda_failure& cause) {
      // On the CPU, it comes from a job that an item has started.
      if (job_.unit == work_unit::cpu_item || !ends_running_launch(cause.code())) throw;
      const last_slices slices = queue_.last();
      throw diagnose(cause, job_, slices, work_->running(), saver_->describe_last());
    }
  }

  report run_to_end() {
    saver_->start_clock(clock_.started());
    warn_at_start();
    while (!has_ended()) {
      if (queue_.in_flight() == 0) {
        if (saver_->is_due(*work_)) restore_or_save();
        wait_for_next_start();
      }
      fill_queue();
      if (queue_.in_flight() > 0) {
        finish_slices();
      } else if (queue_.left() == 0 && !has_ended()) {
        source_->wait_for_blocks(budget_.allowed());
      }
    }
    // This one was queued behind the slice that finished the job, and has nothing to do.
    if (queue_.in_flight() > 0) pop();
    report_.outcome = source_->end(stopped());
    if (report_.outcome != outcome::cancelled) {
      remove_checkpoint();
      work_->note_finish();
    }
    report_.restored = source_->is_restored();
    report_.elapsed = clock_.elapsed();
    return report_;
  }

  [[nodiscard]] bool stopped() const { return report_.outcome == outcome::stopped_early; }
  [[nodiscard]] bool has_ended() { return source_->is_finished() || is_cut_off(parts_, stopped()); }

  void warn_at_start() {
    parts_.deliver_checkpoint_warnings();
    if (!job_.launches_from_device) return;
    const job_link::executor_release released(link_);
    watch_.warn_of_device_launches();
  }

  /// It counts as work, so that the user's memory is left alone during a pause.
  void restore_or_save() {
    link_.admit([this] {
      if (!restore()) saver_->save(*work_);
    });
    parts_.deliver_checkpoint_warnings();
  }

  /// Returns false if there is nothing to restore.
  bool restore() {
    const duration began = work_->now();
    const saved_work* const saved = saver_->restore(*work_);
    if (saved == nullptr) return false;
    queue_.start_from(*saved);
    source_->start_from(*saved);
    clock_.count_as_paused(began);
    saver_->start_clock(work_->now());
    return true;
  }

  void remove_checkpoint() {
    // A shared job can finish while this participant is still paused from the start. Its file then
    // holds its part of the result.
    restore();
    saver_->finish(clock_.elapsed());
    parts_.deliver_checkpoint_warnings();
  }

  /// Waits out the duty cycle's rest and a pause, but only until the source has to be asked again.
  void wait_for_next_start() {
    const std::optional<duration> latest = source_->next_refill();
    if (settings_.duty.rests()) {
      link_.rest_until((std::min)(clock_.next_start(), latest.value_or((duration::max)())), *work_);
    }
    if (!link_.is_halted()) return;
    const duration since = work_->now();
    latest ? link_.wait_while_paused(*latest, *work_) : link_.wait_while_paused();
    clock_.count_as_paused(since);
  }

  /// Whether slices run during callbacks. One that pauses after each slice, to read the buffers,
  /// would cut every next slice short as it starts.
  [[nodiscard]] bool runs_ahead() {
    const options& given = *settings_.given;
    const bool calls_user = given.on_progress || given.on_warning || job_.unit == work_unit::range;
    return job_.queues && !(job_.locks_managed_memory && calls_user) && !link_.pauses_itself();
  }

  [[nodiscard]] bool wants_slice() {
    if (queue_.left() == 0 || stopped() || !work_->takes_slices()) return false;
    if (saver_->is_due(*work_)) return false;
    if (queue_.in_flight() == 0) return work_->now() >= clock_.next_start();

    // The first slice runs alone: a kernel that ignores its slice must not be launched twice.
    if (!runs_ahead() || queue_.ended() == 0 || queue_.in_flight() == max_in_flight) return false;
    // After an interrupt comes a slice that is not queued, so pauses cannot starve the job.
    if (was_interrupted_ || settings_.duty.rests() || !planner_->may_queue()) return false;
    if (!queue_.oldest_may_finish()) return true;
    if (source_->has_blocks_waiting()) return false;
    // Behind a slice that may finish the job, another could be a pass over the grid for nothing.
    // Any slice may finish a loop, so there the cheaper risk is taken.
    return queue_.suspended() > 0 && planner_->is_cheap_to_waste();
  }

  void fill_queue() {
    budget_.follow(link_);
    planner_->set_budget(budget_.allowed());
    source_->refill(stopped(), planner_->fixed_cost());
    while (wants_slice() && !link_.is_halted()) {
      {
        const job_link::executor_release released(link_);
        watch_.warn_if_lowered(budget_.asked());
        planner_->check_before_slice(watch_, budget_.allowed());
      }
      slice_plan plan = planner_->plan();
      plan.queued = queue_.in_flight() > 0;
      if (settings_.stress) plan.stress = stress_for(queue_.enqueued());
      if (!link_.admit([&] { push(plan); })) return;
    }
  }

  /// A range function runs during this call, and the items on a CPU until the next pop().
  void push(const slice_plan& plan) {
    const nested_jobs::scope inside(&link_.inner_jobs());
    if (job_.unit == work_unit::range || job_.unit == work_unit::cpu_item) link_.set_calling(true);
    queue_.push(plan, budget_.allowed());
    if (job_.unit == work_unit::range) link_.set_calling(false);
  }

  tracked_slice pop() {
    const duration budget = (std::max)(planner_->budget(), queue_.oldest_budget());
    work_->set_alarm(overdue_.alarm_for(queue_.ended() + 1, budget, runs_ahead()));
    tracked_slice slice = queue_.pop();
    if (job_.unit == work_unit::cpu_item) link_.set_calling(false);
    if (link_.inner_jobs().any_cut_short()) {
      // The slice's ranges or items may be half done, so a cancelled job counts neither them nor
      // a stop that they have asked for.
      if (link_.is_cancelled()) {
        queue_.add(std::exchange(slice.result.measurement.ran, 0));
        slice.result.stopped_early = false;
      }
      saver_->note_inner_job_cut_short();
    } else if (queue_.ended() == 1 && link_.may_follow_cancelled_job()) {
      // Its input may be half done.
      const slice_measurement& measured = slice.result.measurement;
      queue_.add(measured.ran - measured.loops.suspended);
      slice.may_be_saved = false;
      slice.result.stopped_early = false;
    }
    return slice;
  }

  /// Finishes the oldest slice. A halted job finishes all before any callback, so that a pause()
  /// that is waiting finds their progress.
  void finish_slices() {
    std::array<tracked_slice, max_in_flight> slices{};
    std::array<progress, max_in_flight> updates{};
    std::size_t count = 0;
    do {
      slices[count] = pop();
      updates[count] = account_for(slices[count]);
      ++count;
    } while (queue_.in_flight() > 0 && queue_.left() > 0 && link_.is_halted());

    // The device gets its next slice before the user's code gets the host.
    if (runs_ahead()) fill_queue();
    const job_link::executor_release released(link_);
    saver_->deliver_warnings(warnings_);
    for (std::size_t i = 0; i < count; ++i) {
      if (slices[i].budget == budget_.allowed()) {
        planner_->check_after_slice(watch_, slices[i].result.measurement, budget_.allowed(),
                                    i + 1 == count && has_ended());
      }
      progress_.call_back(updates[i]);
    }
  }

  /// Returns the progress after the slice.
  progress account_for(const tracked_slice& slice) {
    const slice_measurement& measured = slice.result.measurement;
    was_interrupted_ = slice.result.interrupted;
    if (!slice.plan.stress && !was_interrupted_) planner_->observe(slice.plan, measured);
    if (slice.may_be_saved) saver_->note_slice();
    ++report_.slices;
    if (measured.elapsed > slice.budget) ++report_.slices_over_budget;
    report_.longest_slice = (std::max)(report_.longest_slice, measured.elapsed);
    if (slice.result.stopped_early) report_.outcome = outcome::stopped_early;
    if (settings_.duty.rests()) {
      clock_.set_next_start(
          settings_.duty.next_start(clock_.next_start(), work_->now(), measured.elapsed));
      link_.set_rest({measured.elapsed, work_->now(), clock_.next_start()});
    }

    progress_.count_slice();
    progress_.set_measurable(shows_time_left(job_.geometry, slice.result, queue_.suspended()));
    return source_->note_slice(slice.result, stopped());
  }

  executor* work_;
  slice_planner* planner_;
  job_saver* saver_;
  job_settings settings_;
  job_description job_;
  warning_sink warnings_;
  budget_watch watch_;
  job_budget budget_;
  slice_queue queue_;
  job_link link_;
  overdue_watch overdue_;
  job_clock clock_;
  job_progress progress_;
  job_parts parts_;
  local_work local_;  ///< Held here, so that a job that is not shared allocates nothing.
  std::unique_ptr<work_source> shared_;
  work_source* source_;
  bool was_interrupted_{};
  report report_;
};

/// Runs a job to its end. However it ends, nothing is left in flight.
template <class Sizer = slice_sizer>
report run_job(executor& work, const job_settings& settings, job_saver& saver) {
  const job_description job = work.describe();
  planner_of<Sizer> planner(job.geometry, settings.budget);
  return run_loop(work, job, planner, settings, saver).run();
}

/// The same for a job without a checkpoint.
template <class Sizer = slice_sizer>
report run_job(executor& work, const job_settings& settings) {
  job_saver no_checkpoint;
  return run_job<Sizer>(work, settings, no_checkpoint);
}

}  // namespace chunked::detail
