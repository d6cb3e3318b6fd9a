#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_handles.hpp>
#include <chunked/detail/cuda/slice_waiter.hpp>
#include <chunked/detail/cuda/stream_executor.hpp>
#include <chunked/detail/entry/host_calls.hpp>
#include <chunked/detail/index_range.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/loop_break.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstdint>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Runs slices as calls of a function that queues work, and times each between two events.
class range_executor final : public stream_executor {
 public:
  range_executor(cuda_api& cuda, const range_call& call)
      : stream_executor(cuda, call.set.stream),
        set_(call.set),
        callee_(call.function),
        function_(call.enqueue) {}

  [[nodiscard]] job_description describe() const override {
    job_description job = on_device_;
    job.geometry.blocks = set_.count;
    job.geometry.max_window = set_.count;
    job.geometry.multiple = set_.multiple;
    job.unit = work_unit::range;
    job.identity = callee_.identity;
    job.name = callee_.name;
    job.geometry.watchdog_limit = job.watchdog.limit;
    return job;
  }

  [[nodiscard]] bool takes_slices() const override { return !stopped_; }

  void assign(index_range claim) override {
    next_ = claim.begin;
    end_ = claim.end;
    running_ = {next_, next_};
  }

  void enqueue(const slice_plan& plan) override {
    const index_range range{next_, next_ + (std::min)(plan.window, end_ - next_)};
    running_.end = range.end;
    slot& own = slot_for(enqueued_);
    stream_.submit(own.ended.get(), [&] {
      cuda_->record(own.began.get(), stream_.get(), "queueing a slice");
      last_recorded_ = own.began.get();
      const duration called = now();
      call_function(range);
      own.host_time = now() - called;
    });
    last_recorded_ = own.ended.get();
    own.items = range.size();
    own.stopped = stopped_;
    next_ = range.end;
    ++enqueued_;
  }

  slice_result wait() override {
    const slot& own = slot_for(finished_);
    waiter_.wait_for(own.ended.get(), poll_task_, alarm_);
    running_.begin += own.items;
    if (++finished_ == enqueued_) last_recorded_ = nullptr;
    slice_result result{{cuda_->time_between(own.began.get(), own.ended.get()), own.items},
                        own.stopped};
    result.measurement.host_time = own.host_time;
    return result;
  }

  [[nodiscard]] running_work running() const override { return {running_, 0, {}}; }

  void save(saved_work& saved, memory_copier& /*memory*/) override {
    saved.waiting.clear();
    append_range(saved.waiting, {next_, end_});
  }

  void restore(const saved_work& saved, memory_copier& /*memory*/) override {
    const std::uint64_t end = saved.claim_end();
    const index_range rest = saved.waiting.empty() ? index_range{end, end} : saved.waiting[0];
    require_fit(saved.suspended.empty() && rest.end == end);
    assign(rest);
  }

  void note_finish() override { waiter_.note_finish(); }

  /// The function's kernels look at no deadline, so a cancel or a pause waits for the ranges in
  /// flight.
  void interrupt() noexcept override {}

  void await_in_flight() noexcept override {
    if (last_recorded_ == nullptr) return;
    cuda_->synchronize_in(context_, last_recorded_);
  }

 private:
  struct slot {
    unique_event began;
    unique_event ended;
    std::uint64_t items{};
    duration host_time{};
    bool stopped{};
  };

  slot make_slot() {
    return {make_event(*cuda_, event_use::timing), make_event(*cuda_, event_use::sleeping)};
  }

  slot& slot_for(std::uint64_t slice) { return slots_[slice % max_in_flight]; }

  /// A launch that fails, with too many threads say, only sets the last error. Left unread, its
  /// range would count as done.
  void call_function(index_range range) {
    const cudaError_t before = cuda_->peek_at_last_error();
    function_(range.begin, range.end, access::make<loop_break>(&stopped_));
    const cudaError_t after = cuda_->peek_at_last_error();
    if (after != before) cuda_->check(after, "a CUDA call or launch in the range function");
  }

  item_set set_;
  callee callee_;
  range_function function_;
  job_description on_device_ = describe_device_job(*cuda_);
  std::array<slot, max_in_flight> slots_{make_slot(), make_slot()};
  /// After the events, whose creation makes a context current.
  cuda_context context_ = cuda_->current_context();
  slice_waiter waiter_{*cuda_, context_};
  cudaEvent_t last_recorded_{};  ///< The last event recorded, while a range is in flight.
  std::uint64_t next_{};
  std::uint64_t end_ = set_.count;
  index_range running_;
  std::uint64_t enqueued_{};
  std::uint64_t finished_{};
  bool stopped_{};
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
