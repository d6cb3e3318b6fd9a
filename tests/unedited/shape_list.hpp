#pragma once

// How to launch each kernel of shapes.cu, as `name(unsigned* out, const unsigned* in, int n)`.

#include <vector_types.h>

#include <cstddef>
#include <string_view>

namespace unedited {

/// What sets a shape apart. A shape has any number of these.
enum trait : unsigned {
  ordinary = 0,
  cooperative = 1U << 0U,    ///< It needs a cooperative launch.
  co_resident = 1U << 1U,    ///< All of its blocks must run at once.
  lockstep = 1U << 2U,       ///< It is right only if a warp's lanes keep together.
  gpu_only = 1U << 3U,       ///< It needs more than an interpreter of PTX can be expected to do.
  not_suspended = 1U << 4U,  ///< It cannot be suspended safely, so its launches may overrun.
  short_blocks = 1U << 5U,   ///< It has no long loop, and is sliced between its many blocks.
  independent_lanes = 1U << 6U,  ///< It is right only in code for sm_70 or later.
  uses_library = 1U << 7U,       ///< CHUNKED_TEST_WITHOUT_LIBRARIES leaves it out.
  tallied = 1U << 8U,            ///< Its blocks share a small `out`, as short_blocks do.
  uses_heap = 1U << 9U,          ///< So it cannot have a checkpoint.
};

struct shape_size {
  dim3 grid;
  dim3 block;
  int n;
};

struct shape_sizes {
  shape_size tiny;     ///< For an interpreter: up to about 300,000 instructions in all threads.
  shape_size quick;    ///< A few milliseconds on an H100.
  shape_size lengthy;  ///< About 150 ms on an H100.
};

/// The most dynamic shared memory that a block can have on an H100. On another device, a shape that
/// asks for this much takes that device's most.
constexpr std::size_t all_shared_bytes = std::size_t{227} * 1024;

struct shape {
  std::string_view name;
  shape_sizes sizes;
  unsigned traits = ordinary;
  std::size_t shared_bytes = 0;  ///< Dynamic shared memory.

  [[nodiscard]] constexpr bool is(trait wanted) const { return (traits & wanted) != 0; }

  /// The length of `out`, which starts as zeros and is compared whole.
  [[nodiscard]] constexpr std::size_t output_words(const shape_size& size) const {
    if (is(short_blocks) || is(tallied)) return 4096;
    const auto volume = [](dim3 extent) { return std::size_t{extent.x} * extent.y * extent.z; };
    return 2 * volume(size.grid) * volume(size.block) + 4;
  }
};

/// The length of `in`, for every shape.
constexpr std::size_t input_words = 4096;

/// What `in` holds at this index.
constexpr unsigned input_word(std::size_t index) {
  unsigned x = static_cast<unsigned>(index + 1) * 0x9E3779B1U;
  x = (x ^ (x >> 15U)) * 0x85EBCA6BU;
  return x ^ (x >> 13U);
}

/// The quick size is the lengthy one with a fiftieth of its `n`.
constexpr shape_sizes sized(shape_size tiny, shape_size lengthy) {
  return {tiny, {lengthy.grid, lengthy.block, lengthy.n / 50}, lengthy};
}

// clang-format off
inline constexpr shape shapes[] = {
  // workloads.cuh
  {"tiny_body",         sized({2, 40, 500}, {1056, 256, 14'000'000})},
  {"grid_stride",       sized({2, 40, 10}, {1056, 256, 500'000'000})},
  {"pointer_chase",     sized({2, 40, 50}, {132, 128, 3'000'000})},
  {"nested_divergent",  sized({{1, 2}, {8, 8}, 2}, {{44, 24}, {8, 8}, 25'000})},
  {"phases",            sized({2, 66, 12}, {528, 98, 900'000})},
  {"climber",           sized({2, 32, 2}, {528, 128, 30'000}), ordinary, 512},
  {"shuffles",          sized({2, 32, 50}, {1056, 256, 700'000})},
  {"matrix_tiles",      sized({{1, 2}, {16, 16}, 48}, {{32, 32}, {16, 16}, 2'500'000})},
  {"blocks_4us",        {{12, 33, 4}, {100'000, 256, 14}, {36'000'000, 256, 14}}, short_blocks},
  {"blocks_50us",       {{6, 33, 20}, {30'000, 256, 175}, {3'000'000, 256, 175}}, short_blocks},
  {"cost_cliff",        sized({100, 2, 10}, {211'200, 256, 2300}), tallied},
  {"no_loop",           {{12, 33, 0}, {100'000, 256, 0}, {150'000'000, 256, 0}}, short_blocks},
  {"closed_kernel",     sized({2, 40, 300}, {8, 256, 8'000'000})},

  // programs.cuh
  {"tree_walk", {{1, 32, 1}, {528, 256, 4}, {528, 256, 1600}}},
  {"solver",    sized({2, 32, 3}, {528, 256, 15'000}), cooperative | co_resident},
  {"transport", sized({2, 9, 3}, {2112, 128, 2000})},
  {"sweep",     sized({2, 64, 100}, {132, 64, 4'000'000})},
  // control_flow.cuh
  {"every_thread",          sized({2, 98, 60}, {264, 98, 6'500'000})},
  {"one_thread_in_a_block", sized({3, 1, 1000}, {3, 1, 6'500'000})},
  {"three_dimensions",      sized({{2, 3, 2}, {2, 2, 3}, 60}, {{5, 3, 7}, {6, 5, 3}, 6'500'000})},
  {"uneven_blocks",         sized({25, 2, 200}, {12'673, 2, 800'000})},
  {"return_first",          sized({3, 70, 150}, {264, 70, 6'500'000})},
  {"last_thread_only",      sized({9, 33, 500}, {3168, 256, 2'000'000})},
  {"inside_if",             sized({3, 40, 100}, {264, 40, 6'500'000})},
  {"either_loop",           sized({2, 34, 150}, {264, 34, 4'500'000})},
  {"continue_and_break",    sized({2, 40, 150}, {265, 40, 3'500'000})},
  {"mixed_bounds",          sized({5, 3, 500}, {130, 35, 6'500'000})},
  {"bounds_at_limits",      sized({7, 3, 400}, {133, 35, 6'000'000})},
  {"until_small",           sized({2, 40, 400}, {132, 40, 1'800'000})},
  {"write_first",           sized({3, 5, 400}, {132, 37, 2'000'000})},
  {"dearer_later",          sized({2, 5, 24}, {132, 37, 140'000})},
  {"stuck_inner_loop",      sized({1, 32, 300}, {1, 32, 5'000'000})},

  // jumps.cuh
  {"dense_switch",      sized({2, 34, 100}, {132, 64, 1'000'000})},
  {"jump_table",        sized({2, 40, 200}, {132, 96, 3'000'000})},
  {"irreducible_loop",  sized({2, 34, 100}, {132, 64, 1'200'000})},
  {"assembly_labels",   sized({2, 34, 200}, {132, 64, 9'000'000})},
  {"carry_chain",       sized({2, 34, 150}, {132, 64, 5'500'000})},

  // rounding.cuh
  {"product_across_barrier",         sized({2, 64, 50}, {264, 128, 2'000'000})},
  {"product_after_loop",             sized({2, 64, 50}, {264, 128, 7'000'000})},
  {"product_across_shuffle",         sized({2, 32, 100}, {264, 128, 3'200'000})},
  {"product_before_loop",            sized({2, 64, 50}, {264, 128, 7'000'000})},
  {"carried_product",                sized({2, 34, 503}, {264, 128, 45'000'150})},
  {"carried_product_constant_trips", sized({2, 1, 2}, {264, 128, 2500})},
  {"add_then_scale",                 sized({2, 5, 2}, {264, 128, 20'000})},
  {"last_product_kept",              sized({2, 2, 70'000}, {264, 128, 110'000'000})},
  {"geometric_series",               sized({2, 34, 30}, {264, 128, 500'000})},
  {"carried_product_with_shuffle",   sized({2, 32, 100}, {264, 128, 5'000'011}), not_suspended},
  {"sines_of_doubles",               sized({2, 3, 40}, {132, 64, 100'000})},

  // thread_state.cuh
  {"register_array",    sized({2, 33, 50}, {264, 33, 600'000})},
  {"local_array",       sized({2, 17, 150}, {132, 35, 1'500'000})},
  {"large_local_array", sized({2, 3, 300}, {32, 64, 800'000})},
  {"dozen_kept",        sized({2, 7, 150}, {132, 39, 2'000'000})},
  {"register_limit",    sized({2, 33, 15}, {132, 1024, 300'000})},

  // shared_memory.cuh
  {"static_tile",        sized({3, 37, 80}, {264, 37, 3'500'000})},
  {"common_counters",    sized({2, 37, 12}, {132, 37, 300'000})},
  {"late_writer",        sized({2, 33, 150}, {264, 65, 7'000'000})},
  {"small_tile",         sized({3, 3, 400}, {264, 3, 3'000'000}), ordinary, 101},
  {"large_tile",         sized({2, 33, 80}, {132, 256, 2'500'000}), ordinary, 50'003},
  {"many_tiles",         sized({20, 2, 90}, {12'673, 2, 450'000}), ordinary, 101},
  {"all_static_shared",  sized({2, 33, 80}, {132, 256, 2'800'000})},
  {"all_dynamic_shared", sized({2, 33, 60}, {132, 256, 2'500'000}), ordinary, all_shared_bytes},

  // barriers.cuh
  {"pass_round",             sized({2, 64, 30}, {264, 64, 1'600'000})},
  {"uneven_warps",           sized({2, 64, 100}, {264, 64, 5'500'000})},
  {"skipped_before_barrier", sized({2, 72, 100}, {132, 128, 6'500'000})},
  {"leader_loop",            sized({2, 72, 1000}, {132, 128, 6'500'000})},
  {"loop_then_return",       sized({2, 65, 1000}, {132, 65, 6'500'000}), independent_lanes},
  {"different_barriers",     sized({2, 64, 24}, {132, 128, 1'700'000})},
  {"counting_barriers",      sized({2, 45, 40}, {132, 77, 1'000'000})},
  {"grid_sync",              sized({3, 33, 12}, {528, 256, 60'000}), cooperative | co_resident},
  {"relax",                  sized({3, 5, 15}, {132, 5, 55'000}), cooperative | co_resident},
  {"uneven_grid",            sized({3, 3, 500}, {132, 3, 7'000'000}), cooperative | co_resident},
  {"lanes_at_different_barriers", sized({2, 34, 20}, {132, 64, 600'000}),
   cooperative | co_resident | independent_lanes},

  // warps.cuh
  {"skipped_before_shuffle",    sized({2, 64, 100}, {132, 128, 6'500'000})},
  {"different_shuffles",        sized({2, 32, 40}, {132, 64, 1'000'000}), independent_lanes},
  {"uneven_rows",               sized({2, 32, 60}, {132, 64, 1'500'000}), independent_lanes},
  {"partial_warp",              sized({2, 45, 80}, {132, 45, 3'500'000})},
  {"shrinking_mask",            sized({2, 32, 160}, {132, 64, 3'000'000})},
  {"old_warp_sum",              sized({2, 32, 16}, {1056, 256, 80'000}), lockstep},
  {"old_warp_sum_generic",      sized({2, 32, 16}, {1056, 256, 80'000}), lockstep},
  {"old_warp_sum_exited_lanes", sized({2, 32, 16}, {1056, 256, 100'000}), lockstep},
  {"old_warp_sum_active_mask",  sized({2, 32, 16}, {1056, 256, 80'000}), lockstep},
  {"old_warp_sum_many_loops",   sized({2, 32, 16}, {1056, 256, 30'000}), lockstep},
  {"old_warp_sum_do_loops",     sized({2, 32, 16}, {1056, 256, 120'000}), lockstep},
  {"old_warp_sum_nests",        sized({2, 32, 16}, {1056, 256, 30'000}), lockstep},

  // waits.cuh
  {"look_back",        sized({7, 8, 100}, {10'000, 64, 450'000})},
  {"spin_lock",        sized({2, 33, 100}, {8, 64, 200'000}), independent_lanes},
  {"atomic_lock",      sized({2, 33, 100}, {8, 64, 200'000}), independent_lanes},
  {"cas_retry",        sized({2, 34, 30}, {32, 64, 150'000})},
  {"own_grid_barrier", sized({3, 33, 10}, {8, 64, 60'000}), co_resident},
  {"shared_flag",      sized({2, 34, 500}, {132, 64, 7'000'000})},

  // callees.cuh
  {"other_file",            sized({2, 33, 150}, {132, 64, 7'000'000})},
  {"update_after_helper",   sized({2, 33, 200}, {132, 33, 6'500'000})},
  {"barriers_in_helper",    sized({2, 64, 30}, {132, 64, 1'200'000})},
  {"block_index_in_helper", sized({{2, 2}, 9, 80}, {{12, 11}, 64, 2'000'000})},
  {"struct_in_helper",      sized({2, 17, 50}, {132, 64, 800'000})},
  {"exit_in_callee",        sized({2, 100, 30}, {132, 128, 1'800'000})},
  {"recursion",             sized({2, 9, 40}, {132, 64, 450'000}), not_suspended},
  {"calls_printf",          sized({2, 33, 40}, {8, 64, 1'800'000}), gpu_only},
  {"calls_malloc",          sized({2, 9, 30}, {8, 64, 350'000}), gpu_only | uses_heap},

  // variables.cuh
  {"device_variable",   sized({2, 33, 14}, {32, 128, 250'000})},
  {"constant_variable", sized({2, 33, 150}, {32, 128, 6'500'000})},
  {"managed_variable",  sized({2, 33, 14}, {32, 128, 250'000})},
  {"static_variable",   sized({2, 33, 14}, {32, 128, 250'000})},

  // hardware.cuh
  {"async_copy",      sized({2, 33, 12}, {132, 128, 350'000}), not_suspended | gpu_only},
  {"named_barriers",  sized({2, 64, 60}, {132, 64, 2'000'000}), not_suspended},
  {"scratch_by_smid", sized({2, 17, 12}, {4, 64, 200'000}), not_suspended},

  // libraries.cuh
  {"cub_sort",     sized({1, 128, 1}, {528, 128, 20'000}), uses_library},
  {"random_walk",  sized({2, 7, 50}, {132, 64, 2'000'000}), uses_library | gpu_only},
  {"tensor_cores", sized({2, 32, 20}, {132, 128, 6'000'000}), uses_library | gpu_only},
};
// clang-format on

}  // namespace unedited
