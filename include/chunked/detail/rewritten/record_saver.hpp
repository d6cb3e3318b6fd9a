#pragma once

#include <chunked/detail/index_range.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/rewritten/record_format.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

namespace chunked::detail {

/// Turns the device's records into those of a checkpoint, which name only what the original PTX
/// has, and hold no address.
template <class Lazy = void>
class record_saver {
 public:
  record_saver(const record_layout& layout, saved_work& saved, rewritten_work& names)
      : layout_(&layout),
        saved_(&saved),
        names_(&names),
        filed_region_(layout.starts.size(), ptx::none),
        places_(layout.map->places.size()) {}

  void run(const ptx::ticket_state& state, memory_copier& memory) {
    fetch(state, memory);
    for (const ptx::saved_value& one : layout_->map->shared) {
      names_->shared.push_back({one.name, layout_->bytes_of_shared(one)});
      shared_.push_back({layout_->offset_of_shared(one), layout_->bytes_of_shared(one), &one,
                         list_addresses(one, layout_->bytes_of_shared(one))});
    }
    for (std::size_t at = 0; at < blocks_.size(); at += layout_->slice->block_record_bytes)
      add_block(&blocks_[at]);
  }

 private:
  struct piece {
    std::uint64_t offset;
    std::uint64_t bytes;
    const ptx::saved_value* value;
    std::vector<ptx::address_cells> addresses;  ///< Each is one address.
  };

  struct place {
    ptx::id filed = ptx::none;
    std::vector<piece> pieces;
  };

  static ptx::block_record_head head_of(const std::byte* record) {
    ptx::block_record_head head{};
    std::memcpy(&head, record, sizeof head);
    return head;
  }

  static std::vector<ptx::address_cells> list_addresses(const ptx::saved_value& value,
                                                        std::uint64_t bytes) {
    if (value.tag != ptx::none) return value.addresses;
    std::vector<ptx::address_cells> found;
    std::vector<char> is_taken(value.addresses.empty() ? 0 : bytes);
    for (ptx::address_cells one : value.addresses) {
      for (; one.offset <= one.last && one.offset + one.bytes <= bytes; one.offset += one.stride) {
        if (std::exchange(is_taken[one.offset], 1) == 0) found.push_back(one);
      }
    }
    return found;
  }

  /// The blocks come in the order in which they would resume.
  void fetch(const ptx::ticket_state& state, memory_copier& memory) {
    const ptx::slice_parameters& slice = *layout_->slice;
    const std::size_t size = slice.block_record_bytes;
    const std::size_t before_end =
        (std::min)(state.waiting, slice.block_record_count - state.first_block_record);
    blocks_.resize(state.waiting * size);
    memory.copy(blocks_.data(), slice.block_records + state.first_block_record * size,
                before_end * size);
    if (before_end < state.waiting)
      memory.copy(&blocks_[before_end * size], slice.block_records,
                  (state.waiting - before_end) * size);

    warp_place_.assign(slice.warp_record_count, ptx::none);
    for (std::size_t at = 0; at < blocks_.size(); at += size) {
      for (const std::uint32_t record : head_of(&blocks_[at]).warp_record) {
        if (record >= 2) warp_place_.at(record - 2) = 0;
      }
    }
    // They mostly lie side by side, and each copy has a fixed cost.
    std::vector<index_range> runs;
    ptx::id count = 0;
    for (std::uint64_t record = 0; record < warp_place_.size(); ++record) {
      if (warp_place_[record] == ptx::none) continue;
      warp_place_[record] = count++;
      append_range(runs, {record, record + 1});
    }
    const std::uint64_t bytes = layout_->warp_bytes;
    warps_ = byte_buffer(count * bytes);
    for (const index_range& run : runs) {
      memory.copy(warps_.data() + warp_place_[run.begin] * bytes,
                  slice.warp_records + run.begin * bytes, run.size() * bytes);
    }
  }

  void append(const void* data, std::size_t bytes) {
    const auto* const first = static_cast<const std::byte*>(data);
    saved_->records.insert(saved_->records.end(), first, first + bytes);
  }

  void add_block(const std::byte* record) {
    const ptx::block_record_head head = head_of(record);
    const dim3 grid = layout_->grid;
    saved_block block{(std::uint64_t{head.index[2]} * grid.y + head.index[1]) * grid.x +
                      head.index[0]};
    add_values(shared_, record);
    thread_.resize(layout_->warp_bytes / 32);
    for (std::uint32_t thread = 0; thread < layout_->slice->threads; ++thread) {
      if ((head.suspended_lanes[thread / 32] >> thread % 32 & 1U) == 0) continue;
      const std::byte* const warp =
          warps_.data() + warp_place_[head.warp_record[thread / 32] - 2] * layout_->warp_bytes;
      for (std::size_t at = 0; at < thread_.size(); at += 4)
        std::memcpy(&thread_[at], warp + at * 32 + std::size_t{thread % 32} * 4, 4);
      add_thread(thread, block);
    }
    saved_->suspended.push_back(block);
  }

  void add_thread(std::uint32_t thread, saved_block& block) {
    ptx::staging_head head{};
    std::memcpy(&head, thread_.data(), sizeof head);
    const place& own = place_of(head.step - 1);
    const filed_thread filed{thread, own.filed, head.span};
    append(&filed, sizeof filed);
    add_values(own.pieces, thread_.data());
    ++block.threads;
    if (head.work_left == 0) return;
    block.total += ptx::staging_head::whole_work;
    block.left += head.work_left % ptx::staging_head::unknown_work;
  }

  const place& place_of(std::uint32_t index) {
    place& own = places_.at(index);
    if (own.filed != ptx::none) return own;
    own.filed = static_cast<ptx::id>(names_->statements.size());
    const ptx::saved_place& mapped = layout_->map->places[index];
    names_->statements.push_back({mapped.statement, {}});
    for (const ptx::saved_value& one : mapped.values) {
      names_->statements.back().values.push_back({one.name, one.bytes});
      own.pieces.push_back({one.offset, one.bytes, &one, list_addresses(one, one.bytes)});
    }
    return own;
  }

  void add_values(const std::vector<piece>& pieces, const std::byte* from) {
    const std::size_t start = saved_->records.size();
    addresses_.clear();
    for (const piece& one : pieces) {
      const std::size_t first = saved_->records.size();
      append(from + one.offset, one.bytes);
      for (const ptx::address_cells& address : one.addresses) {
        std::byte* const at = &saved_->records[first + address.offset];
        if (one.value->tag != ptx::none &&
            read_bytes(from + one.value->tag, 4) != address.region / 2 + 1)
          continue;
        if (address.may_be_null && read_bytes(at, address.bytes) == 0) continue;
        add_to_bytes(at, address.bytes, 0 - layout_->starts[address.region]);
        addresses_.push_back({static_cast<std::uint32_t>(first - start + address.offset),
                              file_region(address.region),
                              static_cast<std::uint16_t>(address.bytes)});
      }
    }
    const auto count = static_cast<std::uint32_t>(addresses_.size());
    append(&count, sizeof count);
    append(addresses_.data(), count * sizeof(filed_address));
  }

  std::uint16_t file_region(ptx::id region) {
    if (filed_region_[region] == ptx::none) {
      filed_region_[region] = static_cast<ptx::id>(names_->regions.size());
      names_->regions.push_back(layout_->map->regions[region]);
    }
    return static_cast<std::uint16_t>(filed_region_[region]);
  }

  const record_layout* layout_;
  saved_work* saved_;
  rewritten_work* names_;
  ptx::id_list filed_region_;
  std::vector<place> places_;
  std::vector<piece> shared_;
  std::vector<std::byte> blocks_;
  byte_buffer warps_;
  ptx::id_list warp_place_;  ///< For each record of the ring, its place in `warps_`.
  std::vector<std::byte> thread_;
  std::vector<filed_address> addresses_;
};

}  // namespace chunked::detail
