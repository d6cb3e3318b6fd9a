#pragma once

#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// The part of inline_callees.hpp that places the variables of inlined calls.
//
//   before:  .param x[4]; .local a[16];      after:  .local frames[20];
namespace chunked::detail::ptx {

/// Lays the parameters and local variables of inlined calls out in one local array, as a stack
/// would, so that a thread saves no more than its deepest chain of calls needs.
class stack_frames {
 public:
  explicit stack_frames(program& whole) : program_(&whole) {}

  /// Starts on a callee, whose caller's frame ends at `top`.
  void begin_call(const instruction& call, std::uint64_t top) {
    for (const id original : renamed_) copy_of_[original] = none;
    renamed_.clear();
    grow();
    top_ = top;
    program_->frames.push_back(call.from);
    for (const operand& items : call.operands) {
      for (const term& item : items) {
        if (item.kind != term_kind::variable || offset_[item.index] == unplaced) continue;
        top_ = (std::max)(top_, offset_[item.index] + program_->variables[item.index].bytes);
      }
    }
  }

  void bind(id formal, const term& actual) {
    if (actual.kind != term_kind::variable ||
        program_->variables[actual.index].space != state_space::param ||
        program_->variables[actual.index].is_kernel_parameter) {
      allow_only(slicing::not_at_all, "a call that passes a register for a .param parameter");
    }
    if (offset_[actual.index] == unplaced)
      place(actual.index, program_->variables[formal].alignment);
    note_copy(formal, actual.index);
    note_framed(formal, actual.index);
  }

  /// For an instruction of that callee, each copy of which gets variables of its own.
  void rename_variables(instruction& one) {
    bool names_variable = false;
    for (operand& terms : one.operands) {
      for (term& part : terms) {
        if (part.kind != term_kind::variable) continue;
        part.index = renamed(part.index);
        names_variable = true;
      }
    }
    // The address of a function's parameter is one in local memory.
    if (!names_variable && one.base() != "isspacep" && one.does != effect::constant_read) {
      make_local(one);
    }
  }

  /// The callee's number among the program's frames.
  [[nodiscard]] id frame() const { return static_cast<id>(program_->frames.size() - 1); }

  /// Where the callee's frame ends.
  [[nodiscard]] std::uint64_t top() const { return top_; }

  /// Puts the array in the place of all variables that lie in it.
  void apply_to(body& code) {
    if (bytes_ == 0) return;
    program_->frame_array =
        program_->add({{}, state_space::local, ".b8", {}, {}, bytes_, alignment_});
    grow();
    // Parameters are read through an address that ptxas cannot match with that of their writes. It
    // would otherwise fuse products and unroll loops as it could not across the call.
    const id zero = code.add_register(".b64");
    const id start = code.add_register(".b64");
    hidden_start_ = code.add_register(".b64");
    for (block& own : code.blocks) {
      for (instruction& one : own.code) move_to_array(one);
    }
    std::vector<instruction>& entry = code.blocks[0].code;
    entry.insert(entry.begin(), computation("add.s64", {reg_term(hidden_start_), reg_term(start),
                                                        reg_term(zero)}));
    entry.insert(entry.begin(),
                 computation("mov.u64", {reg_term(start), variable_term(program_->frame_array)}));
    entry.insert(entry.begin(), constant_load("ld.param.u64", zero, text_term(slice_parameter_name),
                                              offsetof(slice_parameters, zero)));
  }

 private:
  static constexpr std::uint64_t unplaced = ~std::uint64_t{0};
  static constexpr std::uint64_t most_bytes = 512 << 10;

  static void make_local(instruction& one) {
    const std::size_t at = one.opcode.find(".param");
    if (at == std::string::npos) return;
    one.opcode.replace(at, one.opcode.find('.', at + 1) - at, ".local");
  }

  void grow() {
    offset_.resize(program_->variables.size(), unplaced);
    copy_of_.resize(program_->variables.size(), none);
  }

  void note_copy(id original, id copy) {
    copy_of_[original] = copy;
    renamed_.push_back(original);
  }

  void note_framed(id declared, id placed) {
    program_->framed.push_back(
        {placed, frame(), program_->variables[declared].name, offset_[placed]});
  }

  void place(id placed, std::uint64_t least_alignment) {
    const variable& own = program_->variables[placed];
    const std::uint64_t alignment = (std::max)(own.alignment, least_alignment);
    offset_[placed] = round_up(top_, alignment);
    top_ = offset_[placed] + own.bytes;
    bytes_ = (std::max)(bytes_, top_);
    alignment_ = (std::max)(alignment_, alignment);
    if (bytes_ > most_bytes) allow_only(slicing::not_at_all, "a stack of over 512 KiB");
  }

  id renamed(id original) {
    const state_space space = program_->variables[original].space;
    if (space != state_space::param && space != state_space::local) return original;
    if (copy_of_[original] == none) {
      const id copy = program_->add(variable(program_->variables[original]));
      grow();
      note_copy(original, copy);
      if (space == state_space::local) {
        place(copy, 1);
        note_framed(original, copy);
      }
    }
    return copy_of_[original];
  }

  void move_to_array(instruction& one) const {
    for (operand& terms : one.operands) {
      for (term& part : terms) {
        if (part.kind != term_kind::variable || offset_[part.index] == unplaced) continue;
        if (one.does == effect::call) {
          allow_only(slicing::not_at_all, "a .param variable that serves two calls");
        }
        const bool is_parameter = program_->variables[part.index].space == state_space::param;
        make_local(one);
        part.value =
            static_cast<std::int64_t>(static_cast<std::uint64_t>(part.value) + offset_[part.index]);
        const id framed = part.framed = std::exchange(part.index, program_->frame_array);
        if (is_parameter && one.base() == "ld" && terms.size() == 3) {
          terms = address(reg_term(hidden_start_), part.value);
          terms[1].framed = framed;
          break;
        }
      }
    }
  }

  program* program_;
  // For each variable.
  std::vector<std::uint64_t> offset_;
  id_list copy_of_;  ///< In the current callee.

  id_list renamed_;
  std::uint64_t top_{};
  std::uint64_t bytes_{};
  std::uint64_t alignment_ = 4;

  id hidden_start_{};
};

}  // namespace chunked::detail::ptx
