#include <protein_search/search.hpp>
#include <protein_search/search_kernel.cuh>
#include <protein_search/uploaded_search.hpp>

#include <chrono>

namespace protein {
namespace {

using example::check;

__global__ void __launch_bounds__(threads_per_block, blocks_per_multiprocessor)
    search_kernel(search_task task, chunked::slice slice = {}) {
  slice.enter();
  search_block(task, blockIdx.x, slice);
}

/// The launch that a watchdog kills.
chunked::report launch_once(unsigned blocks, const search_task& task) {
  const auto start = std::chrono::steady_clock::now();
  search_kernel<<<blocks, threads_per_block>>>(task);
  check(cudaGetLastError(), "cannot launch the search");
  check(cudaStreamSynchronize(nullptr), "the search failed");
  chunked::report report;
  report.slices = 1;
  report.elapsed = report.longest_slice = std::chrono::steady_clock::now() - start;
  return report;
}

}  // namespace

search_result search_on_gpu(const sequences& queries, const sequences& subjects,
                            const chunked::options& options, launch_mode mode) {
  const uploaded_search search(queries, subjects);
  chunked::options declared = options;
  search.declare(declared.checkpoint);
  const chunked::report report = mode == launch_mode::single
                                     ? launch_once(search.blocks(), search.task())
                                     : chunked_launch({search.blocks(), threads_per_block},
                                                      declared, search_kernel, search.task());
  return {search.scores().to_vector(), report};
}

}  // namespace protein
