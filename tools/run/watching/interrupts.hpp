#pragma once

#include "system/process.hpp"
#include "watching/accounts.hpp"
#include "watching/contexts.hpp"
#include "watching/signal_wrapper.hpp"
#include "watching/sliced_launch.hpp"
#include "watching/watcher.hpp"

#include <chunked/control.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <thread>
#include <utility>

namespace chunked_run {

/// --interrupt. A thread cancels every job after each SIGINT, and the next launch lifts the cancel.
class interrupts {
 public:
  /// The one control of all jobs on streams, so that none goes on with what a cancelled one has
  /// left.
  const chunked::control control;

  void start() {
    signal_wrapper::start();
    start_thread([this] {
      for (;;) {
        signal_wrapper::await_arrival();
        answer(signal_wrapper::arrived);
      }
    });
  }

  /// Comes before a kernel's launch, so that no earlier signal cancels it.
  void settle() {
    const std::uint64_t arrived = signal_wrapper::arrived;
    if (is_answered_since(settled_, arrived)) lift(settled_, arrived, [this] { control.reset(); });
  }

  /// The same before a graph's launch. Lifting the cancel would also let the graph's earlier
  /// launches go on, so it first waits for those.
  template <class Await>
  void settle_graphs(const Await& await_earlier_launches) {
    const std::uint64_t arrived = signal_wrapper::arrived;
    if (!is_answered_since(graphs_settled_, arrived)) return;
    if (the<accounts>().has_recorded()) await_earlier_launches();
    lift(graphs_settled_, arrived, [] {
      for (const recorded_jobs& one : the<accounts>().recorded()) one.control.reset();
    });
  }

 private:
  static constexpr std::chrono::microseconds pause{50};
  static constexpr std::chrono::milliseconds patience{2};

  /// Returns whether any signal has come since `settled`, once the thread has answered them.
  [[nodiscard]] bool is_answered_since(std::uint64_t settled, std::uint64_t arrived) const {
    while (answered_ < arrived) std::this_thread::sleep_for(pause);
    return settled < arrived;
  }

  template <class Reset>
  void lift(std::atomic<std::uint64_t>& settled, std::uint64_t arrived, const Reset& reset) {
    const std::scoped_lock lock(mutex_);
    // A later signal is for this launch too.
    if (answered_ != arrived || settled == arrived) return;
    reset();
    settled = arrived;
  }

  void answer(std::uint64_t signals) {
    if (signals == answered_) return;
    attempt("naming the running kernels", tell);
    signal_wrapper::told_of = signals;
    // A thread that waits for a kernel must find the program's handler done, or it might take the
    // results for whole. But that handler may itself wait for the kernel.
    const host_clock::time_point until = host_clock::now() + patience;
    while (signal_wrapper::passed_on < signals && host_clock::now() < until)
      std::this_thread::sleep_for(pause);

    // A thread that destroys a context may be waiting for a job, too.
    const std::shared_lock alive(the<contexts>().lifetime, 5 * patience);
    const std::scoped_lock lock(mutex_);
    attempt("cancelling", [this] {
      control.cancel();
      for (const recorded_jobs& one : the<accounts>().recorded()) one.control.cancel();
    });
    answered_ = signals;
  }

  static void tell() {
    std::set<std::pair<const kernel_account*, bool>> named;
    for (const auto& launch : the<watcher>().all()) {
      if (!launch->is_unfinished()) continue;
      if (named.emplace(&launch->site.of->account, launch->is_sliced()).second) {
        launch->tell_of_interrupt();
      } else if (auto* const job = dynamic_cast<sliced_launch*>(launch.get())) {
        job->leave_untold();
      }
    }
    if (the<accounts>().has_recorded())
      say("Ctrl-C cancels the kernels of any graph that is running, so its results are "
          "incomplete.");
  }

  std::atomic<std::uint64_t> answered_{};
  std::atomic<std::uint64_t> settled_{};
  std::atomic<std::uint64_t> graphs_settled_{};
  std::mutex mutex_;  ///< Keeps a reset apart from a cancel.
};

}  // namespace chunked_run
