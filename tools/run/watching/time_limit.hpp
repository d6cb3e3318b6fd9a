#pragma once

#include "settings.hpp"
#include "system/process.hpp"
#include "watching/accounts.hpp"
#include "watching/watcher.hpp"

#include <chunked/detail/text.hpp>

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>

// --limit. It has a thread of its own that never calls CUDA: while one thread loads a module, the
// driver holds up the others until the device is idle.
namespace chunked_run {

[[noreturn]] inline void end_over_limit(const kernel_account& kernel) {
  // What the program has printed so far is not lost, unless a thread is stuck in printing.
  if (ftrylockfile(stdout) == 0) static_cast<void>(std::fflush(stdout));
  say(kernel.name + " has run for longer than the limit of " +
      chunked::detail::to_text(the_settings().limit.count()) + " s, so the program ends.");
  if (the_settings().summary) the<accounts>().print_summary();
  _exit(status_over_limit);
}

inline void check_time_limit() {
  const duration limit = the_settings().limit;
  for (const auto& launch : the<watcher>().all()) {
    // The clock is read on either side, since this thread may be held up at any point.
    const host_clock::time_point before = host_clock::now();
    if (!launch->is_running()) continue;
    const host_clock::time_point since = launch->seen_running_at.value_or(host_clock::now());
    launch->seen_running_at = since;
    if (before - since > limit) end_over_limit(launch->site.of->account);
  }
  for (const recorded_jobs& one : the<accounts>().recorded()) {
    if (one.control.progress().elapsed > limit) end_over_limit(*one.of);
  }
}

inline void start_time_limit() {
  start_thread([] {
    for (;;) {
      std::this_thread::sleep_for(
          std::clamp(the_settings().limit / 20, duration{1e-3}, duration{50e-3}));
      attempt("checking --limit", check_time_limit);
    }
  });
}

}  // namespace chunked_run
