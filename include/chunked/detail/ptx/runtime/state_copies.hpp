#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/runtime/homes.hpp>
#include <chunked/detail/ptx/runtime/points.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/ptx/runtime/records.hpp>
#include <chunked/detail/ptx/runtime/templates.hpp>
#include <chunked/detail/ptx/runtime/tickets.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace chunked::detail::ptx {

struct saved_array {
  std::string name;
  std::uint64_t bytes;
  id variable = none;
  std::uint64_t offset{};  ///< Among a thread's bytes, or of its room in a block's record.
};

/// What a kernel that can be suspended keeps in memory, and what its points ask of other threads.
struct kernel_state {
  std::vector<saved_array> local;
  std::vector<saved_array> shared;
  saved_array dynamic_shared{};  ///< It has no name if there is none.
  bool uses_reserved_shared{};   ///< As cooperative groups do, for tiles of several warps.
  bool has_warp_guards{};
  bool has_warp_polls{};
  bool copies_asynchronously{};

  [[nodiscard]] std::size_t control_bytes() const {
    if (has_warp_polls) return sizeof(block_control);
    return has_warp_guards ? offsetof(block_control, gone_lanes)
                           : offsetof(block_control, suspended_lanes);
  }

  [[nodiscard]] std::uint64_t warp_record_bytes() const {
    std::uint64_t words = 0;
    for (const saved_array& one : local) words += (one.bytes + 3) / 4;
    return words * warp_record_row_bytes;
  }
};

/// The room that a shared array takes in a block's record, wherever it is aligned.
inline std::uint64_t room_for_shared(std::uint64_t bytes) {
  return round_up(bytes, shared_piece_bytes) + shared_piece_bytes;
}

/// Puts together the code that saves, restores and ends a thread of one kernel.
template <class Lazy = void>
class state_copies {
 public:
  /// Sets the offsets of the arrays.
  state_copies(kernel_state& state, templates& text) : state_(&state), text_(&text) {
    define("find_thread", find_thread);
    define("find_warp", find_warp);
    define("find_block_record", find_block_record);
    text.define("warp_record_bytes", state.warp_record_bytes());
    define("find_warp_record", find_warp_record);
    define("follow_first_wave", follow_first_wave);
    define("join_home", join_home);
    define("take_from_home", take_from_home);
    define("swap_homes", swap_homes);
    define("take_waiting_block", take_waiting_block);
    text.define("clear_control", clearing());
    choose_variables();
    std::uint64_t offset = 0;
    for (saved_array& one : state.local)
      one.offset = std::exchange(offset, offset + round_up(one.bytes, 4));
  }

  /// What a thread does before it exits, which may be nothing.
  std::string leave(bool is_suspended) {
    std::string statements;
    // Waiting for a copy early changes nothing that the thread could see.
    if (state_->copies_asynchronously && variables_ != 0) statements += "  cp.async.wait_all;\n";
    if (state_->has_warp_polls) statements += mark("#gone_lanes");
    text_->define("leaving", is_suspended ? 0x10001 : 1);
    return variables_ != 0 ? statements + text_->fill(count_leaving_thread) : statements;
  }

  /// The code at $suspend and at $restore.
  std::string routines() {
    text_->define("save_local", copy_local(true));
    text_->define("restore_local", copy_local(false));
    text_->define("mark_suspended", state_->has_warp_guards ? mark("#suspended_lanes") : "");
    text_->define("leave_suspended", leave(true));
    text_->define("leave", leave(false));
    text_->define("restore_shared",
                  variables_ != 0 ? copy_shared(false) + "  bar.warp.sync -1;\n  bar.sync 0;" : "");
    text_->define("save_shared", copy_shared(true));
    return joined({text_->fill(suspend_thread), text_->fill(restore_thread),
                   variables_ != 0 ? text_->fill(last_to_leave) : ""});
  }

  /// Without the dynamic shared memory.
  [[nodiscard]] std::uint64_t block_record_bytes() const { return block_record_bytes_; }

 private:
  /// What cooperative groups keep there: five barriers, and a word for each warp.
  static constexpr std::uint64_t reserved_shared_bytes = 32 + 32 * 8;

  void define(std::string_view name, const char* pattern) {
    text_->define(name, text_->fill(pattern));
  }

  std::string mark(const char* lanes) {
    define("lanes", lanes);
    text_->define("condition", "");
    return text_->fill(mark_lane);
  }

  std::string clearing() {
    std::string statements = text_->fill(clear_control);
    for (std::size_t at = offsetof(block_control, suspended_lanes); at < state_->control_bytes();
         at += 16) {
      text_->define("offset", at);
      statements += text_->fill("\n  st.#space.v4.u32 [#control+#offset], {0, 0, 0, 0};");
    }
    return state_->has_warp_polls ? statements + text_->fill(mark_absent_lanes) : statements;
  }

  void choose_variables() {
    std::string statements;
    const auto add = [&](const std::string& name, const std::string& size) {
      text_->define("n", variables_++);
      text_->define("array", name);
      text_->define("size", size);
      text_->define("offset", block_record_bytes_);
      statements += text_->fill(choose_shared_variable);
    };
    for (saved_array& one : state_->shared) {
      one.offset = block_record_bytes_;
      add(one.name, std::to_string(one.bytes));
      block_record_bytes_ += room_for_shared(one.bytes);
    }
    if (state_->uses_reserved_shared) {
      add("%reserved_smem_offset_1", std::to_string(reserved_shared_bytes));
      block_record_bytes_ += room_for_shared(reserved_shared_bytes);
    }
    saved_array& dynamic = state_->dynamic_shared;
    dynamic.offset = block_record_bytes_;
    if (!dynamic.name.empty()) add(dynamic.name, "%dynamic_smem_size");
    text_->define("choose_variable", statements);
    text_->define("shared_variables", variables_);
  }

  std::string copy_local(bool saves) {
    text_->define("copy_word", saves ? "ld.local.b32 %c_a, [%c_z];\n  st.global.b32 [%c_y], %c_a;"
                                     : "ld.global.b32 %c_a, [%c_y];\n  st.local.b32 [%c_z], %c_a;");
    std::string statements;
    for (const saved_array& one : state_->local) {
      text_->define("n", loops_++);
      text_->define("array", one.name);
      text_->define("words", (one.bytes + 3) / 4);
      if (one.bytes != 0) statements += text_->fill(copy_local_array);
    }
    return statements;
  }

  /// One thread saves, and all restore.
  std::string copy_shared(bool saves) {
    text_->define("direction", saves ? "out" : "in");
    text_->define("rank", saves ? "0" : "%c_t");
    define("count_copiers", saves ? "mov.u32 %c_e, 1;" : "ld.param.u32 %c_e, #slice_threads;");
    define(
        "copy_piece",
        saves ? "ld.shared.v2.u64 {%c_w, %c_z}, [%c_a];\n  st.global.v2.u64 [%c_y], {%c_w, %c_z};"
              : "ld.global.v2.u64 {%c_w, %c_z}, [%c_y];\n  st.shared.v2.u64 [%c_a], {%c_w, %c_z};");
    define("copy_byte", saves ? "ld.shared.u8 %c_e, [%c_a];\n  st.global.u8 [%c_y], %c_e;"
                              : "ld.global.u8 %c_e, [%c_y];\n  st.shared.u8 [%c_a], %c_e;");
    return text_->fill(copy_shared_memory);
  }

  kernel_state* state_;
  templates* text_;
  std::uint64_t block_record_bytes_ = sizeof(block_record_head);
  std::uint64_t variables_{};  ///< Shared ones.
  std::uint64_t loops_{};
};

}  // namespace chunked::detail::ptx
