#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace chunked::detail::ptx {

/// Fills in the PTX that is added to a kernel, in which `#name` stands for a text that has been
/// defined. The fields of protocol.hpp are defined from the start, each under a prefix for its
/// struct. Those of the slice and the control are whole addresses, and the others offsets.
class templates {
 public:
  explicit templates(bool control_is_shared) {
    const char* const control = control_is_shared ? shared_control_name : global_control_name;
    define("space", control_is_shared ? "shared" : "global");
    define("control", control);
    define("slice", slice_parameter_name);
    define("parameter", joined({".param .align 8 .b8 ", slice_parameter_name, "[",
                                std::to_string(sizeof(slice_parameters)), "]"}));
    define("refused", block_control::refused);
    define("fresh", block_control::fresh);
    define("unknown_work", staging_head::unknown_work);
    define("failed", slice_outline::failed);
    define("work_shift", work_shift);
    define("home_count", home_count);
    define("last_home", home_count - 1);
    define("blocks_per_home", blocks_per_home);
    for (const field& one : fields) {
      const std::string offset = std::to_string(one.offset);
      if (begins_with(one.name, "slice_")) {
        define(one.name, joined({"[", slice_parameter_name, "+", offset, "]"}));
      } else {
        define(one.name, begins_with(one.name, "control_")
                             ? joined({"[", control, "+", offset, "]"})
                             : offset);
      }
    }
  }

  /// `name` is a literal. A later definition replaces an earlier one.
  void define(std::string_view name, const std::string& text) {
    const id place = names_.emplace(name, static_cast<id>(texts_.size())).first->second;
    if (place == texts_.size()) texts_.emplace_back();
    texts_[place] = text;
  }

  void define(std::string_view name, std::uint64_t number) { define(name, std::to_string(number)); }

  [[nodiscard]] std::string fill(std::string_view pattern) const {
    std::string text;
    for (std::size_t mark = pattern.find('#'); mark != std::string_view::npos;
         mark = pattern.find('#')) {
      text += pattern.substr(0, mark);
      pattern.remove_prefix(mark + 1);
      const std::string_view name =
          pattern.substr(0, pattern.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
      text += texts_.at(look_up(names_, name));
      pattern.remove_prefix(name.size());
    }
    return text += pattern;
  }

 private:
  struct field {
    std::string_view name;
    std::size_t offset;
  };

// NOLINTBEGIN(bugprone-macro-parentheses): the prefix is part of a string literal
#define CHUNKED_DETAIL_FIELD(prefix, type, name) \
  field { prefix #name, offsetof(type, name) }
// NOLINTEND(bugprone-macro-parentheses)
#define CHUNKED_DETAIL_SLICE(name) CHUNKED_DETAIL_FIELD("slice_", slice_parameters, name)
#define CHUNKED_DETAIL_STATE(name) CHUNKED_DETAIL_FIELD("state_", ticket_state, name)
#define CHUNKED_DETAIL_RECORD(name) CHUNKED_DETAIL_FIELD("record_", ticket_record, name)
#define CHUNKED_DETAIL_CONTROL(name) CHUNKED_DETAIL_FIELD("control_", block_control, name)
  static constexpr field fields[] = {
      CHUNKED_DETAIL_SLICE(state),
      CHUNKED_DETAIL_SLICE(record),
      CHUNKED_DETAIL_SLICE(interrupted),
      CHUNKED_DETAIL_SLICE(number),
      CHUNKED_DETAIL_SLICE(deadline_ns),
      CHUNKED_DETAIL_SLICE(blocks),
      CHUNKED_DETAIL_SLICE(block_records),
      CHUNKED_DETAIL_SLICE(warp_records),
      CHUNKED_DETAIL_SLICE(controls),
      CHUNKED_DETAIL_SLICE(zero),
      CHUNKED_DETAIL_SLICE(variable_addresses),
      CHUNKED_DETAIL_SLICE(grid_x),
      CHUNKED_DETAIL_SLICE(grid_y),
      CHUNKED_DETAIL_SLICE(threads),
      CHUNKED_DETAIL_SLICE(turns),
      CHUNKED_DETAIL_SLICE(block_record_count),
      CHUNKED_DETAIL_SLICE(block_record_bytes),
      CHUNKED_DETAIL_SLICE(warp_record_count),
      CHUNKED_DETAIL_SLICE(most_warps),
      CHUNKED_DETAIL_SLICE(poll_bits),
      CHUNKED_DETAIL_SLICE(stress_seed),
      CHUNKED_DETAIL_SLICE(stress_odds),
      CHUNKED_DETAIL_SLICE(first_wave),
      CHUNKED_DETAIL_SLICE(admitted),
      CHUNKED_DETAIL_SLICE(may_withhold),
      CHUNKED_DETAIL_SLICE(batch),
      CHUNKED_DETAIL_SLICE(homes),
      CHUNKED_DETAIL_SLICE(may_be_empty),
      CHUNKED_DETAIL_STATE(started),
      CHUNKED_DETAIL_STATE(next_x),
      CHUNKED_DETAIL_STATE(next_row),
      CHUNKED_DETAIL_STATE(waiting),
      CHUNKED_DETAIL_STATE(first_block_record),
      CHUNKED_DETAIL_STATE(next_warp_record),
      CHUNKED_DETAIL_STATE(deadline),
      CHUNKED_DETAIL_STATE(opened_at),
      CHUNKED_DETAIL_STATE(last_ticket_at),
      CHUNKED_DETAIL_STATE(tickets),
      CHUNKED_DETAIL_STATE(blocks_suspended),
      CHUNKED_DETAIL_STATE(warps_suspended),
      CHUNKED_DETAIL_STATE(has_overflowed),
      CHUNKED_DETAIL_STATE(work_left),
      CHUNKED_DETAIL_STATE(most_work_left),
      CHUNKED_DETAIL_STATE(is_work_unknown),
      CHUNKED_DETAIL_STATE(first_wave_at),
      CHUNKED_DETAIL_STATE(home_side),
      CHUNKED_DETAIL_STATE(knows_homes),
      CHUNKED_DETAIL_STATE(withheld),
      field{"state_steered_deadline_ns", offsetof(ticket_state, steering.deadline_ns)},
      CHUNKED_DETAIL_STATE(spares),
      CHUNKED_DETAIL_STATE(entered),
      CHUNKED_DETAIL_STATE(has_homeless),
      CHUNKED_DETAIL_STATE(home_sizes),
      CHUNKED_DETAIL_RECORD(first_wave_at),
      CHUNKED_DETAIL_RECORD(last_ticket_at),
      CHUNKED_DETAIL_RECORD(work_left),
      CHUNKED_DETAIL_RECORD(most_work_left),
      CHUNKED_DETAIL_RECORD(is_work_unknown),
      CHUNKED_DETAIL_RECORD(resumed),
      CHUNKED_DETAIL_RECORD(fresh),
      CHUNKED_DETAIL_RECORD(suspended),
      CHUNKED_DETAIL_RECORD(waiting),
      CHUNKED_DETAIL_RECORD(was_interrupted),
      CHUNKED_DETAIL_FIELD("outline_", slice_outline, opened_at),
      CHUNKED_DETAIL_FIELD("outline_", slice_outline, closed_at),
      CHUNKED_DETAIL_FIELD("outline_", slice_outline, left),
      CHUNKED_DETAIL_FIELD("outline_", slice_outline, started),
      CHUNKED_DETAIL_FIELD("outline_", slice_outline, has_loops),
      CHUNKED_DETAIL_FIELD("outline_", slice_outline, longest_strip_ns),
      CHUNKED_DETAIL_FIELD("outline_", slice_outline, halt),
      CHUNKED_DETAIL_FIELD("copy_", constant_copy, from),
      CHUNKED_DETAIL_FIELD("copy_", constant_copy, to),
      CHUNKED_DETAIL_FIELD("copy_", constant_copy, bytes),
      CHUNKED_DETAIL_FIELD("copy_", constant_copy, step),
      CHUNKED_DETAIL_CONTROL(deadline),
      CHUNKED_DETAIL_CONTROL(turn),
      CHUNKED_DETAIL_CONTROL(record),
      CHUNKED_DETAIL_CONTROL(left),
      CHUNKED_DETAIL_CONTROL(missed_guard),
      field{"control_x", offsetof(block_control, index)},
      field{"control_y", offsetof(block_control, index) + 4},
      field{"control_z", offsetof(block_control, index) + 8},
      CHUNKED_DETAIL_FIELD("", block_control, suspended_lanes),
      CHUNKED_DETAIL_FIELD("", block_control, gone_lanes),
      CHUNKED_DETAIL_FIELD("head_", block_record_head, warp_record),
      CHUNKED_DETAIL_FIELD("head_", block_record_head, suspended_lanes),
      CHUNKED_DETAIL_FIELD("staged_", staging_head, work_left),
      CHUNKED_DETAIL_FIELD("staged_", staging_head, span),
  };
#undef CHUNKED_DETAIL_CONTROL
#undef CHUNKED_DETAIL_RECORD
#undef CHUNKED_DETAIL_STATE
#undef CHUNKED_DETAIL_SLICE
#undef CHUNKED_DETAIL_FIELD

  name_table names_;
  std::vector<std::string> texts_;
};

}  // namespace chunked::detail::ptx
