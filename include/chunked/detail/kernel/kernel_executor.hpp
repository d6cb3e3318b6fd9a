#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/slice_waiter.hpp>
#include <chunked/detail/cuda/stream_executor.hpp>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/describe_kernel.hpp>
#include <chunked/detail/kernel/slice_protocol.hpp>
#include <chunked/detail/kernel/workspace_lease.hpp>

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// Runs slices as launches of a kernel whose last parameter is a slice.
class kernel_executor final : public stream_executor {
 public:
  /// What `launch` points to outlives the executor.
  kernel_executor(cuda_api& cuda, const kernel_launch& launch)
      : stream_executor(cuda, launch.config.stream),
        launch_(launch),
        description_(describe_kernel(cuda, launch)),
        context_(cuda.current_context()),
        traits_(cuda.traits_of(launch.kernel, launch.config, launch.arguments, context_.id)),
        space_(cuda, context_.id, mark_words(geometry())),
        protocol_(geometry(), job_view(demand())) {}

  [[nodiscard]] job_description describe() const override {
    job_description job = description_.job;
    job.launches_from_device = traits_.launches_from_device;
    return job;
  }

  void assign(index_range claim) override {
    stream_.submit(space_->slot_for(enqueued_).closed, [this] { clear_once(); });
    claim_copier memory(*cuda_, stream_.get());
    protocol_.assign(claim, memory);
  }

  void enqueue(const slice_plan& plan) override {
    stream_.submit(space_->slot_for(enqueued_).closed, [&] {
      clear_once();
      launch(protocol_.open(plan, space_->interrupts().number_slice(stream_.get())));
    });
    ++enqueued_;
  }

  slice_result wait() override {
    const workspace::slot slot = space_->slot_for(finished_);
    waiter_.wait_for(slot.closed, poll_task_, alarm_);
    ++finished_;
    // The closing kernel may have queued behind other streams' work, which is not the slice's time.
    return protocol_.close(*slot.record, cuda_->time_between(slot.kernel_ended, slot.closed));
  }

  [[nodiscard]] running_work running() const override { return protocol_.running(); }

  void save(saved_work& saved, memory_copier& memory) override {
    protocol_.save(saved, memory);
    saved.shared_layout = shared_layout();
  }

  CHUNKED_DETAIL_COLD void restore(const saved_work& saved, memory_copier& memory) override {
    check_shared_layout(saved, shared_layout());
    protocol_ = slice_protocol(geometry(), job_view(with_room_for(demand(), saved)));
    protocol_.restore(saved, memory);
    has_state_ = true;
  }

  CHUNKED_DETAIL_COLD void check_restored_loops() override {
    const workspace::slot slot = space_->slot_for(enqueued_);
    const slice_view view = protocol_.trial_view(space_->interrupts().number_slice(stream_.get()));
    stream_.submit(slot.closed, [&] { launch(view); });
    cuda_->check(cuda_->synchronize(slot.closed), "resuming from the checkpoint");
    check_trial_record(*slot.record, view);
  }

  void interrupt() noexcept override { space_->interrupts().interrupt(context_); }

  void await_in_flight() noexcept override {
    if (finished_ == enqueued_) return;
    cuda_->synchronize_in(context_, space_->slot_for(enqueued_ - 1).closed);
  }

 private:
  /// Writes the job's state on the device, for a new claim.
  class claim_copier final : public memory_copier {
   public:
    claim_copier(cuda_api& cuda, cudaStream_t stream) : cuda_(&cuda), stream_(stream) {}

    void copy(void* to, const void* from, std::size_t bytes) override {
      cuda_->copy(to, from, bytes, stream_, "starting on a claim");
    }

   private:
    cuda_api* cuda_;
    cudaStream_t stream_;
  };

  [[nodiscard]] const job_geometry& geometry() const { return description_.job.geometry; }
  [[nodiscard]] const helper_kernels& helpers() const { return *launch_.kernel.helpers; }

  [[nodiscard]] pool_demand demand() const {
    pool_demand state = description_.state;
    state.loop_cells = traits_.loop_cells;
    return state;
  }

  void clear_once() {
    if (!std::exchange(has_state_, true)) space_->clear(mark_words(geometry()), stream_.get());
  }

  slice_view job_view(const pool_demand& demand) {
    slice_view view;
    view.state = space_->state();
    view.ring = {space_->marks(), description_.ring_log2};
    view.loop_marks = space_->marks() + mark_words(geometry());
    view.pool = space_->pool().lay_out(*cuda_, demand);
    if (view.pool.shared_bytes != 0) {
      view.pool.shared_start = space_->shared_start(helpers().shared_start, stream_.get());
    }
    view.cooperative = launch_.config.cooperative;
    view.checkpointed = launch_.checkpointed;
    return view;
  }

  /// What decides where the kernel's shared variables lie.
  [[nodiscard]] CHUNKED_DETAIL_COLD facts shared_layout() const {
    const cudaFuncAttributes built =
        cuda_->attributes(launch_.kernel.address, "loading the kernel");
    std::string architecture = "sm_" + std::to_string(built.binaryVersion);
    if (built.ptxVersion != built.binaryVersion) {
      // The driver has most likely compiled it.
      architecture += " from compute_" + std::to_string(built.ptxVersion) + " under driver " +
                      std::to_string(cuda_->driver_version());
    }
    return describe_shared_layout(
        description_.state.shared_bytes,
        {{"compiler", launch_.kernel.compiler}, {"architecture", architecture}});
  }

  void launch(const slice_view& view) {
    launch_config config = launch_.config;
    launch_.slice.set(launch_.slice.value, view, config.grid);
    if (!geometry().launches_whole_grid) config.grid = dim3(view.turns);
    const workspace::slot slot = space_->slot_for(enqueued_);

    // A kernel's first launch may wait for all running ones, and keeps other threads out of CUDA
    // meanwhile. Behind a slice, that would hold up a cancel. Asking for attributes is not enough.
    if (space_->swap_closing_kernel(helpers().close_slice) != helpers().close_slice) {
      close({}, nullptr);
    }
    cuda_->launch(launch_.kernel.address, config, launch_.arguments, "launching the kernel");
    cuda_->record(slot.kernel_ended, config.stream, "queueing a slice");
    close(view, slot.record_on_device);
  }

  void close(slice_view view, slice_record* record) const {
    std::array<void*, 2> arguments{&view, static_cast<void*>(&record)};
    cuda_->launch(helpers().close_slice, {1, helpers().closing_threads, 0, stream_.get()},
                  arguments.data(), "queueing a slice");
  }

  kernel_launch launch_;
  kernel_description description_;
  cuda_context context_;  ///< After the description, which makes a context current.
  kernel_traits traits_;
  workspace_lease space_;
  slice_protocol protocol_;
  slice_waiter waiter_{*cuda_, context_};
  std::uint64_t enqueued_{};
  std::uint64_t finished_{};
  bool has_state_{};  ///< It has been cleared or restored.
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
