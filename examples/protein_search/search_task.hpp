#pragma once

#include <protein_search/scoring.hpp>

#include <cstddef>
#include <cstdint>

// What the host and the kernel agree on.

namespace protein {

inline constexpr int warp_size = 32;
inline constexpr int warps_per_block = 4;
inline constexpr int threads_per_block = warps_per_block * warp_size;
/// With more, a thread has too few registers to overlap its table lookups.
inline constexpr int blocks_per_multiprocessor = 5;
inline constexpr int rows_per_lane = 12;
inline constexpr int rows_per_band = rows_per_lane * warp_size;

/// The widest matrix whose band edge fits in shared memory, within 24 KiB for the block.
inline constexpr int shared_edge_length = 1440;

/// BLOSUM62 and one more residue, which pads the last band and never adds to a score.
inline constexpr int padding_residue = alphabet_size;
inline constexpr int table_stride = 28;
inline constexpr int table_size = alphabet_size * table_stride;

struct device_sequence {
  std::size_t offset;  ///< Of its first residue.
  int length;
  int index;  ///< In the file.
};

/// Sequences, longest first.
struct device_sequences {
  const residue* residues;
  const device_sequence* entries;
  int count;
};

struct search_task {
  device_sequences queries;
  device_sequences subjects;
  /// A block aligns one query with the subjects from group_starts[g] up to group_starts[g + 1].
  const int* group_starts;
  unsigned groups;
  const std::int8_t* table;
  /// Band edges for pairs of sequences that are both longer than shared_edge_length: for each such
  /// query, one cell per residue of such subjects.
  int* long_edges;
  std::size_t long_edges_per_query;
  int* scores;
};

}  // namespace protein
