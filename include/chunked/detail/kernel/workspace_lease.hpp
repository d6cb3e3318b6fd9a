#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/cuda_api.hpp>
#include <chunked/detail/kernel/workspace.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// The exclusive use of a workspace in the current CUDA context, by one job or by queued jobs that
/// run one after another.
///
/// Workspaces are reused, and freed only at the user's request, because freeing waits for the whole
/// device. Otherwise they go with their context, at exit or in cudaDeviceReset(); an entry of a
/// dead context never matches again.
class workspace_lease {
 public:
  workspace_lease() = default;
  workspace_lease(const workspace_lease&) = delete;
  workspace_lease& operator=(const workspace_lease&) = delete;

  ~workspace_lease() {
    const std::scoped_lock lock(idle().mutex);
    while (held_) move_first(held_, idle().first);
  }

  /// Makes it one whose marks have this size at least. One that is outgrown stays leased, since
  /// queued jobs may still use it.
  void fit(cuda_api& cuda, context_id context, std::size_t mark_words) {
    if (held_ && held_->space.mark_words() >= mark_words) return;
    if (!take_idle(context, mark_words)) {
      chain made = std::make_unique<entry>(cuda, context, mark_words);
      move_first(made, held_);
      const std::scoped_lock lock(idle().mutex);
      inherit_pool(idle().first.get());
    }
    inherit_pool(held_->next.get());
  }

  workspace* operator->() { return &held_->space; }

  /// Has free_idle() first call this, to end the leases of queued jobs that have ended.
  static void on_freeing(void (*release)(context_id)) { idle().release = release; }

  /// Frees the idle workspaces of the current context.
  static void free_idle(cuda_api& cuda) {
    const auto release = idle().release.load();
    if (release == nullptr && !is_any_idle()) return;
    cuda.synchronize_device("freeing idle memory");
    const context_id context = cuda.current_context().id;
    if (release != nullptr) release(context);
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
    std::atomic<void (*)(context_id)> release{};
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

  bool take_idle(context_id context, std::size_t mark_words) {
    const std::scoped_lock lock(idle().mutex);
    for (chain* link = &idle().first; *link; link = &(*link)->next) {
      if ((*link)->context != context || (*link)->space.mark_words() < mark_words) continue;
      move_first(*link, held_);
      return true;
    }
    return false;
  }

  /// A workspace whose marks are outgrown hands on its pool, which is far larger than they are.
  void inherit_pool(entry* others) {
    entry& own = *held_;
    for (entry* other = others; other != nullptr; other = other->next.get()) {
      if (other->context == own.context && other->space.pool().bytes() > own.space.pool().bytes()) {
        std::swap(own.space.pool(), other->space.pool());
      }
    }
  }

  chain held_;  ///< The one in use comes first.
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
