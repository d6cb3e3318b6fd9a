#pragma once

#include "code/code_image.hpp"
#include "launches/launch_history.hpp"
#include "launches/launch_request.hpp"
#include "launches/parameter_list.hpp"
#include "system/process.hpp"

#include <chunked/detail/cuda/device_queries.hpp>
#include <chunked/detail/cuda/driver_modules.hpp>
#include <chunked/detail/entry/given_ptx.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/rewritten/first_steps.hpp>

#include <cuda.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace chunked_run {

namespace detail = chunked::detail;

/// One kernel in one context: what the engine has of it, and what its PTX says.
class kernel_code {
 public:
  /// A launch, as the engine takes it.
  class call {
   public:
    call(const kernel_code& code, const parameter_list& parameters, const launch_request& request)
        : arguments_(parameters.arguments(request)),
          made_{nullptr,
                &code.ptx_,
                request.config,
                arguments_.data(),
                parameters.sizes().data(),
                parameters.sizes().size()} {}

    call(const call&) = delete;
    call& operator=(const call&) = delete;
    ~call() = default;

    [[nodiscard]] const detail::rewritten_call& get() const { return made_; }

   private:
    std::vector<void*> arguments_;
    detail::rewritten_call made_;
  };

  kernel_code(CUfunction function, std::shared_ptr<const code_image> image)
      : image_(std::move(image)), ptx_{{}, {}, function} {
    ptx_.find_sources = [this] {
      if (before_rewrite() != nullptr) (*before_rewrite())();
      return image_->sources_of(modules().describe(ptx_.loaded));
    };
  }

  /// Empty if it can be sliced. The first call reads the PTX, but compiles nothing.
  const std::string& why_left_alone(const parameter_list& parameters, const launch_request& request,
                                    launch_history& history) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(is_surveyed_, true)) return reason_;
    try {
      const cudaFuncAttributes built = modules().attributes(ptx_.loaded);
      reason_ = image_->why_without_ptx(
          {static_cast<unsigned>(built.ptxVersion), static_cast<unsigned>(built.binaryVersion)});
      if (reason_.empty()) survey(call(*this, parameters, request).get(), history);
    } catch (const std::exception& refusal) {
      reason_ = message_of(refusal);
    }
    return reason_;
  }

  // The functions below may be called only after why_left_alone().

  /// Whether it has a loop that may wait for another kernel, or for the host. Nothing if unknown.
  [[nodiscard]] std::optional<bool> may_wait() const { return may_wait_; }

  /// Whether the launch has only loops that the rewriter knows to be short, and few waves.
  bool is_provably_short(const detail::rewritten_call& launch) {
    const std::scoped_lock lock(mutex_);
    if (!is_short_if_) return false;
    if (!is_short_if_->hold_for(detail::values_of(launch), ranges_)) return false;
    const std::pair shape(detail::volume(launch.config.block), launch.config.shared_bytes);
    if (shape != last_shape_) {
      resident_ = modules().blocks_per_multiprocessor(ptx_.loaded, static_cast<int>(shape.first),
                                                      shape.second) *
                  detail::device_attribute(cudaDevAttrMultiProcessorCount);
      last_shape_ = shape;
    }
    const auto waves = static_cast<std::uint64_t>(
        std::min(the_settings().budget * short_share / longest_short_wave, 1e6));
    return detail::volume(launch.config.grid) <= waves * static_cast<std::uint64_t>(resident_);
  }

  /// As prepare_rewritten(). It first calls `check`, which may throw, if it has to load anything.
  static const char* prepare(const detail::rewritten_call& launch, const chunked::options& given,
                             const std::function<void()>& check) {
    struct scope {
      ~scope() { before_rewrite() = nullptr; }
    } const checking;
    before_rewrite() = &check;
    return detail::prepare_rewritten<void>(launch, given);
  }

  void note_job(launch_key key, const std::shared_ptr<detail::job_handle>& job) {
    const std::scoped_lock lock(mutex_);
    last_job_ = {key, job};
  }

  /// Enters the last job's time in the history, if that job has finished. The watcher would do so
  /// only some milliseconds after the job's end.
  void tell_of_last_job(launch_history& history) {
    std::unique_lock lock(mutex_);
    const auto [key, last] = last_job_;
    lock.unlock();
    const std::shared_ptr<detail::job_handle> job = last.lock();
    if (!job) return;
    const chunked::progress latest = job->latest();
    if (latest.fraction >= 1) history.note(key, latest.elapsed, the_settings().budget);
  }

 private:
  /// Without a poll, a thread runs some 100,000 cycles' worth of instructions at most.
  static constexpr duration longest_short_wave{1e-3};

  static detail::driver_modules<>& modules() { return detail::driver_modules<>::of_module(); }

  /// The engine fetches the PTX for each rewrite, on the thread that needs that.
  static const std::function<void()>*& before_rewrite() {
    thread_local const std::function<void()>* check = nullptr;
    return check;
  }

  void survey(const detail::rewritten_call& first, launch_history& history) {
    detail::ptx::rewritten_kernel found = detail::survey_rewritten<void>(first);
    for (const std::size_t argument : found.undeciding) history.ignore(argument);
    if (found.slicing != detail::ptx::slicing::not_at_all) may_wait_ = found.may_wait;
    if (found.slicing == detail::ptx::slicing::not_at_all) {
      reason_ = "it has " + found.construct;
    } else if (found.slicing == detail::ptx::slicing::between_blocks && found.construct.empty()) {
      is_short_if_ = std::move(found.assumed);
    }
  }

  std::shared_ptr<const code_image> image_;
  detail::given_ptx ptx_;

  std::mutex mutex_;  ///< Guards what follows. The survey's results then stay as they are.
  bool is_surveyed_{};
  std::string reason_;
  std::optional<bool> may_wait_;
  std::optional<detail::ptx::trip_assumptions> is_short_if_;

  std::vector<detail::ptx::value_range> ranges_;
  std::pair<std::uint64_t, std::size_t> last_shape_;
  int resident_{};
  std::pair<launch_key, std::weak_ptr<detail::job_handle>> last_job_;
};

}  // namespace chunked_run
