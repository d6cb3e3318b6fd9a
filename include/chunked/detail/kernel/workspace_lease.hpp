#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/kernel/workspace.hpp>

#include <cstddef>
#include <forward_list>
#include <mutex>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// One job's exclusive use of a workspace in the current CUDA context.
///
/// Workspaces are reused, and freed only at the user's request, because freeing waits for the whole
/// device. Otherwise they go with their context, at exit or in cudaDeviceReset(); an entry of a
/// dead context never matches again.
class workspace_lease {
 public:
  workspace_lease(cuda_api& cuda, context_id context, std::size_t mark_words) {
    {
      const std::scoped_lock lock(idle().mutex);
      auto& entries = idle().entries;
      for (auto before = entries.before_begin(), candidate = entries.begin();
           candidate != entries.end(); before = candidate++) {
        if (candidate->context == context && candidate->space.mark_words() >= mark_words) {
          held_.splice_after(held_.before_begin(), entries, before);
          return;
        }
      }
    }
    held_.emplace_front(cuda, context, mark_words);
    inherit_pool();
  }

  workspace_lease(const workspace_lease&) = delete;
  workspace_lease& operator=(const workspace_lease&) = delete;

  ~workspace_lease() {
    const std::scoped_lock lock(idle().mutex);
    idle().entries.splice_after(idle().entries.before_begin(), held_);
  }

  workspace* operator->() { return &held_.front().space; }

  /// Frees the idle workspaces of the current context.
  static void free_idle(cuda_api& cuda) {
    if (!is_any_idle()) return;
    cuda.synchronize_device("freeing idle memory");
    const context_id context = cuda.current_context().id;
    // It is destroyed after the lock, so that jobs can start and end meanwhile.
    std::forward_list<entry> freed;
    const std::scoped_lock lock(idle().mutex);
    auto& entries = idle().entries;
    for (auto before = entries.before_begin(), next = entries.begin(); next != entries.end();) {
      const auto candidate = next++;
      if (candidate->context == context) {
        freed.splice_after(freed.before_begin(), entries, before);
      } else {
        before = candidate;
      }
    }
  }

 private:
  [[nodiscard]] static bool is_any_idle() {
    const std::scoped_lock lock(idle().mutex);
    return !idle().entries.empty();
  }

  /// A workspace whose marks are outgrown hands on its pool, which is far larger than they are.
  void inherit_pool() {
    entry& own = held_.front();
    const std::scoped_lock lock(idle().mutex);
    for (entry& other : idle().entries) {
      if (other.context == own.context && other.space.pool().bytes() > own.space.pool().bytes()) {
        std::swap(own.space.pool(), other.space.pool());
      }
    }
  }

  struct entry {
    entry(cuda_api& cuda, context_id owner, std::size_t mark_words)
        : context(owner), space(cuda, mark_words) {}

    context_id context;
    workspace space;
  };

  struct pool {
    std::mutex mutex;
    std::forward_list<entry> entries;
  };

  static pool& idle() {
    static auto* const instance = new pool;
    return *instance;
  }

  std::forward_list<entry>
      held_;  ///< One entry, which moves to and from the pool without allocating.
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
