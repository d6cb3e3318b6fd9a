#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/cuda_handles.hpp>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/interrupt_sender.hpp>
#include <chunked/detail/kernel/pool_memory.hpp>

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

namespace chunked::detail {

struct device_span {
  void* begin{};
  std::size_t bytes{};
};

/// The memory and events that a kernel job needs: its state, ring and pool on the device, the
/// mapped records of the slices in flight, and the stream for interrupts. A job gets one through a
/// workspace_lease.
class workspace {
 public:
  /// What belongs to one slice in flight.
  struct slot {
    const slice_record* record;
    slice_record* record_on_device;
    cudaEvent_t kernel_ended;
    cudaEvent_t closed;
  };

  /// Comes in few sizes, so that jobs of many sizes do not each leave one behind.
  workspace(cuda_api& cuda, std::size_t mark_words)
      : cuda_(&cuda),
        mark_words_(size_for(mark_words)),
        state_(cuda.allocate(bytes_for(mark_words_)), {&cuda}),
        records_(allocate_mapped(cuda, max_in_flight * sizeof(slice_record))),
        records_on_device_(static_cast<slice_record*>(cuda.device_address(records_.get()))),
        interrupts_(cuda, &state()->interrupted) {
    for (slot_events& events : events_) {
      events = {make_event(cuda, event_use::timing), make_event(cuda, event_use::sleeping)};
    }
  }

  [[nodiscard]] job_state* state() const { return static_cast<job_state*>(state_.get()); }

  /// The most that its ring, and its loop marks, can have.
  [[nodiscard]] std::size_t mark_words() const { return mark_words_; }

  /// The ring and then the loop marks follow the state in one allocation.
  [[nodiscard]] word* marks() const { return reinterpret_cast<word*>(state() + 1); }

  /// What has to be zeros at the start of a job that uses so many bytes from marks() on.
  [[nodiscard]] device_span to_clear(std::size_t mark_bytes) const {
    return {&state()->position, sizeof(job_state) - offsetof(job_state, position) + mark_bytes};
  }

  [[nodiscard]] interrupt_sender& interrupts() { return interrupts_; }

  [[nodiscard]] pool_memory& pool() { return pool_; }

  /// Where a kernel's shared memory starts in the shared window. That differs by card, and no
  /// attribute tells it, so the first call in a context asks the device, with this kernel. No slice
  /// may be in flight but those of queued jobs.
  [[nodiscard]] unsigned shared_start(const void* kernel, context_id context, cudaStream_t stream) {
    constexpr const char* doing = "locating shared memory";
    // Every job loads it, so that running a job once is enough to have all of its kernels loaded.
    static_cast<void>(cuda_->attributes(kernel, doing));
    struct known_starts {
      std::mutex mutex;
      std::map<context_id, unsigned> by_context;
    };
    static auto* const known = new known_starts;
    std::unique_lock lock(known->mutex);
    const auto found = known->by_context.find(context);
    if (found != known->by_context.end()) return found->second;
    lock.unlock();

    const slot first = slot_for(0);
    word* address = &first.record_on_device->window_end;
    void* argument = static_cast<void*>(&address);
    cuda_->launch(kernel, {1, 1, 0, stream}, &argument, doing);
    cuda_->record(first.closed, stream, doing);
    cuda_->check(cuda_->synchronize(first.closed), doing);
    lock.lock();
    return known->by_context[context] = static_cast<unsigned>(first.record->window_end);
  }

  /// Returns the one that was used last. Source files that differ in their compiler each have their
  /// own.
  const void* swap_closing_kernel(const void* kernel) {
    return std::exchange(closing_kernel_, kernel);
  }

  [[nodiscard]] slot slot_for(std::uint64_t slice) const {
    const std::size_t index = slice % max_in_flight;
    return {static_cast<const slice_record*>(records_.get()) + index, records_on_device_ + index,
            events_[index].kernel_ended.get(), events_[index].closed.get()};
  }

 private:
  struct slot_events {
    unique_event kernel_ended;
    unique_event closed;
  };

  [[nodiscard]] static std::size_t bytes_for(std::size_t mark_words) {
    return sizeof(job_state) + 2 * mark_words * sizeof(word);
  }

  /// For grids of up to 65,536 blocks, or a million, or the usual ring, or one of the larger ones.
  [[nodiscard]] static std::size_t size_for(std::size_t mark_words) {
    std::size_t size = std::size_t{1} << 11;
    while (size < mark_words) size *= size < std::size_t{1} << 19 ? 16 : 2;
    return size;
  }

  cuda_api* cuda_;
  std::size_t mark_words_;
  device_memory state_;
  pinned_memory records_;
  slice_record* records_on_device_;
  std::array<slot_events, max_in_flight> events_;
  interrupt_sender interrupts_;
  pool_memory pool_;
  const void* closing_kernel_{};
};

}  // namespace chunked::detail
