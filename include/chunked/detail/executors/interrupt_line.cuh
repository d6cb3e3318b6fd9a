#pragma once

#include <chunked/detail/device/primitives.cuh>
#include <chunked/detail/executors/cuda_check.hpp>
#include <chunked/detail/executors/cuda_context.hpp>
#include <chunked/detail/executors/cuda_handles.hpp>
#include <chunked/detail/module_local.hpp>

#include <cuda_runtime_api.h>

#include <atomic>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

/// Tells running launches to end, by a copy on a stream of its own.
///
/// Slices are numbered across all jobs that use the line, and the device's word holds the last
/// number that is to end. So nothing is cleared on a resume, and a copy that lands late harms no
/// later slice.
class interrupt_line {
 public:
  explicit interrupt_line(word* on_device) : on_device_(on_device) {
    int lowest = 0;
    int highest = 0;
    cuda_check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "creating a stream");
    // Streams of one priority share a few hardware queues, where the copy could wait for a kernel.
    cudaStream_t stream = nullptr;
    cuda_check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest),
               "creating a stream");
    side_.reset(stream);
  }

  /// The number for a slice that is about to be queued on `stream`.
  word number_slice(cudaStream_t stream) {
    if (last_slice_ == 0) {
      constexpr const char* doing = "clearing the job's state";
      const unique_event cleared = make_event();
      cuda_check(cudaMemsetAsync(on_device_, 0, sizeof(word), stream), doing);
      cuda_check(cudaEventRecord(cleared.get(), stream), doing);
      cuda_check(cudaStreamWaitEvent(side_.get(), cleared.get()), doing);
    }
    return ++last_slice_;
  }

  /// Ends all slices that have a number. Any one thread may call it, while another numbers more.
  void interrupt(const cuda_context& context) noexcept {
    const word last = last_slice_;
    if (last == sent_) return;
    sent_ = last;
    *static_cast<volatile word*>(source_.get()) = last;
    context.visit([this] {
      static_cast<void>(cudaMemcpyAsync(on_device_, source_.get(), sizeof(word),
                                        cudaMemcpyHostToDevice, side_.get()));
      // As for a slice, this makes Windows submit it.
      static_cast<void>(cudaStreamQuery(side_.get()));
    });
  }

 private:
  word* on_device_;
  pinned_memory<word> source_ = allocate_mapped<word>(1);
  unique_stream side_;
  std::atomic<word> last_slice_{};
  word sent_{};
};

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
