#pragma once

#include <chunked/detail/job/facts.hpp>
#include <chunked/detail/job/job_memory.hpp>
#include <chunked/detail/job/snapshot.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/rewritten/record_format.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

namespace chunked::detail {

/// Matches the names in a checkpoint with those of a rewrite, which need not be the one that wrote
/// it.
template <class Lazy = void>
class name_matcher {
 public:
  /// For each of the rewrite's values, where it lies among the file's.
  struct match {
    const std::vector<ptx::saved_value>* values{};
    std::vector<std::uint64_t> offsets;
    std::uint64_t filed_bytes{};
    const ptx::saved_place* place{};
  };

  name_matcher(const ptx::state_map& map, const rewritten_work& file,
               std::uint64_t dynamic_shared_bytes) {
    for (const saved_statement& wanted : file.statements) {
      const ptx::saved_place* found = nullptr;
      for (const ptx::saved_place& one : map.places) {
        if (found == nullptr && one.statement == wanted.name) found = &one;
      }
      if (found == nullptr) {
        lack = "a way back in at statement " + quote(wanted.name);
        return;
      }
      statements.push_back(match_values(found->values, wanted.values, 0));
      statements.back().place = found;
    }
    shared = match_values(map.shared, file.shared, dynamic_shared_bytes);
    for (const std::string& name : file.regions) {
      regions.push_back(ptx::none);
      for (ptx::id region = 0; region < map.regions.size(); ++region) {
        if (!name.empty() && map.regions[region] == name) regions.back() = region;
      }
    }
  }

  std::string lack;  ///< Empty if the rewrite can go on from the file.
  std::vector<match> statements;
  match shared;
  ptx::id_list regions;  ///< `none` for one that no value of the rewrite points into.

 private:
  match match_values(const std::vector<ptx::saved_value>& own, const std::vector<named_size>& filed,
                     std::uint64_t open_size) {
    match made{&own, {}};
    ptx::name_table places;
    std::vector<std::uint64_t> offsets;
    for (const named_size& one : filed) {
      places.emplace(one.name, static_cast<ptx::id>(offsets.size()));
      offsets.push_back(made.filed_bytes);
      made.filed_bytes += one.bytes;
    }
    for (const ptx::saved_value& one : own) {
      const ptx::id place = ptx::look_up(places, one.name);
      if (place == ptx::none || filed[place].bytes != (one.bytes != 0 ? one.bytes : open_size)) {
        lack = "a value for " + quote(one.name);
      } else {
        made.offsets.push_back(offsets[place]);
      }
    }
    return made;
  }
};

/// Makes the device's records from those of a checkpoint, as a launch would have left them.
template <class Lazy = void>
class record_restorer {
 public:
  /// Throws snapshot_refused, and touches no memory of the job's.
  record_restorer(const record_layout& layout, const name_matcher<Lazy>& names,
                  const saved_work& saved)
      : layout_(&layout),
        names_(&names),
        records_(&saved.records),
        blocks_(saved.suspended.size() * layout.slice->block_record_bytes) {
    for (std::size_t i = 0; i < saved.suspended.size(); ++i) {
      add_block(saved.suspended[i], &blocks_[i * layout.slice->block_record_bytes]);
    }
    require_fit(taken_ == saved.records.size());
  }

  /// Fills both rings from their starts, and notes that in `state`.
  void write(ptx::ticket_state& state, memory_copier& memory) const {
    const ptx::slice_parameters& slice = *layout_->slice;
    memory.copy(slice.block_records, blocks_.data(), blocks_.size());
    memory.copy(slice.warp_records, warps_.data(), warps_.size());
    state.waiting = static_cast<std::uint32_t>(blocks_.size() / slice.block_record_bytes);
    state.next_warp_record = static_cast<std::uint32_t>(warps_.size() / layout_->warp_bytes);
  }

 private:
  using match = typename name_matcher<Lazy>::match;

  const std::byte* take(std::uint64_t bytes) {
    require_fit(bytes <= records_->size() - taken_);
    return records_->data() + std::exchange(taken_, taken_ + bytes);
  }

  template <class Plain>
  Plain take() {
    Plain value{};
    std::memcpy(&value, take(sizeof value), sizeof value);
    return value;
  }

  void add_block(const saved_block& block, std::byte* record) {
    const dim3 grid = layout_->grid;
    ptx::block_record_head head{};
    head.index[0] = static_cast<std::uint32_t>(block.block % grid.x);
    head.index[1] = static_cast<std::uint32_t>(block.block / grid.x % grid.y);
    head.index[2] = static_cast<std::uint32_t>(block.block / grid.x / grid.y);
    take_values(names_->shared, record);

    std::uint32_t least = 0;
    for (std::uint32_t i = 0; i < block.threads; ++i) {
      const auto filed = take<filed_thread>();
      require_fit(filed.thread >= least && filed.thread < layout_->slice->threads &&
                  filed.statement < names_->statements.size());
      least = filed.thread + 1;
      if (head.suspended_lanes[filed.thread / 32] == 0) {
        head.warp_record[filed.thread / 32] =
            static_cast<std::uint32_t>(2 + warps_.size() / layout_->warp_bytes);
        warps_.resize(warps_.size() + layout_->warp_bytes);
      }
      head.suspended_lanes[filed.thread / 32] |= 1U << filed.thread % 32;
      add_thread(filed, &warps_[warps_.size() - layout_->warp_bytes]);
    }
    std::memcpy(record, &head, sizeof head);
  }

  void add_thread(const filed_thread& filed, std::byte* warp) {
    const match& own = names_->statements[filed.statement];
    thread_.assign(layout_->warp_bytes / 32, std::byte{});
    const ptx::staging_head head{own.place->step, 0, filed.span};
    std::memcpy(thread_.data(), &head, sizeof head);
    for (const ptx::id offset : own.place->counters) add_to_bytes(&thread_[offset], 4, 1);
    take_values(own, thread_.data());
    for (std::size_t at = 0; at < thread_.size(); at += 4)
      std::memcpy(warp + at * 32 + std::size_t{filed.thread % 32} * 4, &thread_[at], 4);
  }

  void take_values(const match& own, std::byte* into) {
    const std::byte* const values = take(own.filed_bytes);
    const auto count = take<std::uint32_t>();
    addresses_.clear();
    for (std::uint32_t i = 0; i < count; ++i) addresses_.push_back(take<filed_address>());

    for (std::size_t i = 0; i < own.offsets.size(); ++i) {
      const ptx::saved_value& value = (*own.values)[i];
      const bool is_shared = value.region != ptx::none;
      const std::uint64_t bytes = is_shared ? layout_->bytes_of_shared(value) : value.bytes;
      std::byte* const start = into + (is_shared ? layout_->offset_of_shared(value) : value.offset);
      std::memcpy(start, values + own.offsets[i], bytes);
      for (const filed_address& address : addresses_) {
        const std::uint64_t offset = address.offset - own.offsets[i];
        if (offset >= bytes) continue;
        require_fit(address.bytes <= 8 && offset + address.bytes <= bytes &&
                    address.region < names_->regions.size() &&
                    names_->regions[address.region] != ptx::none);
        const ptx::id region = names_->regions[address.region];
        add_to_bytes(start + offset, address.bytes, layout_->starts[region]);
        if (value.tag != ptx::none) add_to_bytes(into + value.tag, 4, region / 2 + 1);
      }
    }
  }

  const record_layout* layout_;
  const name_matcher<Lazy>* names_;
  const std::vector<std::byte>* records_;
  std::size_t taken_{};
  std::vector<std::byte> blocks_;
  std::vector<std::byte> warps_;
  std::vector<std::byte> thread_;
  std::vector<filed_address> addresses_;
};

}  // namespace chunked::detail
