#include <device_array.hpp>
#include <protein_search/search.hpp>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <future>
#include <string>
#include <utility>

namespace protein {
namespace {

/// No score is negative, and a GPU leaves 0 for the pairs that it has not scored.
void merge(search_result& whole, const search_result& part) {
  whole.scores.resize(part.scores.size());
  std::transform(part.scores.begin(), part.scores.end(), whole.scores.begin(), whole.scores.begin(),
                 [](int a, int b) { return std::max(a, b); });
  chunked::report& report = whole.report;
  report.outcome = part.report.outcome;
  report.restored = part.report.restored;
  report.slices += part.report.slices;
  report.slices_over_budget += part.report.slices_over_budget;
  report.elapsed = std::max(report.elapsed, part.report.elapsed);
  report.longest_slice = std::max(report.longest_slice, part.report.longest_slice);
}

}  // namespace

search_result search_on_gpus(const sequences& queries, const sequences& subjects,
                             const chunked::options& options, const std::vector<int>& gpus) {
  const launch_mode mode = mode_for(options.checkpoint.path);
  // The thread owns its handle, so if it fails before its job, the others do not wait for it.
  const auto search = [&](std::size_t index, chunked::work_share share) {
    chunked::options own = options;
    own.share = std::move(share);
    if (index != 0) own.on_progress = nullptr;
    example::check(cudaSetDevice(gpus[index]), "cannot use GPU " + std::to_string(gpus[index]));
    return search_on_gpu(queries, subjects, own, mode);
  };
  std::vector<std::future<search_result>> parts;
  std::vector<chunked::work_share> shares = chunked::work_share::between_threads(gpus.size());
  parts.reserve(gpus.size());
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    parts.push_back(std::async(std::launch::async, search, index, std::move(shares[index])));
  }

  search_result whole;
  std::exception_ptr echo;
  for (std::future<search_result>& part : parts) {
    try {
      merge(whole, part.get());
    } catch (const chunked::error& problem) {
      // Another thread has the cause.
      if (problem.kind() != chunked::failure::participant) throw;
      echo = std::current_exception();
    }
  }
  if (echo) std::rethrow_exception(echo);
  return whole;
}

}  // namespace protein
