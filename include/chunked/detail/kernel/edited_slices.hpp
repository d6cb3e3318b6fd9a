#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/job_stream.hpp>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/describe_kernel.hpp>
#include <chunked/detail/kernel/slice_protocol.hpp>
#include <chunked/detail/kernel/workspace_lease.hpp>

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <string>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// The `Slices` of a kernel_executor for a kernel whose last parameter is a slice.
class edited_slices {
 public:
  using launch_type = kernel_launch;

  edited_slices(cuda_api& cuda, const kernel_launch& launch)
      : cuda_(&cuda),
        launch_(launch),
        description_(describe_kernel(cuda, launch)),
        context_(cuda.current_context()),
        traits_(cuda.traits_of(launch.kernel, launch.config, launch.arguments, context_.id)),
        space_(cuda, context_.id, mark_words(geometry())),
        protocol_(geometry(), job_view(demand())) {}

  [[nodiscard]] const cuda_context& context() const { return context_; }
  [[nodiscard]] workspace_lease& space() { return space_; }

  [[nodiscard]] job_description describe() const {
    job_description job = description_.job;
    job.launches_from_device = traits_.launches_from_device;
    return job;
  }

  void clear() { space_->clear(mark_words(geometry()), stream()); }

  void launch(const slice_plan& plan, word number, const workspace::slot& slot) {
    launch(protocol_.open(plan, number), slot);
  }

  slice_result read(const workspace::slot& slot, duration closing_time) {
    return protocol_.close(*slot.record, closing_time);
  }

  [[nodiscard]] running_work running() const { return protocol_.running(); }

  void assign(index_range claim) {
    claim_copier memory(*cuda_, stream());
    protocol_.assign(claim, memory);
  }

  void save(saved_work& saved, memory_copier& memory) {
    protocol_.save(saved, memory);
    saved.shared_layout = shared_layout();
  }

  CHUNKED_DETAIL_COLD void restore(const saved_work& saved, memory_copier& memory) {
    check_shared_layout(saved, shared_layout());
    protocol_ = slice_protocol(geometry(), job_view(with_room_for(demand(), saved)));
    protocol_.restore(saved, memory);
  }

  CHUNKED_DETAIL_COLD void check_restored_loops(const job_stream& queue,
                                                const workspace::slot& slot) {
    const slice_view view = protocol_.trial_view(space_->interrupts().number_slice(stream()));
    queue.submit(slot.closed, [&] { launch(view, slot); });
    cuda_->check(cuda_->synchronize(slot.closed), "resuming from the checkpoint");
    check_trial_record(*slot.record, view);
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

  [[nodiscard]] cudaStream_t stream() const { return launch_.config.stream; }

  slice_view job_view(const pool_demand& demand) {
    slice_view view;
    view.state = space_->state();
    view.ring = {space_->marks(), description_.ring_log2};
    view.loop_marks = space_->marks() + mark_words(geometry());
    view.pool = space_->pool().lay_out(*cuda_, demand);
    if (view.pool.shared_bytes != 0) {
      view.pool.shared_start = space_->shared_start(helpers().shared_start, stream());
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

  void launch(const slice_view& view, const workspace::slot& slot) {
    launch_config config = launch_.config;
    launch_.slice.set(launch_.slice.value, view, config.grid);
    if (!geometry().launches_whole_grid) config.grid = dim3(view.turns);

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
    cuda_->launch(helpers().close_slice, {1, helpers().closing_threads, 0, stream()},
                  arguments.data(), "queueing a slice");
  }

  cuda_api* cuda_;
  kernel_launch launch_;
  kernel_description description_;
  cuda_context context_;  ///< After the description, which makes a context current.
  kernel_traits traits_;
  workspace_lease space_;
  slice_protocol protocol_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
