#pragma once

#include <device_array.hpp>
#include <protein_search/search_task.hpp>
#include <protein_search/sequence.hpp>

#include <chunked/chunked.hpp>

#include <cstddef>
#include <cstdint>

namespace protein {

/// A search's input and scores in the current device's memory.
class uploaded_search {
 public:
  uploaded_search(const sequences& queries, const sequences& subjects);

  [[nodiscard]] unsigned blocks() const { return blocks_; }
  [[nodiscard]] search_task task() const;
  [[nodiscard]] const example::device_array<int>& scores() const { return scores_; }

  /// What follows from the sequences needs no declaration.
  void declare(chunked::checkpoint& checkpoint) const;

 private:
  struct layout;

  struct uploaded_sequences {
    example::device_array<residue> residues;
    example::device_array<device_sequence> entries;

    [[nodiscard]] device_sequences view() const {
      return {residues.data(), entries.data(), static_cast<int>(entries.size())};
    }
  };

  explicit uploaded_search(const layout& laid_out);

  unsigned blocks_;
  std::size_t long_edges_per_query_;
  uploaded_sequences queries_;
  uploaded_sequences subjects_;
  example::device_array<int> group_starts_;
  example::device_array<std::int8_t> table_;
  example::device_array<int> long_edges_;
  example::device_array<int> scores_;
};

}  // namespace protein
