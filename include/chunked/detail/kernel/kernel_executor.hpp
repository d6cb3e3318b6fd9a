#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/slice_waiter.hpp>
#include <chunked/detail/cuda/stream_executor.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/workspace.hpp>
#include <chunked/detail/kernel/workspace_lease.hpp>

#include <cstdint>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Runs slices as launches of a kernel, and waits for them and interrupts them. `Slices` is
/// edited_slices or rewritten_slices. It sizes the workspace, and knows what a launch is told:
///
///   void clear();                        Queues what readies the device's state for a new job.
///   void launch(plan, number, slot);     Queues the kernel, slot.kernel_ended and what closes it.
///   slice_result read(slot, duration);   Reads its record, given the time between the two events.
///
/// Its other functions are the executor's.
template <class Slices>
class kernel_executor final : public stream_executor {
 public:
  /// What `launch` points to outlives the executor.
  kernel_executor(cuda_api& cuda, const typename Slices::launch_type& launch)
      : stream_executor(cuda, launch.config.stream), slices_(cuda, space_, launch) {}

  [[nodiscard]] job_description describe() const override { return slices_.describe(); }

  void assign(index_range claim) override {
    stream_.submit(slot_for(enqueued_).closed, [this] { clear_once(); });
    slices_.assign(claim);
  }

  void enqueue(const slice_plan& plan) override {
    const workspace::slot slot = slot_for(enqueued_);
    stream_.submit(slot.closed, [&] {
      clear_once();
      slices_.launch(plan, space_->interrupts().number_slice(stream_.get()), slot);
    });
    ++enqueued_;
  }

  slice_result wait() override {
    const workspace::slot slot = slot_for(finished_);
    waiter_.wait_for(slot.closed, poll_task_, alarm_);
    ++finished_;
    // The closing kernel may have queued behind other streams' work, which is not the slice's time.
    return slices_.read(slot, cuda_->time_between(slot.kernel_ended, slot.closed));
  }

  [[nodiscard]] running_work running() const override { return slices_.running(); }

  void save(saved_work& saved, memory_copier& memory) override { slices_.save(saved, memory); }

  void restore(const saved_work& saved, memory_copier& memory) override {
    slices_.restore(saved, memory);
    has_state_ = true;
  }

  void check_restored_loops() override {
    slices_.check_restored_loops(stream_, slot_for(enqueued_));
  }

  void note_finish() override { waiter_.note_finish(); }

  void interrupt() noexcept override { space_->interrupts().interrupt(slices_.context()); }

  void await_in_flight() noexcept override {
    if (finished_ == enqueued_) return;
    cuda_->synchronize_in(slices_.context(), slot_for(enqueued_ - 1).closed);
  }

 private:
  workspace::slot slot_for(std::uint64_t slice) { return space_->slot_for(slice); }

  void clear_once() {
    if (!std::exchange(has_state_, true)) slices_.clear();
  }

  workspace_lease space_;
  Slices slices_;
  slice_waiter waiter_{*cuda_, slices_.context()};
  std::uint64_t enqueued_{};
  std::uint64_t finished_{};
  bool has_state_{};  ///< It has been cleared or restored.
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
