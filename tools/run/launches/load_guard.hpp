#pragma once

#include "system/process.hpp"
#include "watching/watched_launch.hpp"
#include "watching/watcher.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>

namespace chunked_run {

/// Comes before the sliced form of a kernel is loaded, which waits for all work in the context.
/// That would never end if a kernel there waits for this launch, or for what the program does after
/// it. So this gives such a kernel some time to end, and then throws.
inline void check_may_load(const launch_site& own) {
  constexpr std::chrono::seconds longest_wait{1};
  for (const auto& other : the<watcher>().all()) {
    const launch_site& site = other->site;
    // One whose code is unknown is suspect only if it can run beside this one.
    if (site.resources != own.resources || !site.may_wait.value_or(site.stream != own.stream))
      continue;
    if (other->is_unfinished()) the<watcher>().catch_up();
    while (other->is_unfinished()) {
      if (host_clock::now() - other->made_at > longest_wait) {
        throw std::runtime_error(
            "loading its sliced form would wait for a running kernel, which may be waiting for it");
      }
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
}

}  // namespace chunked_run
