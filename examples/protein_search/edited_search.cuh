#pragma once

// The search of search_kernel.cuh again, edited to take a slice. It finishes the checkpoints of
// release 1.0, and the benchmarks compare the two.

#include <protein_search/alignment.cuh>

#include <chunked/chunked.cuh>

#include <cstddef>
#include <cstdint>

namespace protein {

inline constexpr int steps_per_piece = 512;

__device__ inline int count_pieces(const matrix& cells) {
  return ((cells.height - 1) / rows_per_band + 1) *
         ((cells.steps_per_band() - 1) / steps_per_piece + 1);
}

/// One warp fills the next piece of a band, and at the band's end goes on to the next.
__device__ inline void fill_piece(const matrix& cells, const std::int8_t* table, int* edge,
                                  lane_state& state) {
  fill_band(cells, table, edge, min(state.step + steps_per_piece, cells.steps_per_band()), state);
  if (state.step == cells.steps_per_band()) {
    state = {state.first_row + rows_per_band, 0, state.best, 0, 0, {}, {}};
  }
}

/// Each block takes one query and one group of subjects, and each warp one subject at a time. The
/// loops over subjects, bands and pieces are flattened into one, which can stop after any piece.
template <class Slice>
__device__ __forceinline__ void search_block(const search_task& task, unsigned block,
                                             const Slice& slice) {
  __shared__ std::int8_t table[table_size];
  __shared__ int short_edges[warps_per_block][shared_edge_length];
  for (unsigned i = threadIdx.x; i < table_size; i += threads_per_block) table[i] = task.table[i];
  __syncthreads();

  const int warp = static_cast<int>(threadIdx.x) / warp_size;
  const std::size_t query_rank = block / task.groups;
  const unsigned group = block % task.groups;
  const device_sequence query = task.queries.entries[query_rank];
  const auto matrix_for = [=](const device_sequence& subject) {
    return matrix::of(task.queries.residues + query.offset, query.length,
                      task.subjects.residues + subject.offset, subject.length);
  };

  int subject_rank = task.group_starts[group] + warp;
  int pieces = 0;
  for (int rank = subject_rank; rank < task.group_starts[group + 1]; rank += warps_per_block) {
    pieces += count_pieces(matrix_for(task.subjects.entries[rank]));
  }

  lane_state lane{};
  slice.per_warp().loop(
      0, pieces,
      [=](int /*piece*/, int& rank, lane_state& state) {
        const device_sequence subject = task.subjects.entries[rank];
        const matrix cells = matrix_for(subject);
        int* edge = cells.width <= shared_edge_length
                        ? short_edges[warp]
                        : task.long_edges + query_rank * task.long_edges_per_query + subject.offset;
        fill_piece(cells, table, edge, state);
        if (state.first_row < cells.height) return;

        const int score = warp_max(state.best);
        const std::size_t pair = std::size_t{1} * query.index * task.subjects.count + subject.index;
        if (threadIdx.x % warp_size == 0) task.scores[pair] = score;
        rank += warps_per_block;
        state = {};
      },
      subject_rank, lane);
}

}  // namespace protein
