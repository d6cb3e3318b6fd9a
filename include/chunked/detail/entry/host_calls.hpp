#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/entry/job_call.hpp>
#include <chunked/detail/entry/shapes.hpp>
#include <chunked/loop_break.hpp>
#include <chunked/report.hpp>

#include <atomic>
#include <cstdint>
#include <type_traits>

// How for_each_cpu and for_each_range hand a host function to the engine.
namespace chunked::detail {

/// Calls a function object that outlives it, and allocates nothing.
template <class Result, class... Params>
class function_ref {
 public:
  template <class Function>
  explicit function_ref(const Function* function)
      : function_(function), call_([](const void* erased, Params... arguments) -> Result {
          return (*static_cast<const Function*>(erased))(arguments...);
        }) {}

  Result operator()(Params... arguments) const { return call_(function_, arguments...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Params...);
};

/// How a run over consecutive items ended.
struct batch_result {
  std::uint64_t ran{};
  bool stopped_early{};
};

/// Runs the item `begin`, and then the others before `end` until `closed` is set.
using batch_function = function_ref<batch_result, std::uint64_t /*begin*/, std::uint64_t /*end*/,
                                    const std::atomic<bool>& /*closed*/>;

struct cpu_call {
  std::uint64_t count;
  callee function;
  batch_function run_batch;
};

template <class Options>
report run_on_cpu(const cpu_call& call, Options job_options);

template <class Function>
batch_result call_for_batch(Function& function, std::uint64_t begin, std::uint64_t end,
                            const std::atomic<bool>& closed) {
  bool stop = false;
  std::uint64_t next = begin;
  do {
    // The plus makes a copy, so that a function that takes a reference cannot move the loop.
    if constexpr (std::is_invocable_v<Function&, std::uint64_t, loop_break>) {
      function(+next, access::make<loop_break>(&stop));
    } else {
      function(+next);
    }
  } while (++next < end && !stop && !closed.load(std::memory_order_relaxed));
  return {next - begin, stop};
}

template <class Options, class Function>
report check_and_run_on_cpu([[maybe_unused]] const item_set& set,
                            [[maybe_unused]] Options job_options,
                            [[maybe_unused]] Function& function) {
  constexpr bool callable = std::is_invocable_v<Function&, std::uint64_t> ||
                            std::is_invocable_v<Function&, std::uint64_t, loop_break>;
  static_assert(callable,
                "for_each_cpu: the function takes (std::uint64_t index) or (std::uint64_t index, "
                "chunked::loop_break stop)");
  if constexpr (callable) {
    const auto batch = [&function](std::uint64_t begin, std::uint64_t end,
                                   const std::atomic<bool>& closed) {
      return detail::call_for_batch(function, begin, end, closed);
    };
    return detail::run_on_cpu(
        {set.count, detail::describe_callee(function, true), batch_function(&batch)}, job_options);
  } else {
    return {};
  }
}

/// Queues the work of the items from `begin` up to `end`.
using range_function =
    function_ref<void, std::uint64_t /*begin*/, std::uint64_t /*end*/, loop_break>;

struct range_call {
  item_set set;
  callee function;
  range_function enqueue;
};

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL

template <class Options>
report run_ranges(const range_call& call, Options job_options);

template <class Options, class Enqueue>
report check_and_run_ranges([[maybe_unused]] const item_set& set,
                            [[maybe_unused]] Options job_options,
                            [[maybe_unused]] Enqueue& enqueue) {
  constexpr bool callable =
      std::is_invocable_v<Enqueue&, std::uint64_t, std::uint64_t, loop_break> ||
      std::is_invocable_v<Enqueue&, std::uint64_t, std::uint64_t>;
  static_assert(callable,
                "for_each_range: the function takes (std::uint64_t begin, std::uint64_t end), and "
                "may take a chunked::loop_break after them");
  if constexpr (callable) {
    const auto range = [&enqueue](std::uint64_t begin, std::uint64_t end,
                                  [[maybe_unused]] loop_break stop) {
      if constexpr (std::is_invocable_v<Enqueue&, std::uint64_t, std::uint64_t, loop_break>) {
        enqueue(+begin, +end, loop_break(stop));
      } else {
        enqueue(+begin, +end);
      }
    };
    return detail::run_ranges({set, detail::describe_callee(enqueue, true), range_function(&range)},
                              job_options);
  } else {
    return {};
  }
}

CHUNKED_DETAIL_END_MODULE_LOCAL

}  // namespace chunked::detail
