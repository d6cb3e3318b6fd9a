#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/module_api.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/index_range.hpp>
#include <chunked/detail/kernel/shape_checks.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/rewritten/first_steps.hpp>
#include <chunked/detail/rewritten/loaded_rewrite.hpp>
#include <chunked/detail/rewritten/original_kernel.hpp>
#include <chunked/detail/rewritten/rewrite_variants.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

namespace chunked::detail {

/// The most registers with which as many warps fit on a multiprocessor as with `used`. Each quarter
/// of a multiprocessor has 512 registers for each lane, and gives them out in eights.
inline unsigned register_cap(unsigned used, unsigned most_warps) {
  const auto warps_with = [&](unsigned registers) {
    return (std::min)((most_warps + 3) / 4, 512 / ((registers + 7) / 8 * 8));
  };
  unsigned cap = (std::clamp)(used, 24U, 255U);
  while (cap < 255 && warps_with(cap + 1) == warps_with(cap)) ++cap;
  return cap;
}

/// The same if only `needed_warps` have to fit. It is at most 32 more, since a rewrite has no use
/// for more than that.
inline unsigned register_cap(unsigned used, unsigned most_warps, unsigned needed_warps) {
  const unsigned tight = register_cap(used, most_warps);
  return std::clamp(512 / ((needed_warps + 3) / 4) / 8 * 8, tight, (std::min)(tight + 32, 255U));
}

/// A batch gets one block for every so many waves of the grid. A grid with enough for two, which is
/// 32 waves, counts as having many waves.
inline constexpr std::uint64_t waves_for_batch = 16;

/// A kernel with no slice in one CUDA context, and the rewrites of it that jobs have needed. Any
/// number of threads may use it.
template <class Lazy = void>
class prepared_kernel {
 public:
  /// What a job launches. All that it points to lasts as long as the prepared kernel.
  struct choice {
    const loaded_rewrite<Lazy>* rewrite{};  ///< Null for the original, as one launch.
    const char* obstacle{};
    cudaFunction_t original{};
    const char* name{};
    std::uint64_t resident{};  ///< Blocks that run at once.
  };

  /// It does its work in the first choose(), so that no other kernel's job waits for that.
  prepared_kernel(module_api& modules, const cuda_context& context, cudaFunction_t function)
      : modules_(&modules), context_(context), function_(function) {}

  /// Refuses a call that the kernel cannot take.
  /// @param saving Null for a job without a checkpoint.
  /// @param is_stressed If so, or with a checkpoint, no loop is short because of the arguments.
  choice choose(cuda_api& cuda, const rewritten_call& call, ptx::suspension wanted,
                const ptx::saving_request* saving, bool is_stressed = false) {
    std::unique_lock lock(mutex_);
    check_call(call);
    const module_api::shared_settings settings =
        modules_->shared_settings_of(original_->function());
    cudaFuncAttributes attributes = original_->attributes();
    attributes.maxDynamicSharedSizeBytes = settings.max_dynamic_bytes;
    check_kernel(attributes, call.config);

    const request asked{wanted,
                        static_cast<int>(volume(call.config.block)),
                        call.config.shared_bytes,
                        call.config.cooperative,
                        settings,
                        saving,
                        saving != nullptr ? saving->key() : std::string(),
                        call.config.block.x % 32 == 0 &&
                            std::uint64_t{call.config.grid.x} * call.config.block.x <= INT32_MAX,
                        saving == nullptr && !is_stressed};
    const ptx::launch_values launch = values_of(call);
    const std::uint64_t blocks = volume(call.config.grid);
    if (last_choice_.original == nullptr || !asked.is_like(last_request_) ||
        blocks < served_blocks_.begin || blocks >= served_blocks_.end ||
        !variants_.last_serves(launch)) {
      last_choice_ = {};
      last_choice_ = choose_anew(cuda, asked, launch, call.config);
      last_request_ = asked;
    }
    if (call.config.cooperative) {
      check_cooperative(attributes, volume(call.config.grid), last_choice_.resident,
                        cuda.attribute(cudaDevAttrCooperativeLaunch) != 0);
    }
    const choice made = last_choice_;
    lock.unlock();
    return with_stack(made);
  }

  /// The same for a call that is not to be sliced.
  cudaFunction_t original_for(const rewritten_call& call) {
    const std::scoped_lock lock(mutex_);
    check_call(call);
    return original_->function();
  }

  /// Rewrites the kernel with no poll in any loop that is short in this call, and compiles nothing.
  CHUNKED_DETAIL_COLD ptx::rewritten_kernel survey(const rewritten_call& call) {
    const std::scoped_lock lock(mutex_);
    check_call(call);
    const ptx::launch_values launch = values_of(call);
    ptx::rewrite_settings settings;
    settings.has_many_waves = settings.finds_undeciding = true;
    settings.launch = &launch;
    return original_->rewrite(settings);
  }

 private:
  struct request {
    ptx::suspension suspends{};
    int threads{};
    std::size_t shared_bytes{};
    bool is_cooperative{};
    module_api::shared_settings settings{};
    const ptx::saving_request* saving{};  ///< It lasts only for the call.
    std::string saving_key{};
    bool has_whole_warps{};
    bool may_assume{};

    [[nodiscard]] bool is_like(const request& other) const {
      return suspends == other.suspends && threads == other.threads &&
             shared_bytes == other.shared_bytes && is_cooperative == other.is_cooperative &&
             settings.max_dynamic_bytes == other.settings.max_dynamic_bytes &&
             settings.carveout == other.settings.carveout && saving_key == other.saving_key &&
             has_whole_warps == other.has_whole_warps && may_assume == other.may_assume;
    }
  };

  static constexpr std::size_t most_static_shared_bytes = 48 << 10;
  /// With room for its alignment.
  static constexpr std::size_t control_bytes = sizeof(ptx::block_control) + 16;

  void check_call(const rewritten_call& call) {
    if (!original_) {
      original_ = std::make_unique<original_kernel<Lazy>>(*modules_, context_, call, function_);
    }
    original_->check_arguments(call);
  }

  /// Recursion gets what the kernel's own frame leaves of the stack. That frame has grown, and a
  /// virtual call takes one more.
  [[nodiscard]] choice with_stack(choice made) const {
    if (made.rewrite == nullptr || !made.rewrite->kernel().is_recursive ||
        modules_->deepen_stack(context_.id, made.rewrite->attributes().localSizeBytes)) {
      return made;
    }
    made.rewrite = nullptr;
    made.obstacle = "recursion, and the device has no memory for a deeper stack";
    return made;
  }

  CHUNKED_DETAIL_COLD choice choose_anew(cuda_api& cuda, const request& asked,
                                         const ptx::launch_values& launch,
                                         const launch_config& config) {
    const auto fitting = [&](cudaFunction_t function, std::size_t more_bytes) {
      return modules_->blocks_per_multiprocessor(function, asked.threads,
                                                 asked.shared_bytes + more_bytes);
    };
    const int before = fitting(original_->function(), 0);
    const auto multiprocessors =
        static_cast<std::uint64_t>(cuda.attribute(cudaDevAttrMultiProcessorCount));
    const std::uint64_t blocks = volume(config.grid);
    const std::uint64_t many =
        2 * waves_for_batch * static_cast<std::uint64_t>(before) * multiprocessors;
    const auto needed = static_cast<int>(
        (std::min)(static_cast<std::uint64_t>(before), (blocks - 1) / multiprocessors + 1));
    ptx::rewrite_settings settings = settings_for(cuda, asked, launch);
    settings.has_many_waves = blocks >= many;
    settings.has_room_in_shared =
        original_->attributes().sharedSizeBytes + control_bytes <= most_static_shared_bytes &&
        fitting(original_->function(), control_bytes) == before;

    // Registers are capped so that as many blocks fit on a multiprocessor as the first job needs. A
    // later job that needs more blocks at once gets a rewrite with the original's occupancy.
    const auto most_warps =
        static_cast<unsigned>(cuda.attribute(cudaDevAttrMaxThreadsPerMultiProcessor)) / 32;
    const auto used = static_cast<unsigned>(original_->attributes().numRegs);
    if (first_cap_ == 0)
      first_cap_ =
          register_cap(used, most_warps,
                       static_cast<unsigned>((std::max)(needed, 1) * ((asked.threads + 31) / 32)));
    settings.registers = first_cap_;
    const loaded_rewrite<Lazy>* rewrite = &load(cuda, asked, settings, config.stream);
    const auto is_cramped = [&] {
      return rewrite->is_sliced() && fitting(rewrite->function(), 0) < needed;
    };
    if (is_cramped()) {
      settings.registers = register_cap(used, most_warps);
      rewrite = &load(cuda, asked, settings, config.stream);
    }
    if (is_cramped()) {
      settings.has_room_in_shared = false;
      rewrite = &load(cuda, asked, settings, config.stream);
    }
    choice made{rewrite, rewrite->kernel().construct.c_str(), original_->function(),
                original_->name().c_str()};
    int after = rewrite->is_sliced() ? fitting(rewrite->function(), 0) : 0;
    if (after == 0 || (after < needed && (asked.is_cooperative || rewrite->kernel().may_wait))) {
      if (rewrite->is_sliced()) {
        made.obstacle = after == 0 ? "blocks that do not fit on the device once it is rewritten"
                                   : "blocks that must run together, and no room to spare";
      }
      made.rewrite = nullptr;
      after = before;
    }
    made.resident =
        (std::max<std::uint64_t>)(1, static_cast<std::uint64_t>(after) * multiprocessors);
    served_blocks_ = settings.has_many_waves ? index_range{many, UINT64_MAX} : index_range{0, many};
    if (after < before && after >= needed) served_blocks_.end = made.resident + 1;
    return made;
  }

  static ptx::rewrite_settings settings_for(cuda_api& cuda, const request& asked,
                                            const ptx::launch_values& launch) {
    const bool is_before_volta = cuda.attribute(cudaDevAttrComputeCapabilityMajor) < 7;
    ptx::rewrite_settings settings{is_before_volta ? ptx::suspension::never : asked.suspends};
    settings.why_never = is_before_volta ? "to run on a device before Volta"
                                         : "more state than half of the free device memory";
    settings.saving = asked.saving;
    settings.has_whole_warps = asked.has_whole_warps;
    if (asked.may_assume) settings.launch = &launch;
    return settings;
  }

  const loaded_rewrite<Lazy>& load(cuda_api& cuda, const request& asked,
                                   const ptx::rewrite_settings& settings, cudaStream_t stream) {
    const loaded_rewrite<Lazy>* const known =
        &variants_.find(cuda, *modules_, *original_, settings, stream);
    if (!known->is_sliced()) return *known;
    const int room = cuda.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) -
                     static_cast<int>(known->attributes().sharedSizeBytes);
    modules_->set_shared_settings(
        known->function(),
        {(std::clamp)(room, 0, asked.settings.max_dynamic_bytes), asked.settings.carveout});
    return *known;
  }

  module_api* modules_;
  cuda_context context_;
  cudaFunction_t function_;
  std::mutex mutex_;
  std::unique_ptr<original_kernel<Lazy>> original_;
  rewrite_variants<Lazy> variants_;
  request last_request_;
  choice last_choice_;
  index_range served_blocks_;  ///< The sizes of grid that `last_choice_` serves.
  unsigned first_cap_{};
};

}  // namespace chunked::detail
