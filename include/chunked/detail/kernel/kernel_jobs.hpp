#pragma once

#include <chunked/detail/checkpoint/identity.hpp>
#include <chunked/detail/checkpoint/job_checkpoint.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/cuda/stream_memory.hpp>
#include <chunked/detail/entry/kernel_call.hpp>
#include <chunked/detail/kernel/describe_kernel.hpp>
#include <chunked/detail/kernel/edited_slices.hpp>
#include <chunked/detail/kernel/kernel_executor.hpp>
#include <chunked/detail/kernel/shape_checks.hpp>
#include <chunked/detail/run/run_loop.hpp>
#include <chunked/detail/setup/run_call.hpp>
#include <chunked/detail/sizing/item_grid.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

// The two kinds of job that launch a kernel with a slice, as run_call() takes them.
CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// A call of chunked_launch.
struct launch_job {
  cuda_api& cuda;
  const kernel_call& call;
  kernel_limits limits{};

  [[nodiscard]] facts shared_shape() const { return shared_shape_of_grid(call.config); }

  [[nodiscard]] bool check_shape() const {
    check_block(call.config.block);
    return count_blocks(call.config.grid, launches_whole_grid(call.slice, call.config)) != 0;
  }

  [[nodiscard]] CHUNKED_DETAIL_COLD checkpoint_subject
  describe(const declared_buffers& declared) const {
    check_arguments(declared, call);
    checkpoint_subject subject;
    subject.memory = std::make_unique<stream_memory>(cuda, call.config.stream);
    subject.identity = identify_launch(cuda.name_of(call.kernel.address), call);
    for (std::size_t i = 0; i < call.described; ++i) {
      subject.objects.all.push_back(call.descriptions[i].object);
    }
    subject.objects.are_arguments = true;
    return subject;
  }

  report run(const job_settings& settings, job_saver& saver) const {
    kernel_launch launch = launch_for(settings);
    launch.checkpointed = saver.is_active();
    kernel_executor<edited_slices> work(cuda, launch);
    return run_job(work, settings, saver);
  }

  [[nodiscard]] kernel_launch launch_for(const job_settings& /*settings*/) const {
    return {call.kernel,      call.config, call.arguments, call.slice, limits,
            work_unit::block, {},          false};
  }

  /// As <<<>>> would, since the slice has not been set.
  void launch_whole() const {
    cuda.launch(call.kernel.address, call.config, call.arguments, "launching the kernel");
  }

  [[nodiscard]] const void* identity() const { return call.kernel.address; }
};

/// A call of for_each.
struct item_job {
  cuda_api& cuda;
  const item_call& call;
  kernel_limits limits{};

  [[nodiscard]] facts shared_shape() const { return shared_shape_of({call.set.count}); }
  [[nodiscard]] bool check_shape() const { return call.set.count != 0; }

  [[nodiscard]] checkpoint_subject describe(const declared_buffers& /*declared*/) const {
    return {identify_items("for_each", call.function.name, call.set.count),
            std::make_unique<stream_memory>(cuda, call.set.stream),
            {{call.function.object}}};
  }

  report run(const job_settings& settings, job_saver& saver) const {
    launch_config config;
    config.stream = call.set.stream;
    const std::size_t parts = settings.sharer != nullptr ? settings.sharer->count() : 1;
    config.block = threads_for((call.set.count - 1) / parts + 1);

    item_grid grid(call.set.count, count_resident(cuda, call.kernel.address, config),
                   config.block.x, limits.fewest_rounds);
    grid.adopt(saver.choose_bands(grid.bands()));
    if (settings.sharer != nullptr) {
      grid.make_room_for_claims();
      settings.sharer->use_item_grid(grid);
    }
    config.grid = grid.blocks();
    config.block = grid.bands().threads;

    std::array<void*, 3> arguments{&grid.bands(), call.function_value, call.slice.value};
    kernel_executor<edited_slices> work(
        cuda, {call.kernel, config, arguments.data(), call.slice, limits, work_unit::device_item,
               call.function.name, saver.is_active()});
    return run_job(work, settings, saver);
  }

  /// Few items get small blocks, to reach every multiprocessor.
  [[nodiscard]] unsigned threads_for(std::uint64_t count) const {
    const auto multiprocessors =
        static_cast<unsigned>(cuda.attribute(cudaDevAttrMultiProcessorCount));
    const std::uint64_t warps = (count - 1) / multiprocessors / warp_lanes + 1;
    return static_cast<unsigned>(
        (std::min<std::uint64_t>)(warps * warp_lanes, limits.item_threads));
  }
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
