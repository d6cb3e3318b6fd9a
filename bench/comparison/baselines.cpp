#include "baselines.hpp"

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

using chunked::duration;

std::uint64_t whole_steps(double wanted, std::uint64_t most) {
  return static_cast<std::uint64_t>(std::clamp(wanted, 1.0, static_cast<double>(most)));
}

}  // namespace

std::uint64_t tune_once(std::uint64_t steps, duration budget, const timed_launch& trial) {
  for (std::uint64_t size = 1;; size = std::min(2 * size, steps)) {
    const duration took = trial(0, size);
    if (took >= budget / 2 || size == steps) {
      return whole_steps(static_cast<double>(size) * (0.9 * budget / took), steps);
    }
  }
}

void run_in_chunks(std::uint64_t steps, std::uint64_t size, const timed_launch& launch) {
  for (std::uint64_t done = 0; done < steps; done += size) {
    launch(done, std::min(done + size, steps));
  }
}

void run_by_tenths(std::uint64_t steps, duration budget, const timed_launch& launch) {
  const duration target = budget / 1.2;
  double wanted = target.count() * 1e3;
  for (std::uint64_t done = 0; done < steps;) {
    const std::uint64_t size = whole_steps(wanted, steps - done);
    const duration took = launch(done, done + size);
    done += size;
    if (took < 0.8 * target) wanted *= 1.1;
    if (took > 1.2 * target) wanted = std::max(wanted * 0.9, 1.0);
  }
}

void run_by_mean(std::uint64_t steps, duration budget, const timed_launch& launch) {
  duration spent{};
  double wanted = 1;
  for (std::uint64_t done = 0; done < steps;) {
    const std::uint64_t size = whole_steps(wanted, steps - done);
    spent += launch(done, done + size);
    done += size;
    wanted = std::exp2(std::floor(std::log2(budget / spent * static_cast<double>(done))));
  }
}

std::uint64_t sweep_chunk_sizes(std::uint64_t steps, duration budget, duration whole,
                                const std::function<chunk_trial(std::uint64_t)>& trial) {
  const auto scaled = [&](std::uint64_t size, double factor) {
    return whole_steps(static_cast<double>(size) * factor, steps);
  };
  // Down from the size that would fit if the work were even, to the first that does.
  std::uint64_t size = scaled(steps, 0.98 * budget / whole);
  chunk_trial largest = trial(size);
  while (largest.longest > budget && size > 1) {
    size = scaled(size, 0.97 * budget / largest.longest);
    largest = trial(size);
  }
  // And on for as long as smaller ones are faster.
  while (size > 1) {
    const std::uint64_t smaller = scaled(size, 0.7);
    const chunk_trial next = trial(smaller);
    if (next.longest > budget || next.time >= largest.time) break;
    size = smaller;
    largest = next;
  }
  return size;
}

}  // namespace bench
