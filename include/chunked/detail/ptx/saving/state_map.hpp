#pragma once

#include <chunked/detail/index_range.hpp>
#include <chunked/detail/ptx/code.hpp>

#include <cstdint>
#include <string>
#include <vector>

// What a checkpoint has to know of a rewritten kernel. The names in it are those of the file, which
// docs/checkpoint-format.md defines.
namespace chunked::detail::ptx {

/// An argument, or a __device__ or __constant__ variable.
struct outer_memory {
  std::string name;
  id argument = none;
  std::string symbol{};  ///< Of a variable, in the original module.
  bool is_written{};

  std::vector<index_range> numbers{};  ///< The bytes at fixed places that are used as numbers.
  std::vector<index_range> indexed{};  ///< Those that a read at a computed place may reach.
};

/// What addresses are counted from.
struct address_root {
  enum class kind : std::uint8_t {
    word,      ///< The value of 8 bytes of an outer memory.
    variable,  ///< Where a variable lies.
    grid_barrier,
    half_of_grid_barrier,
  };

  kind is{};
  id outer = none;
  std::uint64_t offset{};  ///< Of a word.
  bool is_address{};       ///< A word may be a number.
  bool is_accessed{};
  bool is_tested_for_null{};
  bool is_written{};
  std::uint64_t low_bits{};  ///< Those that the kernel looks at.
};

/// Two roots that the kernel compares, or whose distance it takes.
struct root_pair {
  id first;
  id second;
  bool takes_distance;
};

/// A root in one of its two forms: within its state space, or generic. Global memory has only the
/// first.
inline id region_of(id root, bool is_generic) { return 2 * root + (is_generic ? 1 : 0); }

/// Addresses within a saved value, from `offset` up to `last` or its end.
struct address_cells {
  std::uint64_t offset;
  std::uint64_t stride;
  std::uint64_t last;
  std::uint32_t bytes;
  id region;
  bool may_be_null;
};

/// A register or a variable.
struct saved_value {
  std::string name;
  std::uint64_t offset;  ///< Among a thread's bytes, or of its room in a block's record.
  std::uint64_t bytes;   ///< 0 for the dynamic shared memory.
  std::vector<address_cells> addresses{};
  /// Unless it is `none`, the offset of the value's tag. That holds the root of one of `addresses`
  /// plus 1, or 0 if the value is a number.
  id tag = none;
  id region = none;  ///< Of a shared variable itself.
};

/// A statement at which threads can go on.
struct saved_place {
  std::string statement;
  std::uint32_t step;
  std::vector<saved_value> values{};
  id_list counters{};  ///< The offsets of words that no file holds, and that start as 1.
};

struct state_map {
  std::uint64_t code_hash{};
  std::vector<outer_memory> outer;
  std::vector<address_root> roots;
  std::vector<root_pair> pairs;

  // The others are empty if no thread is ever suspended.
  std::vector<std::string> regions;  ///< Each has a name only if saved state may point into it.
  std::vector<saved_value> shared;
  std::vector<saved_place> places;  ///< In the order of their steps, which count from 1.
};

}  // namespace chunked::detail::ptx
