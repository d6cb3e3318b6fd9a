#pragma once

#include "launches/kernel.hpp"
#include "launches/kernel_code.hpp"
#include "launches/kernel_table.hpp"
#include "launches/launch_request.hpp"
#include "launches/load_guard.hpp"
#include "launches/recent_kernels.hpp"
#include "system/driver.hpp"
#include "system/process.hpp"
#include "watching/accounts.hpp"
#include "watching/contexts.hpp"
#include "watching/interrupts.hpp"
#include "watching/sliced_launch.hpp"
#include "watching/watcher.hpp"
#include "watching/whole_launch.hpp"

#include <chunked/detail/cuda/job_stream.hpp>
#include <chunked/detail/cuda/runtime_api.hpp>
#include <chunked/detail/entry/job_handle.hpp>
#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/options.hpp>

#include <cuda.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace chunked_run {

/// Decides how one launch runs, and runs it: as a job, or whole. It does one of them exactly once.
class launch_router {
 public:
  using pass_function = std::function<CUresult()>;

  /// @param pass Makes the program's call as it is.
  launch_router(const launch_request& request, const pass_function& pass)
      : request_(&request), pass_(&pass) {}

  CUresult run() {
    attempt("following a launch", [this] { route(); });
    return status_ ? *status_ : (*pass_)();
  }

 private:
  void route() {
    const detail::context_id context = current_context_id();
    if (context == 0 || request_->handle == nullptr) return;
    if (the_settings().interrupt) the<interrupts>().settle();
    const detail::relaxed_capture may_allocate(detail::runtime_api::of_module());
    site_.of = the<kernel_table>().find(request_->handle, context);
    if (!site_.of || !site_.of->parameters.fits(*request_)) return;
    site_.resources = the<contexts>().current(context);
    site_.stream = request_->config.stream;
    turn_ = site_.resources->take_turn(site_.stream);
    kernel& launched = *site_.of;
    if (!launched.why_left_alone.empty()) return leave_alone(launched.why_left_alone);
    code_ = launched.code_in(context, request_->handle);
    if (!code_) return;
    const std::string& why =
        code_->why_left_alone(launched.parameters, *request_, launched.history);
    site_.may_wait = code_->may_wait();
    if (!why.empty()) return leave_alone(why);
    enter_in_history(true);
    if (request_->unknown_attribute) {
      return run_whole("its launch has the attribute " +
                       std::to_string(*request_->unknown_attribute) +
                       " of CUlaunchAttributeID, which a slice cannot keep");
    }
    const kernel_code::call call(*code_, launched.parameters, *request_);
    if (!the_settings().slices_short_launches() && passes_as_short(call.get())) return;
    slice(call.get());
  }

  void enter_in_history(bool can_slice) {
    launch_history& history = site_.of->history;
    // A kernel may have PTX for one kind of GPU and not for another.
    const bool is_never_sliced =
        !can_slice && (!site_.of->why_left_alone.empty() || has_one_kind_of_gpu());
    if (can_slice || is_never_sliced) history.note_context(can_slice);
    history.find_addresses(*request_);
    site_.key = history.key_of(*request_);
    if (is_never_sliced || !the_settings().slices_short_launches())
      recent_kernels::add(request_->handle, *site_.of);
  }

  void leave_alone(const std::string& why) {
    enter_in_history(false);
    run_whole(why);
  }

  bool passes_as_short(const detail::rewritten_call& call) {
    launch_history& history = site_.of->history;
    if (code_->is_provably_short(call)) {
      history.note(site_.key, duration::zero(), the_settings().budget);
      run_whole("its code and its grid make it short", true);
      return true;
    }
    if (!history.has_been_short(site_.key)) code_->tell_of_last_job(history);
    if (!history.has_been_short(site_.key)) return false;
    run_whole("it had been short with the same shape and numbers (see --every-launch)");
    return true;
  }

  void run_whole(const std::string& why, bool is_provably_short = false) {
    kernel& launched = *site_.of;
    const bool is_unknown = !is_provably_short && launched.history.wants_timing(site_.key);
    const bool is_sample =
        !is_unknown && watcher::wants_sample && watcher::wants_sample.exchange(false);
    if (!is_unknown && !is_sample && !the_settings().times_every_launch()) return;
    const std::optional<bool> captures = is_capturing();
    launched.account.count_launch(why, captures.value_or(false));
    if (captures.value_or(true) || the<watcher>().is_stopped()) {
      if (is_sample) watcher::wants_sample = true;
      return;
    }
    const auto launch = std::make_shared<whole_launch>(site_, why);
    the<watcher>().add(launch, is_sample);
    status_ = launch->run(*pass_);
  }

  void slice(const detail::rewritten_call& call) {
    const std::optional<bool> captures = is_capturing();
    if (!captures) return;
    if (!is_in_streams_context()) return run_whole("its stream is not of the current context");
    // A job in a graph has no host thread that could keep a duty cycle.
    chunked::options given = options_with(*captures ? 1 : the_settings().duty);
    try {
      detail::rewritten_call set_up = call;
      set_up.config.stream = site_.resources->set_up_stream();
      if (const char* const obstacle =
              kernel_code::prepare(set_up, given, [this] { check_may_load(site_); })) {
        return run_whole(std::string("it has ") + obstacle);
      }
      *captures ? record(call, given) : run_job(call, given);
    } catch (const std::exception& refusal) {
      // The driver then refuses a wrong launch in its own words.
      if (!status_) return run_whole(message_of(refusal));
    }
    site_.of->account.count_launch({}, *captures);
  }

  void run_job(const detail::rewritten_call& call, chunked::options& given) {
    const auto launch = std::make_shared<sliced_launch>(site_, code_);
    if (signal_wrapper::arrived != signals_before_) {
      // SIGINT came while this launch waited for its turn or was compiled. Another launch may have
      // lifted the cancel since, so this one is dropped here.
      status_ = CUDA_SUCCESS;
      return launch->tell_of_interrupt();
    }
    the<watcher>().add(launch, false);
    status_ = launch->run(call, given);
  }

  /// A failure may leave some of the job's nodes in the graph, so the launch fails with it.
  void record(const detail::rewritten_call& call, chunked::options& given) {
    given.control = the<accounts>().control_for_recording(site_.of->account);
    try {
      detail::queue_rewritten<void>(call, &given, nullptr);
      status_ = CUDA_SUCCESS;
    } catch (const chunked::error& failure) {
      say("recording " + site_.of->account.name + " in a graph fails: " + message_of(failure));
      status_ = status_for(failure);
    }
    the<watcher>().follow_graphs();
  }

  [[nodiscard]] chunked::options options_with(double duty) const {
    const auto warn = [&account = site_.of->account](const chunked::warning& given) {
      if (given.cause != chunked::warning_cause::started_cancelled) account.warn(given);
    };
    const settings& all = the_settings();
    const auto suspends =
        all.outer_loops ? chunked::suspend_in::outer_loops : chunked::suspend_in::every_loop;
    return {all.budget, {}, warn, all.stress, the<interrupts>().control, duty, {}, {}, suspends};
  }

  /// Nothing for a stream that the driver will refuse.
  [[nodiscard]] std::optional<bool> is_capturing() const {
    cudaStreamCaptureStatus capture{};
    if (cudaStreamIsCapturing(site_.stream, &capture) != cudaSuccess ||
        capture == cudaStreamCaptureStatusInvalidated) {
      return std::nullopt;
    }
    return capture == cudaStreamCaptureStatusActive;
  }

  static bool has_one_kind_of_gpu() {
    static const bool has = [] {
      int count = 0;
      if (cudaGetDeviceCount(&count) != cudaSuccess) return false;
      std::set<std::pair<int, int>> kinds;
      for (int device = 0; device < count; ++device) {
        std::pair<int, int> kind;
        if (cudaDeviceGetAttribute(&kind.first, cudaDevAttrComputeCapabilityMajor, device) !=
                cudaSuccess ||
            cudaDeviceGetAttribute(&kind.second, cudaDevAttrComputeCapabilityMinor, device) !=
                cudaSuccess)
          return false;
        kinds.insert(kind);
      }
      return kinds.size() == 1;
    }();
    return has;
  }

  /// A CUkernel runs in the context of its stream, and a job in the current one.
  [[nodiscard]] bool is_in_streams_context() const {
    CUcontext owner = nullptr;
    return CHUNKED_RUN_DRIVER(cuStreamGetCtx)(site_.stream, &owner) == CUDA_SUCCESS &&
           owner == site_.resources->context.handle;
  }

  const launch_request* request_;
  const pass_function* pass_;
  launch_site site_;
  std::uint64_t signals_before_ = signal_wrapper::arrived;
  std::unique_lock<fair_mutex> turn_;
  std::shared_ptr<kernel_code> code_;
  std::optional<CUresult> status_;  ///< Set once the launch has been made, or has failed for good.
};

}  // namespace chunked_run
