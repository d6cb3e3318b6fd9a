#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/kernel/workspace.hpp>

#include <cstddef>
#include <memory>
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
      for (chain* link = &idle().first; *link; link = &(*link)->next) {
        if ((*link)->context == context && (*link)->space.mark_words() >= mark_words) {
          move_first(*link, held_);
          return;
        }
      }
    }
    held_ = std::make_unique<entry>(cuda, context, mark_words);
    inherit_pool();
  }

  workspace_lease(const workspace_lease&) = delete;
  workspace_lease& operator=(const workspace_lease&) = delete;

  ~workspace_lease() {
    const std::scoped_lock lock(idle().mutex);
    move_first(held_, idle().first);
  }

  workspace* operator->() { return &held_->space; }

  /// Frees the idle workspaces of the current context.
  static void free_idle(cuda_api& cuda) {
    if (!is_any_idle()) return;
    cuda.synchronize_device("freeing idle memory");
    const context_id context = cuda.current_context().id;
    // It is destroyed after the lock, so that jobs can start and end meanwhile.
    chain freed;
    const std::scoped_lock lock(idle().mutex);
    for (chain* link = &idle().first; *link;) {
      if ((*link)->context == context) {
        move_first(*link, freed);
      } else {
        link = &(*link)->next;
      }
    }
  }

 private:
  struct entry;
  /// Linked by hand, since the standard lists' headers would take names from users.
  using chain = std::unique_ptr<entry>;

  struct entry {
    entry(cuda_api& cuda, context_id owner, std::size_t mark_words)
        : context(owner), space(cuda, mark_words) {}

    context_id context;
    workspace space;
    chain next;
  };

  struct pool {
    std::mutex mutex;
    chain first;
  };

  static pool& idle() {
    static auto* const instance = new pool;
    return *instance;
  }

  /// Moves the first entry of `from` to the front of `to`, without allocating.
  static void move_first(chain& from, chain& to) noexcept {
    chain moved = std::move(from);
    from = std::exchange(moved->next, std::move(to));
    to = std::move(moved);
  }

  [[nodiscard]] static bool is_any_idle() {
    const std::scoped_lock lock(idle().mutex);
    return idle().first != nullptr;
  }

  /// A workspace whose marks are outgrown hands on its pool, which is far larger than they are.
  void inherit_pool() {
    entry& own = *held_;
    const std::scoped_lock lock(idle().mutex);
    for (entry* other = idle().first.get(); other != nullptr; other = other->next.get()) {
      if (other->context == own.context && other->space.pool().bytes() > own.space.pool().bytes()) {
        std::swap(own.space.pool(), other->space.pool());
      }
    }
  }

  chain held_;  ///< One entry.
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
