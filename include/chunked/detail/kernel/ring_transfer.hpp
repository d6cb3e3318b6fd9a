#pragma once

#include <chunked/detail/device/job_state.cuh>
#include <chunked/detail/index_range.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/detail/job/snapshot.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

// Between the device's ring and the ranges of blocks that a checkpoint or a claim has waiting.

namespace chunked::detail {

inline std::vector<index_range> save_ring(const slice_view& job, const job_position& position,
                                          memory_copier& memory) {
  std::vector<index_range> waiting;
  const word lap = word{1} << job.ring.log2_size;
  word block = position.frontier;
  while (block < position.high_water) {
    const word base = block - block % word_bits;
    const word end = (std::min)(position.high_water, block - block % lap + lap);
    std::vector<word> marks((end - base + word_bits - 1) / word_bits);
    memory.copy(marks.data(), job.ring.words + base % lap / word_bits, marks.size() * sizeof(word));
    for (; block < end; ++block) {
      const word started = job.ring.decode(block, marks[(block - base) / word_bits]);
      if ((started & bit_of(block)) == 0) append_range(waiting, {block, block + 1});
    }
  }
  append_range(waiting, {block, job.block_limit});
  return waiting;
}

/// Flips the bits of up to one lap of blocks.
inline void flip_marks(std::vector<word>& marks, word lap, index_range blocks) {
  for (word block = blocks.begin; block < blocks.end;) {
    const word count = (std::min<word>)(word_bits - block % word_bits, blocks.end - block);
    marks[block % lap / word_bits] ^= ~word{0} >> (word_bits - count) << (block % word_bits);
    block += count;
  }
}

/// Fills the ring, clears the loop marks, and returns the position but for the suspended blocks.
/// Both have `words` words.
inline job_position restore_ring(const slice_view& job, std::size_t words,
                                 const std::vector<index_range>& waiting, memory_copier& memory) {
  job_position position{};
  position.frontier = waiting.empty() ? job.block_limit : waiting.front().begin;
  position.high_water = !waiting.empty() && waiting.back().end == job.block_limit
                            ? waiting.back().begin
                            : job.block_limit;
  const word lap = word{1} << job.ring.log2_size;
  require_fit(position.high_water - position.frontier <= lap);

  std::vector<word> marks(words);
  memory.copy(job.loop_marks(), marks.data(), words * sizeof(word));
  if (position.frontier / lap % 2 != 0) marks.assign(words, ~word{0});
  flip_marks(marks, lap, {0, position.frontier % lap});
  position.started = position.frontier;
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    const index_range started{waiting[i].end,
                              i + 1 < waiting.size() ? waiting[i + 1].begin : job.block_limit};
    flip_marks(marks, lap, started);
    position.started += started.size();
  }
  memory.copy(job.ring.words, marks.data(), words * sizeof(word));
  return position;
}

/// Makes the ring say that no block of a claim has started. No earlier claim has a block waiting.
inline void open_ring(const start_ring& ring, index_range claim, memory_copier& memory) {
  const word lap = word{1} << ring.log2_size;
  const word base = claim.begin - claim.begin % word_bits;
  const word end = (std::min<word>)(claim.end, base + lap);
  for (word block = base; block < end;) {
    const word part_end = (std::min)(end, block - block % lap + lap);
    std::vector<word> marks((part_end - block + word_bits - 1) / word_bits, ring.decode(block, 0));
    // The bits before the claim's first are those of its next lap.
    if (block == base) marks[0] ^= bit_of(claim.begin) - 1;
    memory.copy(ring.words + block % lap / word_bits, marks.data(), marks.size() * sizeof(word));
    block = part_end;
  }
}

}  // namespace chunked::detail
