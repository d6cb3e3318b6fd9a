#pragma once

// The search's kernel. It is ordinary CUDA, and knows nothing of the library that slices it.

#include <protein_search/alignment.cuh>

#include <cstddef>
#include <cstdint>

namespace protein {

/// The score of the best local alignment, which one warp finds band by band.
__device__ inline int align(const matrix& cells, const std::int8_t* table, int* edge) {
  int best = 0;
  for (int first_row = 0; first_row < cells.height; first_row += rows_per_band) {
    lane_state state{first_row, 0, best, 0, 0, {}, {}};
    fill_band(cells, table, edge, cells.steps_per_band(), state);
    best = state.best;
  }
  return warp_max(best);
}

/// Each block takes one query and one group of subjects, and each warp one subject at a time.
static __global__ void __launch_bounds__(threads_per_block, blocks_per_multiprocessor)
    score_pairs(search_task task) {
  __shared__ std::int8_t table[table_size];
  __shared__ int short_edges[warps_per_block][shared_edge_length];
  for (unsigned i = threadIdx.x; i < table_size; i += threads_per_block) table[i] = task.table[i];
  __syncthreads();

  const int warp = static_cast<int>(threadIdx.x) / warp_size;
  const std::size_t query_rank = blockIdx.x / task.groups;
  const unsigned group = blockIdx.x % task.groups;
  const device_sequence query = task.queries.entries[query_rank];
  const int group_end = task.group_starts[group + 1];

  for (int rank = task.group_starts[group] + warp; rank < group_end; rank += warps_per_block) {
    const device_sequence subject = task.subjects.entries[rank];
    const matrix cells = matrix::of(task.queries.residues + query.offset, query.length,
                                    task.subjects.residues + subject.offset, subject.length);
    int* edge = cells.width <= shared_edge_length
                    ? short_edges[warp]
                    : task.long_edges + query_rank * task.long_edges_per_query + subject.offset;
    const int score = align(cells, table, edge);
    const std::size_t pair = std::size_t{1} * query.index * task.subjects.count + subject.index;
    if (threadIdx.x % warp_size == 0) task.scores[pair] = score;
  }
}

}  // namespace protein
