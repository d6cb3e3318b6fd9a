#pragma once

#include <chunked/detail/executors/cuda_context.hpp>
#include <chunked/detail/executors/workspace.cuh>
#include <chunked/detail/module_local.hpp>

#include <list>
#include <mutex>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

namespace chunked::detail {

/// One job's exclusive use of a workspace in the current CUDA context.
///
/// Workspaces are reused and never freed, because freeing waits for the whole device. They go with
/// their context, at exit or in cudaDeviceReset(); an entry of a dead context never matches again.
class workspace_lease {
 public:
  workspace_lease(context_id context, unsigned ring_log2) {
    {
      const std::scoped_lock lock(idle().mutex);
      auto& entries = idle().entries;
      for (auto candidate = entries.begin(); candidate != entries.end(); ++candidate) {
        if (candidate->context == context && candidate->space.ring_log2() == ring_log2) {
          held_.splice(held_.begin(), entries, candidate);
          return;
        }
      }
    }
    held_.emplace_back(context, ring_log2);
  }

  workspace_lease(const workspace_lease&) = delete;
  workspace_lease& operator=(const workspace_lease&) = delete;

  ~workspace_lease() {
    const std::scoped_lock lock(idle().mutex);
    idle().entries.splice(idle().entries.begin(), held_);
  }

  workspace* operator->() { return &held_.front().space; }

 private:
  struct entry {
    entry(context_id owner, unsigned ring_log2) : context(owner), space(ring_log2) {}

    context_id context;
    workspace space;
  };

  struct pool {
    std::mutex mutex;
    std::list<entry> entries;
  };

  static pool& idle() {
    static auto* const instance = new pool;
    return *instance;
  }

  std::list<entry> held_;  ///< One entry, which moves to and from the pool without allocating.
};

}  // namespace chunked::detail

CHUNKED_DETAIL_END_MODULE_LOCAL
