#pragma once

#include <chunked/detail/ptx/analyses/call_graph.hpp>
#include <chunked/detail/ptx/analyses/deciding_parameters.hpp>
#include <chunked/detail/ptx/analyses/obstacles.hpp>
#include <chunked/detail/ptx/code.hpp>
#include <chunked/detail/ptx/module_writer.hpp>
#include <chunked/detail/ptx/obstacle.hpp>
#include <chunked/detail/ptx/parse/assembler_options.hpp>
#include <chunked/detail/ptx/parse/unit_parser.hpp>
#include <chunked/detail/ptx/passes/count_by_carry.hpp>
#include <chunked/detail/ptx/passes/hoist_invariants.hpp>
#include <chunked/detail/ptx/passes/inline_callees.hpp>
#include <chunked/detail/ptx/passes/keep_rounding.hpp>
#include <chunked/detail/ptx/passes/link_callees.hpp>
#include <chunked/detail/ptx/passes/measure_progress.hpp>
#include <chunked/detail/ptx/passes/meet_before_loops.hpp>
#include <chunked/detail/ptx/passes/place_guards.hpp>
#include <chunked/detail/ptx/passes/place_polls.hpp>
#include <chunked/detail/ptx/passes/remove_dead_code.hpp>
#include <chunked/detail/ptx/passes/repeat_products.hpp>
#include <chunked/detail/ptx/passes/replace_block_indices.hpp>
#include <chunked/detail/ptx/passes/route_resumes.hpp>
#include <chunked/detail/ptx/passes/run_in_batches.hpp>
#include <chunked/detail/ptx/passes/separate_stations.hpp>
#include <chunked/detail/ptx/passes/share_variables.hpp>
#include <chunked/detail/ptx/printer.hpp>
#include <chunked/detail/ptx/program.hpp>
#include <chunked/detail/ptx/rewritten_kernel.hpp>
#include <chunked/detail/ptx/state_describer.hpp>
#include <chunked/detail/text.hpp>
#include <chunked/error.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The rewriter is a small compiler. It takes a kernel's PTX, and gives the PTX of a kernel whose
// threads can be suspended when a launch's time is up and resumed in the next launch. A suspended
// thread saves its state and exits. The rewriter makes no call of CUDA: ../fatbin/ finds the text,
// and ../rewritten/ has the driver compile the result, once for each context, and launches it.
//
// Words:
//
//   poll      A place in a loop where a thread is suspended if the launch's time is up.
//   strip     The iterations of a loop between two polls.
//   meeting   A barrier or a warp operation: an instruction that waits for other threads.
//   guard     A check at a meeting, which suspends the threads there if one that they would wait
//             for is suspended.
//   point     A place where a thread resumes: a poll, a guard, or an entry. No thread is suspended
//             at an entry, but those of a checkpoint go on from there.
//   station   A basic block that a resuming thread passes on its way to its point.
//   wait      A loop whose exit may depend on another thread's write.
//   control   A few words of memory that the threads of a running block share.
//   record    The memory that a suspended block or warp is saved in.
//   wave      As many blocks as the device runs at once.
//   obstacle  A construct that allows slicing only between blocks, or not at all.
//
// In the analyses and passes, a block is a basic block unless the comment speaks of threads or
// grids.
//
// parse/ turns the text into the form of program.hpp and code.hpp. The passes then run in this
// order. Each is a file in passes/, which opens with the code before and after it.
//
//   link_callees             Parses the kernel and what it may call, in any file of an -rdc link.
//   dispatch_indirect_calls  Turns a virtual call into a choice between direct ones.
//   remove_dead_code         Drops what ptxas would. It runs again later, twice.
//   inline_callees           Copies in each callee that later passes have to see or change.
//   share_variables          Takes the addresses of variables and functions from the original.
//   replace_block_indices    Reads %ctaid from the control, and %nctaid from a parameter.
//   place_polls, cut_strips  Give a poll to each loop that is not provably short.
//   meet_before_loops        Adds a meeting before a loop, so that one guard serves a whole strip.
//   place_guards             Guards each meeting that could miss a suspended thread.
//   place_entries            Adds the entries that a restore needs.
//   repeat_products          Keeps a product fused with its sum across a point.
//   measure_progress         Has each point say how much of the thread's work is left.
//   hoist_invariants         Avoids saving values that follow from parameters and indices.
//   separate_stations        Gives branches and joins basic blocks of their own.
//   route_suspensions        Plans the joins that a suspended thread passes on its way out.
//   route_resumes            Plans the stations, and which registers are saved where.
//   count_by_carry           Makes one machine instruction of a strip counter's step and test.
//   insert_suspension        Writes out the points and stations, from the PTX in runtime/.
//
// A kernel with only short loops gets no points, and may get run_in_batches in place of the passes
// after place_polls. module_writer.hpp writes the result.
//
// The rules that the passes must keep, most of which were observed in ptxas, are in these headers:
//
//   rounding            analyses/fused_products.hpp, which lists the others
//   lanes in step       analyses/lockstep.hpp
//   branches and joins  passes/route_suspensions.hpp
//   waits               analyses/waits.hpp and analyses/yielding_reads.hpp
//   short loops         analyses/loop_facts.hpp
//   obstacles           instruction_set.hpp and analyses/obstacles.hpp
//   launches            runtime/protocol.hpp, and runtime/points.hpp for polls and guards
//   checkpoints         saving/kernel_describer.hpp and saving/address_flow.hpp
namespace chunked::detail::ptx {

/// Runs the passes on one kernel.
///
/// Text that is malformed, and a kernel that cannot run as a job, are `misuse`. Any other obstacle
/// leaves the kernel with less slicing.
template <class Lazy = void>
class rewriter {
 public:
  /// @param units The first has the kernel. They outlive this.
  rewriter(const std::vector<std::string_view>& units, std::string_view name) {
    for (const std::string_view text : units) unit_parser(program_, text).parse();
    plan_.kernel = units.empty() ? none : look_up(program_.units[0].functions, name);
    if (plan_.kernel == none || !kernel().is_kernel || !kernel().has_body) {
      throw error(
          failure::misuse,
          without_controls(joined({"the PTX has no kernel named \"", name.substr(0, 300),
                                   "\". Give the name as it follows .entry there, which for "
                                   "C++ is mangled."})));
    }
  }

  /// In bytes. A parameter whose type is unknown has 0.
  [[nodiscard]] std::vector<std::uint64_t> parameter_sizes() const {
    std::vector<std::uint64_t> sizes;
    for (const id one : program_.functions[plan_.kernel].parameters) {
      sizes.push_back(program_.variables[one].bytes);
    }
    return sizes;
  }

  [[nodiscard]] bool is_for_debugging() const { return program_.units[0].is_debug; }

  /// Call it only once, since the passes change the parsed program.
  /// @param ptxas_options Those that the original was built with.
  rewritten_kernel rewrite(const rewrite_settings& settings, std::string_view ptxas_options = {}) {
    try {
      link(ptxas_options);
      inliner callees(program_, plan_.kernel);
      callees.run();
      plan_.stand_ins = callees.stand_ins();
      remove_dead_code(kernel().code);
      if (settings.finds_undeciding)
        result_.undeciding = undeciding_parameters<Lazy>(kernel().code, kernel().parameters);
      const std::unique_ptr<state_describer> describer =
          settings.saving != nullptr ? settings.saving->make_describer() : nullptr;
      plan_.describer = describer.get();
      slice(settings, callees.may_lose_yield());
      if (describer) result_.map = describer->result();
    } catch (const obstacle& found) {
      return {slicing::not_at_all, without_controls(found.construct.substr(0, 500))};
    }
    result_.construct = without_controls(result_.construct.substr(0, 500));
    return std::move(result_);
  }

 private:
  /// What a table of a thousand addresses leaves of the 64 KiB of constant memory.
  static constexpr std::uint64_t most_constant_bytes = 56 << 10;
  static constexpr std::size_t most_addresses = 1000;

  function& kernel() { return program_.functions[plan_.kernel]; }

  static void check_directive(std::string_view directive, bool of_kernel) {
    const std::string_view name = directive.substr(0, directive.find_first_of(" \t\r\n"));
    if (is_among(name, ".explicitcluster .reqnctapercluster .blocksareclusters")) {
      throw error(failure::misuse,
                  "the kernel uses thread block clusters, whose blocks must run together, and a "
                  "slice may end between any two blocks. Remove __cluster_dims__, or use <<<>>>.");
    }
    if (!is_among(name, of_kernel
                            ? ".maxntid .reqntid .minnctapersm .maxnreg .maxclusterrank .pragma"
                            : ".noreturn")) {
      allow_only(slicing::not_at_all, joined({"the unknown directive ", name}));
    }
  }

  void link(std::string_view ptxas_options) {
    for (const std::string_view one : kernel().directives) check_directive(one, true);
    link_callees(program_, plan_.kernel);
    for (const unit& one : program_.units) {
      if (one.unknown_directive.empty()) continue;
      allow_only(slicing::not_at_all, joined({"the unknown directive ", one.unknown_directive}));
    }
    const unit& home = program_.units[0];
    const assembler_options options = assembler_options_parser(ptxas_options).parse(home.is_debug);
    result_.optimisation = options.optimisation;
    if (parameter_bytes(program_, kernel()) > (home.architecture >= 70 ? 32'764U : 4096U)) {
      allow_only(slicing::not_at_all, "parameters that leave no room for one more");
    }
    const call_graph calls(program_, plan_.kernel);
    for (const id one : calls.order()) {
      function& own = program_.functions[one];
      if (!own.has_body) continue;
      for (const std::string_view directive : own.directives)
        check_directive(directive, own.is_kernel);
      if (program_.units[own.unit].is_debug != home.is_debug) {
        allow_only(slicing::not_at_all, "code from files with and without -G");
      }
      if (!options.fuses || options.optimisation == 0) forbid_all_fusing(own.code);
      if (!returns_in_registers(program_, own)) remove_dead_code(own.code);
    }
  }

  void slice(const rewrite_settings& settings, bool may_lose_yield) {
    const obstacle_finder obstacles(program_, plan_.kernel);
    if (plan_.describer != nullptr) plan_.describer->examine(program_, plan_.kernel);
    const id_list functions = call_graph(program_, plan_.kernel).order();
    const bool has_shared_memory = share_variables(functions);
    // Instructions that the rewriter does not follow may count on where shared memory starts.
    plan_.control_is_shared = settings.has_room_in_shared &&
                              (obstacles.against_suspending().empty() || !has_shared_memory);
    plan_.registers = settings.registers;
    replace_block_indices(kernel().code, plan_.control_is_shared);
    const printer names(program_, functions);

    result_.is_recursive = !obstacles.recursion().empty();
    const awaited waits_for = awaited_by_loops(kernel().code);
    result_.may_wait = waits_for == awaited::any_block;
    result_.construct = obstacles.against_suspending();
    result_.slicing = slicing::between_blocks;
    if (settings.suspends == suspension::never) {
      result_.construct = settings.why_never;
    } else if (result_.construct.empty()) {
      result_.construct = obstacles.recursion();
      try_suspending(settings, has_shared_memory, waits_for != awaited::nobody, local_bytes(names));
    }
    // With no poll to end a wait, a block or a lane that it waits for might never get its turn.
    const bool may_starve = result_.may_wait || (may_lose_yield && waits_for != awaited::nobody);
    if (result_.slicing == slicing::between_blocks && may_starve) {
      allow_only(slicing::not_at_all,
                 joined({result_.construct, result_.construct.empty() ? "" : ", and ",
                         result_.may_wait ? "a loop that may wait for another block"
                                          : "a loop that may wait for another lane"}));
    }
    module_writer(program_, plan_, names, result_).write();
  }

  /// Returns whether any of the variables is in shared memory.
  bool share_variables(const id_list& functions) {
    bool has_shared_memory = false;
    std::uint64_t constant_bytes = 0;
    const printer names(program_, functions);
    for (const id one : names.variables()) {
      const variable& own = program_.variables[one];
      has_shared_memory = has_shared_memory || own.space == state_space::shared;
      if (own.space == state_space::constant) constant_bytes += own.bytes + own.alignment;
    }
    plan_.table_is_constant = constant_bytes <= most_constant_bytes;
    variable_sharer sharer(program_, plan_.table_is_constant);
    for (const id one : functions) sharer.run(program_.functions[one].code);
    result_.addresses = sharer.table();
    if (result_.addresses.size() > most_addresses) {
      allow_only(slicing::not_at_all, "over 1000 global variables and virtual functions");
    }
    return has_shared_memory;
  }

  [[nodiscard]] std::uint64_t local_bytes(const printer& names) const {
    std::uint64_t bytes = 0;
    for (const id one : names.variables_of(plan_.kernel)) {
      if (program_.variables[one].space == state_space::local)
        bytes += program_.variables[one].bytes;
    }
    return bytes;
  }

  /// It works on a copy, so that an obstacle leaves the kernel as it was.
  void try_suspending(const rewrite_settings& settings, bool has_shared_memory, bool has_waits,
                      std::uint64_t local_bytes) {
    try {
      body code = kernel().code;
      poll_placer polls(
          code, has_shared_memory, settings.has_whole_warps,
          {kernel().parameters, settings.launch, settings.has_many_waves, local_bytes});
      const progress_planner planner(code, polls.facts(), kernel().parameters);
      const state_describer* const describer = plan_.describer;
      bool has_points = polls.run(settings.suspends == suspension::every_loop,
                                  describer != nullptr ? &describer->entries() : nullptr);
      if (has_points) place_guards(code, settings.has_whole_warps, has_waits);
      if (describer != nullptr && describer->add_entries(code)) has_points = true;
      if (has_points) {
        const bool keeps_branches = repeat_products(code, polls.relies_on_lockstep(), has_waits);
        // In a grid of many waves, the count of finished blocks measures progress well enough, and
        // the blocks may be too short to pay for a finer measure.
        progress_plan progress = settings.has_many_waves ? progress_plan{} : planner.run(code);
        if (describer != nullptr) describer->keep_tags(code);
        remove_dead_code(code);
        std::vector<instruction> hoisted = hoist_invariants(code);
        if (keeps_branches) separate_stations<Lazy>(code);
        plan_.routes = resume_router(code).run(keeps_branches, polls.relies_on_lockstep());
        count_by_carry<Lazy>(code);
        plan_.hoisted = std::move(hoisted);
        result_.loops = progress.loops;
        plan_.progress = std::move(progress);
        kernel().code = std::move(code);
        result_.slicing = slicing::in_loops;
      } else if (settings.has_many_waves && !has_shared_memory && !polls.relies_on_lockstep() &&
                 result_.construct.empty()) {
        result_.longest_batch =
            batch_maker(kernel().code, plan_.control_is_shared).run(polls.facts());
        plan_.runs_batches = result_.longest_batch > 1;
      }
      result_.assumed = polls.assumptions();
      if (!polls.gap().empty()) result_.construct = polls.gap();
    } catch (const obstacle& found) {
      if (found.allows == slicing::not_at_all) throw;
      result_.construct = found.construct;
    }
  }

  /// Returns whether threads are to pass all branches and joins as they leave and resume.
  /// passes/route_suspensions.hpp says when they do not.
  static bool repeat_products(body& code, bool is_in_step, bool has_waits) {
    if (is_in_step || !has_waits) {
      try {
        body kept = code;
        product_repeater(kept, true).run();
        code = std::move(kept);
        return true;
      } catch (const obstacle&) {
        if (is_in_step) throw;
      }
    }
    product_repeater(code, false).run();
    return false;
  }

  void place_guards(body& code, bool has_whole_warps, bool has_waits) const {
    if (!has_waits) {
      loop_meeting_placer meetings(code, has_whole_warps);
      if (meetings.keeps_meetings_together()) {
        // Threads of a checkpoint may go on in the middle of a loop, past a meeting before it.
        if (plan_.describer == nullptr || plan_.describer->entries().empty())
          meetings.run(plan_.describer != nullptr);
        return guard_placer(code).run_together(has_whole_warps);
      }
    }
    guard_placer(code).run();
  }

  program program_;
  kernel_plan plan_;
  rewritten_kernel result_;
};

}  // namespace chunked::detail::ptx
