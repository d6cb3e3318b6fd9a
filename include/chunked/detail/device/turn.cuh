#pragma once

#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/device/primitives.cuh>

namespace chunked::detail {

/// What a launch holds: the job's grid, that grid from some block on and round again, or one block
/// for each turn.
enum class grid_kind { whole, rotated, compact };

/// Which block of the job a block of the launch stands for. It is derived anew whenever it is
/// needed, so a slice holds no state, may be copied into helpers, and ties up no registers.
struct turn {
  word block;
  unsigned index;  ///< Among the slice's turns. Meaningless for a block that has none.
  bool resumes;    ///< If so, `index` is also its place in the list of suspended blocks.
};

/// Cooperative groups read blockIdx, so a cooperative launch always holds the whole grid.
template <grid_kind Grid>
__device__ bool holds_whole_grid(const slice_view& view) {
  return Grid != grid_kind::compact || view.cooperative;
}

__device__ inline word number_in_launch() {
  const dim3 index = gpu::block_index();
  const dim3 size = gpu::grid_size();
  return index.x + word{size.x} * (index.y + size.y * index.z);
}

/// For a launch that holds the whole grid.
template <grid_kind Grid>
__device__ word number_in_job([[maybe_unused]] const slice_view& view) {
  if constexpr (Grid == grid_kind::rotated) {
    const unsigned number = gpu::block_index().x + view.rotation;
    return number < gpu::grid_size().x ? number : number - gpu::grid_size().x;
  } else {
    return number_in_launch();
  }
}

__device__ inline suspended_block& listed_block(const slice_view& view, unsigned place) {
  return *view.pool.entry(view.state->position.suspended.list, place);
}

/// A quick test for a block of a whole grid, most of which are far from any that has a turn. Each
/// instruction here is paid for by every warp of the grid in every launch.
template <grid_kind Grid>
__device__ bool may_have_turn(const slice_view& view) {
  const job_position& position = view.state->position;
  const word block = number_in_job<Grid>(view);
  if (block - position.frontier < view.steered_turns()) return true;
  // One long block can have millions of finished ones behind it.
  return position.suspended.spans(block) &&
         view.pool.find(position.suspended.list, block) != state_pool::absent;
}

/// For a launch that holds one block for each turn.
__device__ inline turn compact_turn(const slice_view& view) {
  const word frontier = view.state->position.frontier;
  const unsigned suspended = view.suspended();
  const unsigned index = gpu::block_index().x;
  turn own{frontier + (index - suspended), index, index < suspended};
  if (own.resumes) own.block = listed_block(view, index).block;
  return own;
}

template <grid_kind Grid>
__device__ turn find_turn(const slice_view& view) {
  if (!holds_whole_grid<Grid>(view)) return compact_turn(view);
  const job_position& position = view.state->position;
  const word block = number_in_job<Grid>(view);
  if (view.suspended() != 0 && position.suspended.spans(block)) {
    const unsigned place = view.pool.find(position.suspended.list, block);
    if (place != state_pool::absent) return {block, place, true};
  }
  return {block, view.suspended() + static_cast<unsigned>(block - position.frontier), false};
}

__device__ inline bool has_turn(const slice_view& view, const turn& own) {
  return own.resumes || (own.block - view.state->position.frontier < view.fresh_turns() &&
                         own.block < view.block_limit);
}

/// Whether a block that has a turn has been let in.
__device__ inline bool has_entered(const slice_view& view, const turn& own) {
  if (own.resumes) return gpu::load(listed_block(view, own.index).resumed_at) != 0;
  return view.ring.has_started(own.block);
}

__device__ inline bool has_begun_loop(const slice_view& view, unsigned turn_index) {
  return has_bit(gpu::load(view.loop_marks()[turn_index / word_bits]), turn_index);
}

}  // namespace chunked::detail
