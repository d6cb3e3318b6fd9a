// The example's search, on its generated proteins.

#include <protein_search/search_kernel.cuh>
#include "gpu_workloads.hpp"
#include "kernel_workload.cuh"

#include <protein_search/edited_search.cuh>
#include <protein_search/generated_data.hpp>
#include <protein_search/uploaded_search.hpp>

namespace bench {
namespace {

using protein::blocks_per_multiprocessor;
using protein::search_task;
using protein::threads_per_block;

/// Takes the place of a slice, and gives the kernel its plain `for` back.
struct plain_loop {
  [[nodiscard]] __device__ static plain_loop per_warp() { return {}; }

  template <class Body, class... Kept>
  __device__ static void loop(int first, int last, const Body& body, Kept&... kept) {
    for (int i = first; i < last; ++i) body(i, kept...);
  }
};

__global__ void __launch_bounds__(threads_per_block, blocks_per_multiprocessor)
    plain_search(search_task task, unsigned first) {
  protein::search_block(task, first + blockIdx.x, plain_loop{});
}

__global__ void __launch_bounds__(threads_per_block, blocks_per_multiprocessor)
    sliced_search(search_task task, chunked::slice slice = {}) {
  slice.enter();
  protein::search_block(task, blockIdx.x, slice);
}

__global__ void __launch_bounds__(threads_per_block, blocks_per_multiprocessor)
    compact_search(search_task task, chunked::compact_slice slice = {}) {
  slice.enter();
  protein::search_block(task, slice.block_index().x, slice);
}

protein::uploaded_search upload_search() {
  const protein::sequences all = protein::generate_input().subjects;
  return {protein::sequences(all.begin(), all.begin() + 256), all};
}

class search_workload final : public exact_workload<int> {
 public:
  void queue_whole() override {
    protein::score_pairs<<<search_.blocks(), threads_per_block>>>(search_.task());
  }

  chunked::report run_rewritten(const chunked::options& options) override {
    return chunked_launch({search_.blocks(), threads_per_block}, options, protein::score_pairs,
                          search_.task());
  }

  chunked::report run_sliced(std::size_t way, const chunked::options& options) override {
    const chunked::launch_shape shape{search_.blocks(), threads_per_block};
    return way == 0 ? chunked_launch(shape, options, sliced_search, search_.task())
                    : chunked_launch(shape, options, compact_search, search_.task());
  }

  [[nodiscard]] int added_registers(std::size_t way) const override {
    return (way == 0 ? registers_of(sliced_search) : registers_of(compact_search)) -
           registers_of(plain_search);
  }

  [[nodiscard]] std::vector<split> splits() override {
    return {split_by_waves(search_.blocks(), wave_of(plain_search, threads_per_block),
                           [this](unsigned first, unsigned count) { queue_blocks(first, count); })};
  }

 private:
  void queue_blocks(unsigned first, unsigned count) {
    plain_search<<<count, threads_per_block>>>(search_.task(), first);
  }

  [[nodiscard]] const example::device_array<int>& result() const override {
    return search_.scores();
  }

  protein::uploaded_search search_ = upload_search();
};

}  // namespace

void add_protein_search(std::vector<workload_entry>& entries) {
  entries.push_back({"protein_search",
                     {"slice", "compact_slice"},
                     loop_targets,
                     [] { return std::make_unique<search_workload>(); },
                     kernel_kind::loops});
}

}  // namespace bench
