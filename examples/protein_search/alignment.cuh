#pragma once

// How one warp fills the Smith-Waterman matrix of two sequences.

#include <protein_search/search_task.hpp>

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

/// One warp fills a band of rows_per_band rows from left to right, from state.step up to `end`.
/// `edge` holds the row above the band, and receives the band's last row.
__device__ inline void fill_band(const matrix& cells, const std::int8_t* table, int* edge, int end,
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
}

__device__ inline int warp_max(int value) {
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

}  // namespace protein
