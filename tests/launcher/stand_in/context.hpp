#pragma once

#include <interpreter/interpreted_cuda.hpp>
#include <interpreter/interpreted_graphs.hpp>

#include <chunked/detail/platform/blocked_signals.hpp>

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

// A stand-in for libcuda.so.1, on the interpreter of PTX. It has what the launcher and the tests'
// programs call. No stream waits for another, and a wrong call ends the process.
//
// Each launch adds a line to the file `launches` in the working folder: its stream, its length in
// simulated milliseconds, and its kernel.
namespace stand_in {

inline void pause() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

/// A device with a thread, which runs one piece of each stream in turn.
class context {
 public:
  /// It returns whether it has ended, and otherwise gets another turn.
  using work = std::function<bool()>;

  context() : thread_(start()) {}
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  ~context() = default;

  /// Returns `use(cuda, graphs)`, between two launches.
  template <class Use>
  auto with_device(const Use& use) {
    ++waiting_;
    const std::scoped_lock lock(device_mutex_);
    --waiting_;
    return use(cuda_, graphs_);
  }

  void queue(CUstream stream, const std::function<void(test::interpreted_cuda&)>& action) {
    push(stream, {[this, action] { return action(cuda_), true; }, false});
  }

  /// The graph's kernels are taken as they are now.
  void queue(CUstream stream, CUgraphExec graph) {
    await([&] { return streams_[stream].empty() || streams_[stream].back().is_graph; });
    CUevent end = with_device([&](auto& /*cuda*/, test::interpreted_graphs& graphs) {
      CUevent marker = graphs.create_marker();
      graphs.launch(graph, stream);
      graphs.mark(marker, stream);
      return marker;
    });
    push(stream, {[this, end] { return graphs_.query_in({}, end) == cudaSuccess; }, true});
  }

  void await(CUstream stream) {
    await([&] { return streams_[stream].empty(); });
  }

  void await_all() {
    await([&] { return unfinished_ == 0; });
  }

  /// Its memory stays, so that a late call is an error and no crash.
  void destroy() {
    await_all();
    id = 0;
    thread_.join();
  }

  std::atomic<unsigned long long> id = ++last_id;  ///< 0 once it is destroyed.

 private:
  struct piece {
    work run;
    bool is_graph;
  };

  static inline std::atomic<unsigned long long> last_id{};

  std::thread start() {
    const chunked::detail::blocked_signals inherited;
    return std::thread([this] { run(); });
  }

  static test::interpreted_gpu slow_gpu() {
    test::interpreted_gpu gpu;
    gpu.lockstep = true;
    gpu.ns_per_round = 100;
    gpu.instruction_limit = UINT64_MAX;
    return gpu;
  }

  template <class Condition, class = decltype(std::declval<Condition>()())>
  void await(const Condition& holds) {
    for (;; pause()) {
      const std::scoped_lock lock(streams_mutex_);
      if (holds()) return;
    }
  }

  void push(CUstream stream, piece next) {
    const std::scoped_lock lock(streams_mutex_);
    streams_[stream].push_back(std::move(next));
    ++unfinished_;
  }

  void run() {
    std::unique_lock lock(streams_mutex_);
    while (id != 0) {
      for (auto& [stream, pieces] : streams_) {
        if (pieces.empty()) continue;
        const work& first = pieces.front().run;
        lock.unlock();
        const bool has_ended = take_turn(stream, first);
        lock.lock();
        if (has_ended) pieces.pop_front();
        unfinished_ -= has_ended ? 1 : 0;
      }
      if (unfinished_ != 0) continue;
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      lock.lock();
    }
  }

  bool take_turn(CUstream stream, const work& first) {
    while (waiting_ != 0) pause();
    const std::scoped_lock lock(device_mutex_);
    const bool has_ended = first();
    for (const test::interpreted_launch& one : std::exchange(cuda_.launches(), {})) {
      std::ofstream("launches", std::ios::app)
          << stream << ' ' << one.length.count() * 1e3 << ' ' << one.kernel << '\n';
    }
    return has_ended;
  }

  std::atomic<int> waiting_{};
  std::mutex device_mutex_;
  test::interpreted_cuda cuda_{slow_gpu()};
  test::interpreted_graphs graphs_{cuda_};

  std::mutex streams_mutex_;
  std::map<CUstream, std::deque<piece>> streams_;
  std::size_t unfinished_{};
  std::thread thread_;
};

inline std::vector<context*>& context_stack() {
  thread_local auto* const stack = new std::vector<context*>{nullptr};
  return *stack;
}

inline context& current() {
  context* const top = context_stack().back();
  if (top == nullptr || top->id == 0) std::abort();
  return *top;
}

/// Runs `use(cuda, graphs)` in the current context.
template <class Use>
CUresult on_device(const Use& use) {
  current().with_device(use);
  return CUDA_SUCCESS;
}

template <class Place, class Value>
CUresult give(Place* place, const Value& value) {
  *place = value;
  return CUDA_SUCCESS;
}

inline std::map<std::string, void*>& exported() {
  static auto* const all = new std::map<std::string, void*>;
  return *all;
}

}  // namespace stand_in

/// Begins the definition of a function that cuGetProcAddress knows too.
#define CHUNKED_STAND_IN(name, ...)                                                 \
  extern "C" CUresult name(__VA_ARGS__);                                            \
  const bool exports_##name =                                                       \
      stand_in::exported().emplace(#name, reinterpret_cast<void*>(&(name))).second; \
  extern "C" CUresult name(__VA_ARGS__)
