#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/job_stream.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/cuda/stream_executor.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/kernel/describe_kernel.hpp>
#include <chunked/detail/kernel/queued_slices.hpp>
#include <chunked/detail/kernel/workspace_lease.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/rewritten/kernel_cache.hpp>
#include <chunked/detail/rewritten/loop_shares.hpp>
#include <chunked/detail/rewritten/record_rings.hpp>
#include <chunked/detail/rewritten/ticket_ledger.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

[[noreturn]] CHUNKED_DETAIL_COLD inline void refuse_one_launch(const char* obstacle) {
  throw error(
      failure::misuse,
      ptx::joined({"the kernel runs as one launch, because it has ", obstacle,
                   ". So it can neither be shared nor have a checkpoint. Change that, or leave out "
                   "options.share and options.checkpoint."}));
}

/// The `Slices` of a kernel_executor for a kernel with no slice. saved_slices adds a checkpoint.
template <class Lazy = void>
class rewritten_slices {
 public:
  struct launch_type {
    module_api* modules;
    const rewritten_call* call;
    launch_config config;
    ptx::suspension suspends;
    /// Whether it is shared or has a checkpoint, neither of which one launch of the original can.
    bool needs_slices{};
    const ptx::saving_request* saving{};
    bool is_stressed{};
  };

  rewritten_slices(cuda_api& cuda, workspace_lease& space, const launch_type& launch)
      : cuda_(&cuda),
        space_(space),
        modules_(launch.modules),
        call_(launch.call),
        config_(launch.config),
        is_saved_(launch.saving != nullptr) {
    modules_->ensure_context();
    context_ = cuda.current_context();
    kernel_ = &kernel_cache<Lazy>::find(*modules_, context_, *launch.call);
    job_ = describe_device_job(cuda);
    job_.identity = kernel_;
    // A queued job is set up on another stream than its own.
    rewritten_call call = *launch.call;
    call.config = config_;
    if (!set_up(kernel_->choose(cuda, call, launch.suspends, launch.saving, launch.is_stressed))) {
      set_up(kernel_->choose(cuda, call, ptx::suspension::never, launch.saving));
    }
    if (launch.needs_slices && chosen_.rewrite == nullptr) refuse_one_launch(chosen_.obstacle);
    arguments_.assign(launch.call->arguments, launch.call->arguments + launch.call->count + 1);
    arguments_.back() = &slice_;
  }

  rewritten_slices(const rewritten_slices&) = delete;
  rewritten_slices& operator=(const rewritten_slices&) = delete;
  ~rewritten_slices() = default;

  [[nodiscard]] const cuda_context& context() const { return context_; }
  [[nodiscard]] job_description describe() const { return job_; }

  void clear() {
    if (chosen_.rewrite == nullptr) return;
    cuda_->queue_zeroing(slice_.state, controls_offset, config_.stream);
    chosen_.rewrite->queue_constants(config_.stream);
  }

  void launch(const slice_plan& plan, word number, const workspace::slot& slot) {
    if (chosen_.rewrite == nullptr) {
      // Nothing on the device times the original, so the two events stand around it.
      cuda_->record(slot.kernel_ended, config_.stream, queueing);
      return modules_->launch(chosen_.original, config_, arguments_.data(), launching);
    }
    ledger_.open(plan, slice_);
    slice_.number = number;
    slice_.record = reinterpret_cast<ptx::ticket_record*>(slot.record_on_device);
    const slice_launches made = launches();
    const graph_kernel& kernel = made.kernel;
    const graph_kernel& closing = made.closing;
    modules_->launch(kernel.function, kernel.config, kernel.arguments, launching);
    cuda_->record(slot.kernel_ended, config_.stream, queueing);
    modules_->launch(closing.function, closing.config, closing.arguments, queueing);
  }

  slice_result read(const workspace::slot& slot, duration between_events) {
    if (chosen_.rewrite == nullptr) return {{between_events, job_.geometry.blocks}};
    return ledger_.close(as_ticket_record(*slot.record), between_events);
  }

  [[nodiscard]] running_work running() const {
    return chosen_.rewrite != nullptr ? ledger_.running()
                                      : running_work{{0, job_.geometry.blocks}, 0, {}};
  }

  void assign(index_range claim) {
    const ptx::ticket_state state = state_at(claim.begin);
    cuda_->copy(slice_.state, &state, offsetof(ptx::ticket_state, waiting), config_.stream,
                "starting on a claim");
    ledger_.set_fresh(claim);
  }

  // A job without a checkpoint calls neither, and no rewritten kernel needs a trial launch.
  static void save(saved_work& /*saved*/, memory_copier& /*memory*/) {}
  static void restore(const saved_work& /*saved*/, memory_copier& /*memory*/) {}
  static void check_restored_loops(const job_stream& /*queue*/, const workspace::slot& /*slot*/) {}

  // For a queued job. See queued_slices.hpp.

  [[nodiscard]] bool runs_whole() const { return chosen_.rewrite == nullptr; }

  void queue_preparation(cudaStream_t stream) const {
    if (chosen_.rewrite != nullptr) chosen_.rewrite->queue_constants(stream);
  }

  slice_launches launches_for(const slice_plan& plan, const queued_terms& terms) {
    if (chosen_.rewrite == nullptr) {
      return {{nullptr, chosen_.original, config_, arguments_.data()},
              {},
              nullptr,
              space_->to_clear(0)};
    }
    ledger_.open_for_queue(plan, terms.is_first, slice_);
    slice_.interrupted = terms.interrupted;
    slice_.number = terms.number;
    slice_.record = reinterpret_cast<ptx::ticket_record*>(terms.record);
    most_turns_ = (std::max)(most_turns_, slice_.turns);
    const std::uint64_t controls = most_turns_ * chosen_.rewrite->kernel().global_control_bytes;
    slice_launches made = launches();
    made.steering = &slice_.state->steering;
    made.to_clear = space_->to_clear(controls_offset + ptx::round_up(controls, 16));
    return made;
  }

  [[nodiscard]] record_reader reader() const {
    if (chosen_.rewrite == nullptr) return [](const slice_record&) { return slice_result{}; };
    return [ledger = ledger_](const slice_record& bytes) mutable {
      const ptx::ticket_record record = as_ticket_record(bytes);
      ledger.skip_to(record);
      return ledger.close(record, {});
    };
  }

 protected:
  using choice = typename prepared_kernel<Lazy>::choice;

  static constexpr const char* launching = "launching the kernel";
  static constexpr const char* queueing = "queueing a slice";
  // Where the workspace has an edited kernel's marks, this has the ticket_state, the barrier of
  // grid.sync(), and any controls that lie in global memory.
  static constexpr std::size_t barrier_offset = sizeof(ptx::ticket_state);
  static constexpr std::size_t controls_offset = barrier_offset + 128;
  static constexpr std::size_t bytes_with_controls = std::size_t{8} << 20;
  /// After a cancel, the rest of the blocks of two launches have to be refused.
  static constexpr duration longest_refusal{0.5e-3};

  static ptx::ticket_record as_ticket_record(const slice_record& bytes) {
    static_assert(sizeof(ptx::ticket_record) <= sizeof bytes);
    ptx::ticket_record record{};
    std::memcpy(&record, &bytes, sizeof record);
    return record;
  }

  /// For slice_ as it is now.
  slice_launches launches() {
    launch_config config = config_;
    config.grid = dim3(slice_.turns);
    return {{nullptr, chosen_.rewrite->function(), config, arguments_.data()},
            {nullptr,
             chosen_.rewrite->closing_function(),
             {1, 1, 0, config.stream},
             &arguments_.back()}};
  }

  /// With no block suspended.
  [[nodiscard]] ptx::ticket_state state_at(std::uint64_t next_block) const {
    ptx::ticket_state state{};
    state.started = next_block;
    state.next_x = static_cast<std::uint32_t>(next_block % config_.grid.x);
    state.next_row = static_cast<std::uint32_t>(next_block / config_.grid.x);
    return state;
  }

  /// Returns false if there is no memory for the state of its threads.
  /// @param restored The suspended blocks of a checkpoint, which may come from a larger device.
  bool set_up(const choice& chosen, std::uint64_t restored = 0) {
    chosen_ = chosen;
    job_.name = {chosen.name};
    job_.obstacle = chosen.obstacle;
    job_geometry& geometry = job_.geometry;
    geometry.blocks = geometry.max_window = volume(config_.grid);
    geometry.resident = chosen.resident;
    geometry.skip_cost = guess_skip_cost(chosen.resident);
    const std::uint64_t control_bytes =
        chosen.rewrite != nullptr ? chosen.rewrite->kernel().global_control_bytes : 0;
    const std::size_t bytes =
        control_bytes != 0 || is_saved_ ? bytes_with_controls : controls_offset;
    // A restore asks for no more, and so keeps the workspace, which a cancel may be using.
    space_.fit(*cuda_, context_.id, bytes / (2 * sizeof(word)));
    if (chosen.rewrite == nullptr) return true;

    geometry.max_window =
        (std::max)(4 * chosen.resident,
                   static_cast<std::uint64_t>(longest_refusal / geometry.skip_cost));
    if (control_bytes != 0) {
      geometry.max_window =
          (std::min)(geometry.max_window, (bytes - controls_offset) / control_bytes);
    }
    describe_job_to_device();
    ticket_ledger::dealing deals{
        0, static_cast<std::uint64_t>(cuda_->attribute(cudaDevAttrMultiProcessorCount)),
        config_.cooperative, batch_for(chosen)};
    geometry.resident *= deals.batch;
    geometry.max_window *= deals.batch;
    geometry.skip_cost /= deals.batch;
    ledger_ = ticket_ledger(geometry, deals);
    if (chosen.rewrite->kernel().slicing != ptx::slicing::in_loops) return true;

    pool_demand demand = describe_state(*cuda_, chosen.rewrite->attributes(), config_);
    demand.resident_blocks = (std::max)(demand.resident_blocks, restored);
    demand.resident_warps =
        (std::max)(demand.resident_warps, restored * ((slice_.threads + 31) / 32));
    const record_rings rings(chosen.rewrite->kernel(), demand, config_.shared_bytes);
    std::byte* const memory = space_->pool().reserve(*cuda_, rings.bytes());
    if (memory == nullptr) return false;
    rings.describe_in(slice_, memory);
    share_out_loops<Lazy>(chosen.rewrite->kernel().loops, *call_, slice_);
    deals.most_waiting = demand.resident_blocks;
    ledger_ = ticket_ledger(geometry, deals);
    return true;
  }

  /// Long batches of a small grid would leave much of the device idle at its end.
  [[nodiscard]] std::uint32_t batch_for(const choice& chosen) const {
    return static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(volume(config_.grid) / (waves_for_batch * chosen.resident), 1,
                                  chosen.rewrite->kernel().longest_batch));
  }

  void describe_job_to_device() {
    auto* const memory = reinterpret_cast<std::byte*>(space_->marks());
    slice_ = {};
    slice_.state = reinterpret_cast<ptx::ticket_state*>(memory);
    slice_.interrupted = &space_->state()->interrupted;
    slice_.controls = memory + controls_offset;

    slice_.grid_x = config_.grid.x;
    slice_.grid_y = config_.grid.y;
    slice_.grid_z = config_.grid.z;
    slice_.threads = static_cast<std::uint32_t>(volume(config_.block));
    slice_.block_record_count = slice_.warp_record_count = 1;
    if (!config_.cooperative) return;
    // The driver's own workspace starts anew in each launch.
    const auto barrier = reinterpret_cast<std::uint64_t>(memory + barrier_offset);
    slice_.grid_barrier_high = static_cast<std::uint32_t>(barrier >> 32);
    slice_.grid_barrier_low = static_cast<std::uint32_t>(barrier);
  }

  cuda_api* cuda_;
  workspace_lease& space_;
  module_api* modules_;
  const rewritten_call* call_;
  launch_config config_;
  bool is_saved_;
  cuda_context context_;
  prepared_kernel<Lazy>* kernel_{};
  choice chosen_;
  job_description job_;
  ticket_ledger ledger_;
  ptx::slice_parameters slice_{};
  std::uint32_t most_turns_{};    ///< Of the launches of a queued job.
  std::vector<void*> arguments_;  ///< With the slice last, which the original does not read.
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
