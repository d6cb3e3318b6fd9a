#pragma once

#include <protein_search/search_task.hpp>

#include <chunked/chunked.cuh>

#include <cstddef>
#include <cstdint>

namespace protein {

/// What a cell passes to the one below it: its score, and that of a gap going on downwards. The
/// gap's is 1 to 12 lower, so the two fit in one word.
__device__ inline int pack_edge(int score, int gap) { return score * 16 + (score - gap); }
__device__ inline int edge_score(int edge) { return edge >> 4; }
__device__ inline int edge_gap(int edge) { return edge_score(edge) - (edge & 15); }

/// The matrix of two sequences. The longer one runs down its side.
struct matrix {
  const residue* rows;
  const residue* columns;
  int height;
  int width;

  __device__ static matrix of(const residue* a, int a_length, const residue* b, int b_length) {
    return a_length > b_length ? matrix{a, b, a_length, b_length}
                               : matrix{b, a, b_length, a_length};
  }

  /// A lane works one column behind the lane above it, so the last one ends this late.
  [[nodiscard]] __device__ int steps_per_band() const { return width + warp_size - 1; }

  [[nodiscard]] __device__ int pieces() const {
    return ((height - 1) / rows_per_band + 1) * ((steps_per_band() - 1) / steps_per_piece + 1);
  }
};

/// Where one lane is in a matrix, and the cells to the left of that. All zeros at the start.
struct lane_state {
  int first_row;  ///< Of the band.
  int step;
  int best;
  int above_left;
  int bottom;
  int left[rows_per_lane];
  int gap_right[rows_per_lane];
};

/// One lane fills its rows of one column, below the edge cell `above`.
__device__ inline void fill_column(const std::int8_t* table, int column_letter,
                                   const int (&letter)[rows_per_lane], int above,
                                   lane_state& state) {
  const int table_row = column_letter * table_stride;
  int diagonal = state.above_left;
  int gap_down = edge_gap(above);
  state.above_left = edge_score(above);
#pragma unroll
  for (int r = 0; r < rows_per_lane; ++r) {
    const int match = max(diagonal + table[table_row + letter[r]], 0);
    const int score = max(max(match, state.gap_right[r]), gap_down);
    diagonal = state.left[r];
    state.left[r] = score;
    state.gap_right[r] = max(state.gap_right[r] - gap_next, score - gap_first);
    gap_down = max(gap_down - gap_next, score - gap_first);
    state.best = max(state.best, score);
  }
  state.bottom = pack_edge(state.left[rows_per_lane - 1], gap_down);
}

/// One warp fills the next piece of a band of rows_per_band rows, from left to right. `edge` holds
/// the row above the band, and receives the band's last row.
__device__ inline void fill_piece(const matrix& cells, const std::int8_t* table, int* edge,
                                  lane_state& state) {
  const int lane = static_cast<int>(threadIdx.x) % warp_size;
  const bool reads_edge = lane == 0 && state.first_row > 0;
  const bool writes_edge = lane == warp_size - 1 && state.first_row + rows_per_band < cells.height;

  int letter[rows_per_lane];
#pragma unroll
  for (int r = 0; r < rows_per_lane; ++r) {
    const int row = state.first_row + lane * rows_per_lane + r;
    letter[r] = row < cells.height ? cells.rows[row] : padding_residue;
  }

  const int end = min(state.step + steps_per_piece, cells.steps_per_band());
  for (int step = state.step; step < end; ++step) {
    // Orders the first lane's read of an edge cell before the last lane's write to it.
    __syncwarp();
    int above = __shfl_up_sync(~0U, state.bottom, 1);
    const int column = step - lane;
    const bool inside = column >= 0 && column < cells.width;
    if (inside) {
      if (lane == 0) above = reads_edge ? edge[column] : 0;
      fill_column(table, cells.columns[column], letter, above, state);
    }
    // Within the branch above, this makes the compiler copy the lane's state in every step.
    if (inside && writes_edge) edge[column] = state.bottom;
  }
  __syncwarp();
  state.step = end;
  if (state.step == cells.steps_per_band()) {
    state = {state.first_row + rows_per_band, 0, state.best, 0, 0, {}, {}};
  }
}

__device__ inline int warp_max(int value) {
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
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
    pieces += matrix_for(task.subjects.entries[rank]).pieces();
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
