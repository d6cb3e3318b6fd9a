#include <protein_search/edited_search.cuh>
#include <protein_search/search.hpp>
#include <protein_search/search_kernel.cuh>
#include <protein_search/uploaded_search.hpp>

#include <chunked/chunked.cuh>

#include <chrono>

namespace protein {
namespace {

using example::check;

/// A checkpoint knows its kernel by this name.
__global__ void __launch_bounds__(threads_per_block, blocks_per_multiprocessor)
    search_kernel(search_task task, chunked::slice slice = {}) {
  slice.enter();
  search_block(task, blockIdx.x, slice);
}

/// The launch that a watchdog kills.
chunked::report launch_once(unsigned blocks, const search_task& task) {
  const auto start = std::chrono::steady_clock::now();
  score_pairs<<<blocks, threads_per_block>>>(task);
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
  const chunked::launch_shape shape{search.blocks(), threads_per_block};
  chunked::options declared = options;
  search.declare(declared.checkpoint);
  chunked::report report;
  if (mode == launch_mode::single) {
    report = launch_once(search.blocks(), search.task());
  } else if (mode == launch_mode::edited) {
    report = chunked_launch(shape, declared, search_kernel, search.task());
  } else {
    report = chunked_launch(shape, declared, score_pairs, search.task());
  }
  return {search.scores().to_vector(), report};
}

}  // namespace protein
