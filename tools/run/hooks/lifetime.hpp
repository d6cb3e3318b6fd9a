#pragma once

#include "system/driver.hpp"
#include "system/process.hpp"
#include "watching/accounts.hpp"
#include "watching/interrupts.hpp"
#include "watching/time_limit.hpp"
#include "watching/watcher.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <string>

// When the hooks start to act in a process, and when they stop. Until its first launch, a process
// gets no thread, no signal handler and no call of CUDA that it has not made itself.
namespace chunked_run {

inline std::atomic<bool> is_switched_off{};

/// False for a call that a hook only passes on.
inline bool is_programs_call() {
  return !own_calls::are_made() && !is_switched_off.load(std::memory_order_relaxed) &&
         given_settings().has_value();
}

/// Switches the hooks off in any child that is forked from now on. Once the driver has been used,
/// such a child cannot use CUDA, and may find a lock held for ever.
inline void note_use_of_cuda() {
  static const int registered = pthread_atfork(nullptr, nullptr, [] { is_switched_off = true; });
  static_cast<void>(registered);
}

inline void finish_at_exit() {
  // A signal handler may exit in the middle of a hook, which may hold any lock.
  if (own_calls::are_made()) is_switched_off = true;
  if (is_switched_off) return;
  const own_calls own;
  the<watcher>().stop();
  if (the_settings().summary) the<accounts>().print_summary();
}

/// Comes before each launch that may be sliced. Returns false if none can be.
inline bool start_once() {
  static const bool has_started = [] {
    constexpr int oldest_driver = 12040;
    int version = 0;
    CHUNKED_RUN_DRIVER(cuDriverGetVersion)(&version);
    if (version < oldest_driver) {
      say("this needs the driver of CUDA 12.4 (550) or later, but this one is of CUDA " +
          std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10) +
          ". The program runs as it is, and the options have no effect. Update the driver.");
      is_switched_off = true;
      return false;
    }
    note_use_of_cuda();
    // It then runs before what the driver and the program's runtime have registered.
    static_cast<void>(std::atexit(finish_at_exit));
    if (the_settings().has_limit()) attempt("starting --limit", start_time_limit);
    if (the_settings().interrupt)
      attempt("starting --interrupt", [] { the<interrupts>().start(); });
    return true;
  }();
  return has_started;
}

}  // namespace chunked_run
