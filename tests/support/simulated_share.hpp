#pragma once

#include <support/simulated_cluster.hpp>
#include <support/simulated_executor.hpp>

#include <chunked/detail/setup/run_call.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

namespace test {

/// Simulated GPUs of several speeds that share a job.
struct simulated_share {
  /// With the blocks' times at speed 1.
  simulated_job job;
  std::vector<double> speeds;
  simulated_network network{};
  /// Sets up each participant's options.
  std::function<void(std::size_t index, chunked::options&)> prepare{};

  struct result {
    std::vector<chunked::report> reports;
    std::vector<std::vector<chunked::detail::index_range>> claims;
    duration elapsed{};  ///< Until the last has returned.
    /// That of all blocks on all places at once, without launches.
    duration ideal{};
    duration claim_waits{};
    std::size_t additions{};
  };

  [[nodiscard]] result run() const {
    result found;
    found.reports.resize(speeds.size());
    found.claims.resize(speeds.size());
    simulated_cluster cluster(speeds.size(), network);
    cluster.run([&](std::size_t index, const chunked::work_share& handle) {
      simulated_job own = job;
      own.block_time = [&](std::uint64_t block) { return job.block_time(block) / speeds[index]; };
      simulated_executor gpu(own);
      chunked::options options;
      options.on_warning = [](const chunked::warning&) {};
      if (prepare) prepare(index, options);
      options.share = handle;
      found.reports[index] = chunked::detail::run_call(job_on_executor{gpu}, &options);
      found.claims[index] = gpu.claims();
      found.elapsed = std::max(found.elapsed, gpu.now());
    });
    for (std::uint64_t block = 0; block < job.blocks; ++block) found.ideal += job.block_time(block);
    found.ideal /=
        std::accumulate(speeds.begin(), speeds.end(), 0.0) * static_cast<double>(job.resident);
    found.claim_waits = cluster.claim_waits();
    found.additions = cluster.additions();
    return found;
  }
};

}  // namespace test
