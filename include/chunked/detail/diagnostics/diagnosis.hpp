#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/diagnostics/cuda_failure.hpp>
#include <chunked/detail/job/executor.hpp>
#include <chunked/detail/platform/symbol.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/devices.hpp>
#include <chunked/duration.hpp>
#include <chunked/error.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>

// Why a launch died, and what to do about it.

namespace chunked::detail {

/// What the host knows of the slices that were in flight. A dead device tells nothing more.
struct last_slices {
  std::uint64_t first{};  ///< Counted from 1.
  std::uint64_t count{};
  duration at_least{};  ///< For which the host was waiting for the first of them.
  duration at_most{};   ///< Since that one was queued.
};

struct likely_cause {
  failure kind{};
  bool is_sure{};
};

inline bool ends_running_launch(cudaError_t code) {
  const failure kind = classify(code);
  return kind == failure::timeout || kind == failure::kernel_fault || code == cudaErrorUnknown;
}

/// A time-out shows as 702, on Windows also as 719 or 999, and a bad access as 700 or 719.
inline likely_cause find_likely_cause(cudaError_t code, const last_slices& slices,
                                      const job_description& job) {
  const watchdog& guard = job.watchdog;
  if (code != cudaErrorLaunchFailure && code != cudaErrorUnknown) return {classify(code), true};
  const bool has_fault_code = code == cudaErrorLaunchFailure;
  if (!guard.limit || slices.count == 0) {
    return {classify(code), has_fault_code && !guard.limit};
  }
  const duration limit = *guard.limit;
  if (slices.at_most < 0.9 * limit) {
    return {classify(code), has_fault_code && slices.at_most < limit / 2};
  }
  // The host was in a callback, so the launch may have died at any time.
  if (has_fault_code && slices.at_least < limit / 2) return {failure::kernel_fault, false};
  // A driver may time a slice together with the one before, and takes seconds to reset the device.
  const bool died_at_limit =
      slices.at_least >= 0.7 * limit && slices.at_least <= limit + duration{5};
  // The first slice may have waited for the stream's earlier work. Windows counts from its request
  // to preempt, so on a device that obeys, a healthy slice may reach the limit and then fault.
  return {failure::timeout, died_at_limit && !guard.assumed && slices.first > 1 && !job.preempts};
}

CHUNKED_DETAIL_COLD inline std::string range_text(const char* unit, index_range range) {
  if (range.size() == 1) return unit + (" " + std::to_string(range.begin));
  return unit + ("s " + std::to_string(range.begin)) + " to " + std::to_string(range.end - 1);
}

CHUNKED_DETAIL_COLD inline std::string describe_failed_slice(const job_description& job,
                                                             const last_slices& slices,
                                                             const cuda_failure& cause) {
  const std::string name = source_name(job.name);
  const std::string callee = (job.unit == work_unit::block ? "the kernel" : "the function") +
                             (name.empty() ? "" : " " + name);
  const std::string number = std::to_string(slices.first);
  if (slices.count == 0) {
    return "the device failed before slice " + number + " of " + callee + ": " + cause.reason() +
           ".";
  }
  return "slice " + number + " of " + callee +
         (slices.count > 1 ? ", or the one queued behind it," : "") + " died " +
         to_text(slices.at_most) + " after it was queued: " + cause.reason() + ".";
}

CHUNKED_DETAIL_COLD inline std::string describe_running_work(const job_description& job,
                                                             const running_work& running) {
  const char* const unit = job.unit == work_unit::range ? "item" : "block";
  std::string text = running.fresh.size() != 0 ? range_text(unit, running.fresh) : "";
  if (running.suspended != 0) {
    text += (text.empty() ? "" : ", and ") + std::to_string(running.suspended) +
            " suspended among " + range_text(unit, running.suspended_span);
  }
  return text.empty() ? "" : " In play: " + text + ".";
}

CHUNKED_DETAIL_COLD inline std::string shortening_advice(const job_description& job) {
  if (job.unit != work_unit::block) return "give each item less work, or lower the budget";
  if (job.obstacle == nullptr) {
    return "make the kernel's long loop resumable with slice.loop, give each iteration less work, "
           "or lower the budget";
  }
  if (*job.obstacle == '\0') return "lower the budget";
  return std::string("let its threads be suspended, which they cannot be since it has ") +
         job.obstacle;
}

CHUNKED_DETAIL_COLD inline std::string describe_cause(const job_description& job,
                                                      const likely_cause& found) {
  std::string killer = "the watchdog";
  if (job.watchdog.limit) {
    killer += std::string(", whose limit is ") + (job.watchdog.assumed ? "assumed to be " : "") +
              to_text(*job.watchdog.limit) + ",";
  }
  const std::string timed_out = killer + " killed it";
  const std::string faulted = "it, or other work on the device, faulted";
  const std::string shorten = shortening_advice(job);
  const std::string sanitize = "run the program under compute-sanitizer, which shows where";

  const bool is_timeout = found.kind == failure::timeout;
  if (found.is_sure) {
    return " The cause: " + (is_timeout ? timed_out : faulted) + ". Next, " +
           (is_timeout ? shorten : sanitize) + ".";
  }
  const char* lean = is_timeout ? "a time-out is likelier" : "a fault is likelier";
  if (found.kind == failure::cuda) lean = "perhaps the driver reset the device";
  return std::string(" The library cannot be sure of the cause: ") + lean + ". If " + timed_out +
         ", " + shorten + ". If " + faulted + ", " + sanitize + ".";
}

/// If whole warps skip a resumable loop, its barriers meet the kernel's own, which the device takes
/// for illegal.
inline const char* hint_at_skipped_loop(const job_description& job, cudaError_t code) {
  if (code != cudaErrorIllegalInstruction || job.unit != work_unit::block ||
      job.obstacle != nullptr)
    return "";
  return " One known cause is a resumable loop that whole warps skip before a barrier, as in "
         "`if (id < n) slice.loop(...); __syncthreads();`. Have every thread call the loop, if "
         "need be with an empty range.";
}

/// `checkpoint` is a sentence on what a restart would find.
CHUNKED_DETAIL_COLD inline error diagnose(const cuda_failure& cause, const job_description& job,
                                          const last_slices& slices, const running_work& running,
                                          const std::string& checkpoint) {
  const likely_cause found = find_likely_cause(cause.code(), slices, job);
  return {found.kind,
          describe_failed_slice(job, slices, cause) + describe_running_work(job, running) +
              describe_cause(job, found) + hint_at_skipped_loop(job, cause.code()) +
              " The process must restart to use the device again. " + checkpoint,
          cause.code()};
}

}  // namespace chunked::detail
