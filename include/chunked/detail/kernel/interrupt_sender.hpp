#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_handles.hpp>
#include <chunked/detail/device/primitives.cuh>

#include <cuda_runtime_api.h>

#include <atomic>

namespace chunked::detail {

/// Tells running launches to end, by a copy on a stream of its own. The thread that cancels or
/// pauses queues that copy itself (see control_state). Blocks and strips read the copied word along
/// with the deadline, and an interrupted slice acts as if its deadline had passed.
///
/// Slices are numbered across all jobs that use the sender, and the device's word holds the last
/// number that is to end. So nothing is cleared on a resume, and a copy that lands late harms no
/// later slice.
///
/// A slice that is not queued behind another still lets its first block in. The run loop launches
/// such a slice after every interrupt, so pauses cannot starve a job.
class interrupt_sender {
 public:
  /// Streams of one priority share a few hardware queues, where the copy could wait for a kernel.
  /// So its stream has the highest priority.
  interrupt_sender(cuda_api& cuda, word* on_device)
      : cuda_(&cuda),
        on_device_(on_device),
        source_(allocate_mapped(cuda, sizeof(word))),
        side_(cuda.create_urgent_stream(), {&cuda}) {}

  /// The number for a slice that is about to be queued on `stream`.
  word number_slice(cudaStream_t stream) {
    if (last_slice_ == 0) {
      constexpr const char* doing = "clearing the job's state";
      const unique_event cleared = make_event(*cuda_, event_use::sleeping);
      cuda_->queue_zeroing(on_device_, sizeof(word), stream);
      cuda_->record(cleared.get(), stream, doing);
      cuda_->queue_wait(side_.get(), cleared.get(), doing);
    }
    return ++last_slice_;
  }

  /// Ends all slices that have a number. Any one thread may call it, while another numbers more.
  void interrupt(const cuda_context& context) noexcept {
    const word last = last_slice_;
    if (last == sent_) return;
    sent_ = last;
    *static_cast<volatile word*>(source_.get()) = last;
    cuda_->queue_copy_in(context, on_device_, source_.get(), sizeof(word), side_.get());
  }

 private:
  cuda_api* cuda_;
  word* on_device_;
  pinned_memory source_;
  unique_stream side_;
  std::atomic<word> last_slice_{};
  word sent_{};
};

}  // namespace chunked::detail
