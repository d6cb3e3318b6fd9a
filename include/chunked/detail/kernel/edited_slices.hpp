#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/job_stream.hpp>
#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/describe_kernel.hpp>
#include <chunked/detail/kernel/queued_slices.hpp>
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

  edited_slices(cuda_api& cuda, workspace_lease& space, const kernel_launch& launch)
      : cuda_(&cuda),
        launch_(launch),
        description_(describe_kernel(cuda, launch)),
        context_(cuda.current_context()),
        traits_(cuda.traits_of(launch.kernel, launch.config, launch.arguments, context_.id)),
        space_(space),
        protocol_(geometry(), job_view(demand())) {}

  [[nodiscard]] const cuda_context& context() const { return context_; }

  [[nodiscard]] job_description describe() const {
    job_description job = description_.job;
    job.launches_from_device = traits_.launches_from_device;
    return job;
  }

  void clear() { cuda_->queue_zeroing(to_clear().begin, to_clear().bytes, stream()); }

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

  // For a queued job. See queued_slices.hpp.

  [[nodiscard]] static bool runs_whole() { return false; }
  static void queue_preparation(cudaStream_t /*stream*/) {}

  slice_launches launches_for(const slice_plan& plan, const queued_terms& terms) {
    queued_view_ = protocol_.view_for_queue(plan, terms.number);
    queued_view_.interrupted = terms.interrupted;
    queued_record_ = terms.record;
    closing_arguments_ = {&queued_view_, static_cast<void*>(&queued_record_)};
    return {{launch_.kernel.address, nullptr, pass(queued_view_), launch_.arguments},
            {helpers().close_slice, nullptr, closing_config(), closing_arguments_.data()},
            &queued_view_.state->steering,
            to_clear()};
  }

  [[nodiscard]] record_reader reader() const {
    return [protocol = protocol_](const slice_record& record) mutable {
      return protocol.close(record, {});
    };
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
    space_.fit(*cuda_, context_.id, mark_words(geometry()));
    slice_view view;
    view.state = space_->state();
    view.interrupted = &view.state->interrupted;
    view.ring = {space_->marks(), description_.ring_log2,
                 static_cast<unsigned>(mark_words(geometry()))};
    view.pool = space_->pool().lay_out(*cuda_, demand);
    if (view.pool.shared_bytes != 0) {
      view.pool.shared_start = space_->shared_start(helpers().shared_start, context_.id, stream());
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

  [[nodiscard]] device_span to_clear() const {
    return space_->to_clear(2 * mark_words(geometry()) * sizeof(word));
  }

  /// Makes a view the kernel's last argument, and returns how to launch that.
  [[nodiscard]] launch_config pass(const slice_view& view) const {
    launch_config config = launch_.config;
    launch_.slice.set(launch_.slice.value, view, config.grid);
    if (!geometry().launches_whole_grid) config.grid = dim3(view.turns);
    return config;
  }

  [[nodiscard]] launch_config closing_config() const {
    return {1, helpers().closing_threads, 0, stream()};
  }

  void launch(const slice_view& view, const workspace::slot& slot) {
    const launch_config config = pass(view);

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
    cuda_->launch(helpers().close_slice, closing_config(), arguments.data(), "queueing a slice");
  }

  cuda_api* cuda_;
  kernel_launch launch_;
  kernel_description description_;
  cuda_context context_;  ///< After the description, which makes a context current.
  kernel_traits traits_;
  workspace_lease& space_;
  slice_protocol protocol_;
  // What launches_for() points to.
  slice_view queued_view_;
  slice_record* queued_record_{};
  std::array<void*, 2> closing_arguments_{};
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
