#pragma once

#include <chunked/detail/entry/rewritten_call.hpp>
#include <chunked/detail/entry/shapes.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/ptx/work_estimate.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

// Tells a rewritten kernel what share of a thread's work each of its outermost loops is. It
// evaluates the formulas of ../ptx/analyses/loop_work.hpp for the job's arguments.
namespace chunked::detail {

/// The magnitude of an integer in an argument. One of 2^44 or more is taken for an address, and
/// gives 0.
inline double size_of_argument(const ptx::estimate_step& step, const rewritten_call& call) {
  const auto offset = static_cast<std::size_t>((std::max)(step.number, 0.0));
  std::uint64_t value = 0;
  if (step.bytes > sizeof value || step.argument >= call.count ||
      offset + step.bytes > call.sizes[step.argument])
    return 0;
  std::memcpy(&value, static_cast<const std::byte*>(call.arguments[step.argument]) + offset,
              step.bytes);
  if (step.bytes == 4) return std::abs(static_cast<double>(static_cast<std::int32_t>(value)));
  return value >> 44 == 0 ? static_cast<double>(value) : 0;
}

template <class Lazy>
double estimate_work(const std::vector<ptx::estimate_step>& steps, const rewritten_call& call) {
  using kind = ptx::estimate_step::kind;
  std::vector<double> results;
  for (const ptx::estimate_step& step : steps) {
    if (step.is == kind::number) results.push_back(step.number);
    if (step.is == kind::argument) results.push_back(size_of_argument(step, call));
    if (step.is == kind::block_threads) results.push_back(call.config.block.x);
    if (step.is == kind::grid_blocks) results.push_back(call.config.grid.x);
    if (step.is < kind::larger) continue;
    const double second = results.back();
    results.pop_back();
    double& first = results.back();
    if (step.is == kind::larger) first = (std::max)(first, second);
    if (step.is == kind::sum) first += second;
    if (step.is == kind::product) first = (std::min)(first * second, 1e100);
    if (step.is == kind::quotient) first /= (std::max)(second, 1.0);
  }
  return 1 + results.back();
}

/// A loop is weighed against the heaviest way through the kernel that it lies on.
template <class Lazy>
void share_out_loops(const std::vector<ptx::weighed_loop>& loops, const rewritten_call& call,
                     ptx::slice_parameters& slice) {
  std::array<double, ptx::most_weighed_loops> own{};
  std::array<double, ptx::most_weighed_loops> before{};
  std::array<double, ptx::most_weighed_loops> after{};
  const auto precedes = [&](std::size_t first, std::size_t second) {
    return (loops[second].earlier >> first & 1U) != 0;
  };
  for (std::size_t i = 0; i < loops.size(); ++i) {
    own[i] = loops.size() == 1 ? 1 : estimate_work<Lazy>(loops[i].work, call);
    for (std::size_t j = 0; j < i; ++j) {
      if (precedes(j, i)) before[i] = (std::max)(before[i], before[j] + own[j]);
    }
  }
  for (std::size_t i = loops.size(); i-- > 0;) {
    for (std::size_t j = i + 1; j < loops.size(); ++j) {
      if (precedes(i, j)) after[i] = (std::max)(after[i], after[j] + own[j]);
    }
    const double unit = ptx::staging_head::whole_work / (before[i] + own[i] + after[i]);
    // The 1 keeps a report from being 0, which would mean that no loop is ahead of the thread.
    slice.shares[i] = {static_cast<std::uint32_t>(own[i] * unit),
                       static_cast<std::uint32_t>(after[i] * unit) + 1};
  }
}

}  // namespace chunked::detail
