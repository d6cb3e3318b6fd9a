#pragma once

#include <protein_search/sequence.hpp>

#include <chunked/chunked.hpp>

#include <filesystem>
#include <vector>

namespace protein {

struct search_result {
  /// The best local alignment's score, at [query * subjects + subject].
  std::vector<int> scores;
  chunked::report report;
};

enum class launch_mode {
  sliced,  ///< The ordinary kernel as a job.
  edited,  ///< The kernel that takes a slice, as a job.
  single,  ///< The ordinary kernel as one launch.
};

/// It is `sliced`, unless only the edited kernel can finish this checkpoint, as one of release 1.0.
launch_mode mode_for(const std::filesystem::path& checkpoint);

search_result search_on_cpu(const sequences& queries, const sequences& subjects,
                            const chunked::options& options);

/// Runs on the current device.
search_result search_on_gpu(const sequences& queries, const sequences& subjects,
                            const chunked::options& options, launch_mode mode);

/// Shares the search between the GPUs of these numbers. The report sums up all of theirs.
search_result search_on_gpus(const sequences& queries, const sequences& subjects,
                             const chunked::options& options, const std::vector<int>& gpus);

}  // namespace protein
