#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/control/control_state.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/diagnostics/warning_sink.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/detail/job/job_settings.hpp>
#include <chunked/detail/queue/context_queue.hpp>
#include <chunked/detail/queue/job_graph.hpp>
#include <chunked/detail/queue/job_handles.hpp>
#include <chunked/detail/queue/order_sender.hpp>
#include <chunked/detail/queue/queue_registry.hpp>
#include <chunked/detail/sizing/slice_sizer.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Puts one job on a stream, or into the graph that the stream is capturing. It holds the job's
/// lane for as long as it lives.
template <class Slices, class Lazy = void>
class job_queuer {
 public:
  job_queuer(context_queue<Lazy>& queue, const job_settings& settings, cudaStream_t stream,
             const std::optional<stream_capture>& capture)
      : queue_(&queue),
        settings_(&settings),
        stream_(stream),
        capture_(capture ? &*capture : nullptr),
        entry_(&queue.enter(stream, capture)),
        lock_(entry_->lane.mutex()) {}

  job_queuer(const job_queuer&) = delete;
  job_queuer& operator=(const job_queuer&) = delete;

  ~job_queuer() {
    if (slot_.board != nullptr) queue_->memory.give_back(slot_);
    queue_->leave(*entry_, job_.get(), is_in_stream_, lock_);
  }

  [[nodiscard]] workspace_lease& space() { return entry_->lane.space(); }

  /// Queues or records the job, and returns its handle. Returns null if it is cancelled already.
  /// @param kernel What has to last as long as the job.
  std::shared_ptr<job_handle> add(Slices& slices, bool is_cooperative,
                                  std::shared_ptr<const void> kernel) {
    const job_description job = slices.describe();
    queue_registry<Lazy>::of_module().prepare_to_listen();
    slot_ = queue_->memory.take_job_slot();
    if (!admit(job, slices.reader(), std::move(kernel))) return nullptr;
    const job_program<Slices> program = plan(slices, job, is_cooperative);
    if (capture_ != nullptr) {
      record(slices, program);
      return std::make_shared<recorded_job_handle<Lazy>>();
    }
    auto handle =
        std::make_shared<stream_job_handle<Lazy>>(*queue_, job_, *settings_->given, job.identity);
    launch(slices, program);
    return handle;
  }

 private:
  /// From here on the control sees the job, so a cancel reaches it and a pause is refused.
  bool admit(const job_description& job, record_reader reader, std::shared_ptr<const void> kernel) {
    const bool is_recorded = capture_ != nullptr;
    control_state& control = *access::contents(settings_->given->control);
    const auto make = [&] { return std::make_shared<order_sender<Lazy>>(*queue_); };
    const auto add = [&](const std::shared_ptr<queued_work>& work, const standing_orders& orders) {
      const bool was_reset = control.forgotten_cancels() != settings_->forgotten_cancels;
      if ((orders.is_cancelled || was_reset) && !is_recorded) return false;
      asked_ = orders.budget ? resolve_budget(*orders.budget) : settings_->budget;
      auto& sender = static_cast<order_sender<Lazy>&>(*work);
      auto made = std::make_shared<tracked_job>(
          tracked_job{{job, std::move(reader), is_recorded ? std::nullopt : std::optional(asked_)},
                      {work, &sender.account()},
                      std::move(kernel),
                      {},
                      is_recorded,
                      false,
                      !is_recorded});
      const auto place = queue_->add(*entry_, made, slot_);
      job_ = std::move(made);
      is_in_lone_series_ = place.is_in_lone_series;
      steering_.number = is_recorded ? 1 : place.number;
      if (is_recorded) {
        steering_.test = entry_->last_account == &sender.account()
                             ? cancel_test::in_graph_after_another
                             : cancel_test::in_graph;
      }
      sender.describe_in(steering_);
      return true;
    };
    return control.admit_queued(queue_, make, add);
  }

  job_program<Slices> plan(Slices& slices, const job_description& job, bool is_cooperative) {
    const duration most = longest_budget(job.watchdog);
    const duration budget = (std::min)(asked_, most);
    const slice_sizer sizer(job.geometry, budget);
    const slice_plan first = sizer.plan_for_queue();
    steering_.state = entry_->lane.state();
    steering_.board = job_->slot.board_on_device;
    steering_.budget_ns = as_steered_time((std::min)(settings_->budget, most));
    steering_.longest_ordered_ns = is_budget_overridden() ? 0 : as_steered_time(most);
    steering_.first_budget_ns = as_steered_time(budget);
    steering_.first_deadline_ns = as_steered_time(first.deadline);
    steering_.rule = sizer.rule_for(first);

    const bool runs_whole = slices.runs_whole();
    const bool is_stressed = settings_->stress && !runs_whole;
    graph_shape shape{graph_start::nothing, runs_whole, is_cooperative,
                      job.obstacle != nullptr && !runs_whole,
                      is_stressed ? stressed_slices + 1 : 1};
    if (capture_ != nullptr || runs_whole || is_cooperative) {
      shape.start = graph_start::steering;
    } else if (!is_stressed && is_in_lone_series_) {
      shape.start = graph_start::first_slice;
    }
    return {slices, shape, first, is_stressed, queue_->kernels, steering_};
  }

  void launch(Slices& slices, const job_program<Slices>& program) {
    reused_graph& graph = entry_->lane.graph_for(program.shape);
    const device_span to_clear = graph.write(program);
    bool uses_lane = true;
    try {
      uses_lane = entry_->lane.clear(to_clear, stream_);
      slices.queue_preparation(stream_);
      graph.launch(stream_);
      uses_lane = true;
      queue_->graphs.mark(job_->slot.marker, stream_);
    } catch (...) {
      // No marker would tell when the lane is free for another stream.
      if (uses_lane) queue_->cuda.await_stream(stream_);
      throw;
    }
    is_in_stream_ = true;
  }

  void record(Slices& slices, const job_program<Slices>& program) {
    graph_api& graphs = queue_->graphs;
    graphs.on_release(
        capture_->graph, [](void* entry) { --static_cast<lane_entry*>(entry)->graphs_alive; },
        entry_);
    // Only now, since no release follows if that call fails.
    ++entry_->graphs_alive;
    slices.queue_preparation(stream_);
    graph_builder builder(graphs, capture_->graph,
                          graphs.capture_of(stream_).value_or(*capture_).last, program.shape);
    const device_span to_clear = program.write(builder.conditions(), builder);
    graphs.continue_after(stream_, builder.last());
    entry_->last_node = builder.last();
    entry_->last_account = job_->account.get();
    queue_registry<Lazy>::of_module().wake();
    if (!entry_->lane.clear(to_clear, queue_->set_up_stream)) return;
    queue_->cuda.await_stream(queue_->set_up_stream);
  }

  context_queue<Lazy>* queue_;
  const job_settings* settings_;
  cudaStream_t stream_;
  const stream_capture* capture_;
  lane_entry* entry_;
  std::unique_lock<std::mutex> lock_;
  job_slot slot_;  ///< Until the job has it.
  std::shared_ptr<tracked_job> job_;
  duration asked_{};
  steering_parameters steering_{};
  bool is_in_lone_series_{};
  bool is_in_stream_{};
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
