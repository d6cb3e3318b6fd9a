#pragma once

#include <chunked/detail/checkpoint/field_streams.hpp>
#include <chunked/detail/checkpoint/identity.hpp>
#include <chunked/detail/config.hpp>
#include <chunked/detail/rewritten/declared_targets.hpp>
#include <chunked/detail/rewritten/record_format.hpp>
#include <chunked/detail/rewritten/touched_memory.hpp>
#include <chunked/detail/xxh64.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// What has to be the same in a rewritten kernel's code, arguments and variables after a restart.
template <class Lazy = void>
class kernel_identity {
 public:
  explicit kernel_identity(const touched_memory<Lazy>& touched)
      : touched_(&touched), map_(&touched.map()) {}

  /// Each piece is a fact of its own, so that a release which tells more or fewer of them apart
  /// still opens the file.
  void identify(facts& identity, const rewritten_call& call, const declared_targets<Lazy>& targets,
                job_memory& memory) const {
    identity.push_back({"hash of the kernel's PTX", to_hex(map_->code_hash)});
    for (ptx::id i = 0; call.descriptions != nullptr && i < call.count; ++i) {
      if (!holds_pointer(i)) identify_argument(identity, i, call.descriptions[i]);
    }
    for (std::size_t i = 0; i < map_->roots.size(); ++i) {
      if (touched_->is_pointer(map_->roots[i]) || touched_->is_flag(map_->roots[i]))
        identify_pointer(identity, i, targets);
    }
    for (const ptx::root_pair& pair : map_->pairs) identify_distance(identity, pair, targets);
    for (ptx::id i = 0; i < map_->outer.size(); ++i) {
      if (map_->outer[i].is_written || touched_->outer_at(i).is_ignored) continue;
      for (const index_range& range : join_ranges(i, map_->outer[i].numbers, true))
        identify_numbers(identity, i, range, memory, nullptr);
      for (const index_range& range : join_ranges(i, map_->outer[i].indexed, !is_small(i)))
        identify_numbers(identity, i, range, memory, &targets);
    }
  }

 private:
  [[nodiscard]] bool holds_pointer(ptx::id argument) const {
    bool holds = false;
    for (const ptx::address_root& root : map_->roots)
      holds = holds || (touched_->is_pointer(root) && map_->outer[root.outer].argument == argument);
    return holds;
  }

  [[nodiscard]] std::string name_of(const ptx::address_root& root) const {
    return "byte " + std::to_string(root.offset) + " of " + map_->outer[root.outer].name;
  }

  void identify_pointer(facts& identity, std::size_t index,
                        const declared_targets<Lazy>& targets) const {
    const ptx::address_root& root = map_->roots[index];
    const std::uint64_t address = touched_->value_at(index);
    identity.push_back({"pointer at " + name_of(root), address != 0 ? "not null" : "null"});
    const std::string target = root.is_accessed && address != 0 ? targets.describe(address) : "";
    if (!target.empty()) identity.push_back({"target of the pointer at " + name_of(root), target});
    for (const fact& offset :
         root.is_accessed&& address != 0 ? targets.offsets_of(address) : facts{}) {
      identity.push_back(
          {"offset in " + offset.name + " of the pointer at " + name_of(root), offset.value});
    }
    if (root.low_bits == 0) return;
    identity.push_back({"value under the mask " + std::to_string(root.low_bits) +
                            " of the pointer at " + name_of(root),
                        std::to_string(address & root.low_bits)});
  }

  /// Pointers that are only tested for equality may lie anywhere, unless they bound one range.
  void identify_distance(facts& identity, const ptx::root_pair& pair,
                         const declared_targets<Lazy>& targets) const {
    const ptx::address_root& first = map_->roots[pair.first];
    const ptx::address_root& second = map_->roots[pair.second];
    const auto [low, high] =
        std::minmax({touched_->value_at(pair.first), touched_->value_at(pair.second)});
    if (low == 0 || (!pair.takes_distance && first.is_accessed && second.is_accessed &&
                     targets.are_neighbours(low, high)))
      return;
    if (targets.are_in_one_allocation(low, high)) {
      identity.push_back(
          {"distance from the pointer at " + name_of(first) + " to that at " + name_of(second),
           std::to_string(static_cast<std::int64_t>(touched_->value_at(pair.second) -
                                                    touched_->value_at(pair.first)))});
    } else if (pair.takes_distance) {
      ptx::refuse_checkpoint(ptx::root_table<Lazy>::unrelated_distance);
    }
  }

  /// Sorts and joins ranges of an outer memory, and may leave out the pointers that the kernel
  /// follows.
  [[nodiscard]] std::vector<index_range> join_ranges(ptx::id index, std::vector<index_range> read,
                                                     bool skips_pointers) const {
    const std::uint64_t size = touched_->outer_at(index).place.bytes;
    std::vector<index_range> pointers;
    for (const ptx::address_root& root : map_->roots) {
      if (skips_pointers && touched_->is_pointer(root) && root.outer == index)
        pointers.push_back({root.offset, root.offset + 8});
    }
    for (std::vector<index_range>* const list : {&read, &pointers}) {
      std::sort(list->begin(), list->end(),
                [](index_range a, index_range b) { return a.begin < b.begin; });
    }
    std::vector<index_range> numbers;
    std::uint64_t next = 0;
    for (const index_range& range : read) {
      const std::uint64_t end = (std::min)(range.end, size);
      next = (std::max)(next, range.begin);
      for (const index_range& pointer : pointers) {
        if (pointer.end <= next || pointer.begin >= end) continue;
        if (next < pointer.begin) append_range(numbers, {next, pointer.begin});
        next = pointer.end;
      }
      if (next < end) append_range(numbers, {std::exchange(next, end), end});
    }
    return numbers;
  }

  /// @param targets If given, the range may take in pointers that the kernel has no use for.
  void identify_numbers(facts& identity, ptx::id index, index_range range, memory_copier& memory,
                        const declared_targets<Lazy>* targets) const {
    const device_variable& place = touched_->outer_at(index).place;
    const bool hides_pointers = targets != nullptr && is_small(index);
    const byte_buffer piece((std::min<std::uint64_t>)(piece_bytes, range.size()));
    xxh64 hash;
    for_each_piece(range.size(), [&](std::size_t at, std::size_t size) {
      memory.copy(piece.data(), static_cast<const std::byte*>(place.address) + range.begin + at,
                  size);
      for (std::size_t first = (0 - range.begin) % 8; hides_pointers && first + 8 <= size;
           first += 8) {
        if (targets->looks_like_address(read_bytes(piece.data() + first, 8)))
          std::memset(piece.data() + first, 0xFF, 8);
      }
      hash.add(piece.data(), size);
    });
    const ptx::outer_memory& own = map_->outer[index];
    identity.push_back({ptx::joined({hides_pointers ? "content but for pointers" : "content",
                                     " of bytes ", std::to_string(range.begin), " to ",
                                     std::to_string(range.end), " of ", own.name}),
                        "XXH64 " + to_hex(hash.digest()),
                        own.argument == ptx::none ? touched_->outer_at(index).label : ""});
  }

  /// Whether an outer memory has at most 64 KiB, as all constants do. Only such a one is searched
  /// for pointers, since CUDA is asked about each word, which would take long for a large table.
  [[nodiscard]] bool is_small(ptx::id index) const {
    return touched_->outer_at(index).place.bytes <= std::size_t{64} << 10;
  }

  const touched_memory<Lazy>* touched_;
  const ptx::state_map* map_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
