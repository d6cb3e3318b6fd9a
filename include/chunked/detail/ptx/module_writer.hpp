#pragma once

#include <chunked/detail/ptx/analyses/call_graph.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/passes/insert_suspension.hpp>
#include <chunked/detail/ptx/passes/measure_progress.hpp>
#include <chunked/detail/ptx/passes/route_resumes.hpp>
#include <chunked/detail/ptx/passes/share_variables.hpp>
#include <chunked/detail/ptx/printer.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/ptx/runtime/closing.hpp>
#include <chunked/detail/ptx/runtime/constants.hpp>
#include <chunked/detail/ptx/runtime/protocol.hpp>
#include <chunked/detail/ptx/runtime/state_copies.hpp>
#include <chunked/detail/ptx/runtime/templates.hpp>
#include <chunked/detail/ptx/runtime/tickets.hpp>
#include <chunked/detail/ptx/runtime/yields.hpp>
#include <chunked/detail/ptx/state_describer.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace chunked::detail::ptx {

/// What the passes have made of a kernel, besides its body.
struct kernel_plan {
  id kernel{};
  bool control_is_shared{};
  bool table_is_constant{};
  bool runs_batches{};
  unsigned registers{};
  id stand_ins{};
  std::vector<instruction> hoisted{};
  resume_routes routes{};  ///< Empty if no thread is suspended.
  progress_plan progress{};
  state_describer* describer{};  ///< Null for a job without a checkpoint.
};

/// The bytes of a kernel's parameters with the slice after them.
inline std::uint64_t parameter_bytes(const program& whole, const function& kernel) {
  std::uint64_t bytes = 0;
  for (const id one : kernel.parameters) {
    bytes = round_up(bytes, whole.variables[one].alignment) + whole.variables[one].bytes;
  }
  return round_up(bytes, alignof(slice_parameters)) + sizeof(slice_parameters);
}

/// Writes the rewritten module: the kernel, what it calls and names, and the library's kernels.
template <class Lazy = void>
class module_writer {
 public:
  /// `names` has seen the kernel's body before anything was hoisted from it.
  module_writer(program& whole, const kernel_plan& plan, const printer& names,
                rewritten_kernel& result)
      : program_(&whole),
        plan_(&plan),
        kernel_(&whole.functions[plan.kernel]),
        printer_(&names),
        result_(&result),
        out_(&result.text),
        text_(plan.control_is_shared) {}

  void write() {
    const id_list functions = call_graph(*program_, plan_->kernel).order();
    write_header();
    write_variables();
    for (const id one : functions) {
      if (one != plan_->kernel) *out_ += joined({head_of_callee(one), ";\n"});
    }
    for (const id one : functions) {
      if (one == plan_->kernel || !program_->functions[one].has_body) continue;
      *out_ += joined({head_of_callee(one), "{\n"});
      printer_->add_declarations(one, *out_);
      printer_->add_blocks(program_->functions[one].code, *out_);
      *out_ += "}\n";
    }
    for (id number = 0; number < plan_->stand_ins; ++number) {
      text_.define("n", number);
      *out_ += text_.fill(stand_in_function);
    }
    write_kernel(functions);
    text_.define("closing_kernel", closing_kernel_name);
    text_.define("scratch_registers", scratch_registers);
    text_.define("close_launch", text_.fill(close_launch));
    *out_ += text_.fill(closing_kernel);
    if (!result_->constants.empty()) write_constants_kernel();
  }

 private:
  /// ptxas would keep a smaller array in registers.
  static constexpr std::uint32_t least_staging_bytes = 512;

  static bool uses_reserved_shared(const instruction& one) {
    return one.single(1).text == "%reserved_smem_offset_1";
  }

  static bool uses_reserved_shared(const body& code) {
    bool uses = false;
    for (const block& own : code.blocks) {
      for (const instruction& one : own.code) uses = uses || uses_reserved_shared(one);
    }
    return uses;
  }

  [[nodiscard]] bool suspends() const { return !plan_->routes.steps.empty(); }

  void write_header() {
    const unit& home = program_->units[kernel_->unit];
    unsigned version = suspends() ? 74 : 0;
    if (parameter_bytes(*program_, *kernel_) > 4096) version = 81;
    for (const unit& one : program_->units) version = (std::max)(version, one.version);
    const bool needs_volta = suspends() && home.architecture < 70;
    *out_ = joined({".version ", std::to_string(version / 10), ".", std::to_string(version % 10),
                    "\n.target ", needs_volta ? "sm_70" : home.target, "\n.address_size 64\n"});
    for (const std::string_view pragma : home.pragmas) *out_ += joined({pragma, "\n"});
  }

  void write_variables() {
    for (const id one : printer_->variables()) {
      const variable& own = program_->variables[one];
      const std::string name = printer_->variable_name(one);
      if (own.space == state_space::constant && !is_literal(own)) {
        check_name_is_unique(*program_, own);
        result_->constants.push_back({std::string(own.name), name});
        *out_ += joined({".visible ", printer_->declaration(one, false), ";\n"});
      } else if (own.space >= state_space::shared) {
        *out_ += joined({printer_->declaration(one), ";\n"});
      }
      if (own.space != state_space::shared) continue;
      if (own.bytes != 0) {
        state_.shared.push_back({name, own.bytes, one});
      } else {
        state_.dynamic_shared = {name, 0, one};
      }
    }
    if (result_->addresses.empty()) return;
    *out_ +=
        joined({".visible ", plan_->table_is_constant ? ".const" : ".global", " .align 8 .u64 ",
                address_table_name, "[", std::to_string(result_->addresses.size()), "];\n"});
  }

  void write_constants_kernel() {
    text_.define("constants_kernel", constants_kernel_name);
    text_.define("constant_table", constant_table_name);
    text_.define("bytes_of_copy", sizeof(constant_copy));
    text_.define("size", result_->constants.size() * sizeof(constant_copy));
    *out_ += text_.fill(constants_kernel);
  }

  [[nodiscard]] std::string head_of_callee(id callee) const {
    std::string text = printer_->head(callee);
    for (const std::string_view one : program_->functions[callee].directives)
      text += joined({one, "\n"});
    return text;
  }

  void survey_state(const id_list& functions) {
    for (const id one : functions) {
      state_.uses_reserved_shared =
          state_.uses_reserved_shared || uses_reserved_shared(program_->functions[one].code);
    }
    for (const instruction& one : plan_->hoisted) {
      state_.uses_reserved_shared = state_.uses_reserved_shared || uses_reserved_shared(one);
    }
    state_.local.push_back({staging_array_name, plan_->routes.staging_bytes});
    for (const id one : printer_->variables_of(plan_->kernel)) {
      const variable& own = program_->variables[one];
      if (own.space == state_space::local)
        state_.local.push_back({printer_->variable_name(one), own.bytes, one});
    }
    for (const block& own : kernel_->code.blocks) {
      state_.has_warp_guards = state_.has_warp_guards || own.point.kind == point_kind::warp_guard;
      state_.has_warp_polls = state_.has_warp_polls || own.point.kind == point_kind::warp_poll;
      for (const instruction& one : own.code) {
        state_.copies_asynchronously = state_.copies_asynchronously || one.base() == "cp";
      }
    }
  }

  void write_kernel(const id_list& functions) {
    std::string cold;
    std::string opening;
    for (const char* const name :
         {"follow_first_wave", "take_waiting_block", "clear_control", "swap_homes"})
      text_.define(name, "");
    text_.define("exit_if_refused", text_.fill(exit_if_refused));
    text_.define("size_batch", plan_->runs_batches ? text_.fill(size_batch) : "");
    if (suspends()) {
      survey_state(functions);
      state_copies copies(state_, text_);
      if (plan_->describer != nullptr) {
        opening = text_.fill(report_addresses_if_asked);
        cold = joined({"$report_addresses:\n",
                       plan_->describer->describe_records(plan_->routes, state_, *printer_),
                       "  exit;\n"});
      }
      cold += suspension_inserter(kernel_->code, plan_->routes, plan_->progress, text_)
                  .run(copies.leave(false));
      cold += copies.routines();
      result_->block_record_bytes = copies.block_record_bytes();
      result_->warp_record_bytes = state_.warp_record_bytes();
    }
    const std::size_t control_bytes =
        suspends() ? state_.control_bytes() : offsetof(block_control, missed_guard);
    result_->global_control_bytes = plan_->control_is_shared ? 0 : control_bytes;
    text_.define("bytes_of_control", control_bytes);

    write_head();
    *out_ +=
        text_.fill(plan_->control_is_shared ? ".shared .align 16 .b8 #control[#bytes_of_control];\n"
                                            : ".reg .b64 #control;\n");
    if (suspends()) {
      text_.define("size", (std::max)(plan_->routes.staging_bytes, least_staging_bytes));
      *out_ += joined({point_registers, text_.fill(".local .align 8 .b8 #staging[#size];\n")});
    }
    *out_ += opening;
    if (!plan_->control_is_shared) *out_ += text_.fill(find_global_control);
    *out_ += text_.fill(block_entry);
    if (suspends()) {
      write_start();
    } else {
      *out_ += text_.fill("#exit_if_refused\n");
    }
    printer_->add_blocks(kernel_->code, *out_);
    *out_ += joined({cold, "}\n"});
  }

  /// The cap on registers takes the place of the directives that imply one.
  void write_head() {
    *out_ += printer_->head(plan_->kernel, text_.fill("#parameter"));
    for (const std::string_view one : kernel_->directives) {
      const bool is_replaced = begins_with(one, ".maxnreg") || begins_with(one, ".minnctapersm");
      if (!is_replaced || plan_->registers == 0) *out_ += joined({one, "\n"});
    }
    if (plan_->registers != 0)
      *out_ += joined({".maxnreg ", std::to_string(plan_->registers), "\n"});
    *out_ += joined({"{\n", scratch_registers});
    printer_->add_declarations(plan_->kernel, *out_);
  }

  void write_start() {
    *out_ += text_.fill(start_of_thread);
    for (const instruction& one : plan_->hoisted) printer_->add_instruction(one, *out_);
    *out_ += "  @%c_resuming bra.uni $dispatch0;\n";
  }

  program* program_;
  const kernel_plan* plan_;
  function* kernel_;
  const printer* printer_;
  rewritten_kernel* result_;
  std::string* out_;
  templates text_;
  kernel_state state_;
};

}  // namespace chunked::detail::ptx
