#pragma once

#include <chunked/detail/access.hpp>
#include <chunked/detail/executors/range_executor.hpp>
#include <chunked/detail/run/empty_job.hpp>
#include <chunked/detail/run/job_settings.hpp>
#include <chunked/detail/run/run_job.hpp>
#include <chunked/detail/sizing/range_sizer.hpp>
#include <chunked/items.hpp>
#include <chunked/loop_break.hpp>
#include <chunked/options.hpp>
#include <chunked/report.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace chunked {

/// Calls `enqueue(begin, end)` or `enqueue(begin, end, stop)` on this thread for consecutive ranges
/// that cover the items. Each call queues its range's work on the items' stream. Returns when the
/// job has ended.
template <class Enqueue>
report for_each_range(const items& indices, const options& job_options, Enqueue&& enqueue) {
  constexpr bool takes_stop =
      std::is_invocable_v<Enqueue&, std::uint64_t, std::uint64_t, loop_break>;
  constexpr bool callable =
      takes_stop || std::is_invocable_v<Enqueue&, std::uint64_t, std::uint64_t>;
  static_assert(callable,
                "for_each_range: the function takes (std::uint64_t begin, std::uint64_t end), and "
                "may take a chunked::loop_break after them");
  if constexpr (callable) {
    const detail::job_settings settings(job_options);
    const detail::item_set& set = detail::access::contents(indices);
    if (set.count == 0) return detail::run_empty_job(settings);
    detail::range_executor work(
        set, &detail::type_identity<std::decay_t<Enqueue>>,
        [&enqueue](detail::index_range range, [[maybe_unused]] loop_break stop) {
          if constexpr (std::is_invocable_v<Enqueue&, std::uint64_t, std::uint64_t, loop_break>) {
            enqueue(+range.begin, +range.end, loop_break(stop));
          } else {
            enqueue(+range.begin, +range.end);
          }
        });
    return detail::run_job<detail::range_sizer>(work, settings);
  } else {
    return {};
  }
}

template <class Enqueue>
report for_each_range(const items& indices, Enqueue&& enqueue) {
  return chunked::for_each_range(indices, options{}, std::forward<Enqueue>(enqueue));
}

}  // namespace chunked
