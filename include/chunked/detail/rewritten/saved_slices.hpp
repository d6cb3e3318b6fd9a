#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/ptx/saving/kernel_describer.hpp>
#include <chunked/detail/rewritten/record_restorer.hpp>
#include <chunked/detail/rewritten/record_saver.hpp>
#include <chunked/detail/rewritten/rewritten_slices.hpp>
#include <chunked/detail/rewritten/touched_memory.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

CHUNKED_DETAIL_BEGIN_MODULE_LOCAL
namespace chunked::detail {

/// The `Slices` of a kernel_executor for a kernel with no slice that has a checkpoint.
template <class Lazy = void>
class saved_slices : public rewritten_slices<Lazy> {
  using base = rewritten_slices<Lazy>;

 public:
  struct launch_type : base::launch_type {
    ptx::request_to_save<Lazy>* request;
    const touched_memory<Lazy>* touched;
  };

  saved_slices(cuda_api& cuda, workspace_lease& space, const launch_type& launch)
      : base(cuda, space, launch),
        suspends_(launch.suspends),
        request_(launch.request),
        touched_(launch.touched) {}

  CHUNKED_DETAIL_COLD void save(saved_work& saved, memory_copier& memory) {
    saved.waiting.clear();
    append_range(saved.waiting, this->ledger_.fresh());
    saved.suspended.clear();
    saved.records.clear();
    rewritten_work& names = saved.rewritten.emplace();
    ptx::ticket_state state{};
    memory.copy(&state, this->slice_.state, sizeof state);
    if (state.waiting != 0) {
      const record_layout layout = find_layout(memory);
      record_saver<Lazy>(layout, saved, names).run(state, memory);
    }
    touched_->save(names.variables, memory);
    if (!this->config_.cooperative) return;
    names.variables.push_back({grid_barrier_name, std::vector<std::byte>(grid_barrier_bytes)});
    memory.copy(names.variables.back().content.data(), grid_barrier(), grid_barrier_bytes);
  }

  CHUNKED_DETAIL_COLD void restore(const saved_work& saved, memory_copier& memory) {
    const std::uint64_t end = saved.claim_end();
    const index_range fresh = saved.waiting.empty() ? index_range{end, end} : saved.waiting[0];
    if (!saved.rewritten || fresh.end != end) return require_fit(false);
    const std::vector<saved_variable>& variables = saved.rewritten->variables;
    touched_->check_all_are_in(variables);
    std::vector<void*> places;
    places.reserve(variables.size());
    for (const saved_variable& one : variables) places.push_back(place_for(one));

    ptx::ticket_state state = this->state_at(fresh.begin);
    if (!saved.suspended.empty()) restore_blocks(saved, *saved.rewritten, state, memory);
    this->clear();
    memory.copy(this->slice_.state, &state, sizeof state);
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i] != nullptr)
        memory.copy(places[i], variables[i].content.data(), variables[i].content.size());
    }
    this->ledger_.set_fresh(fresh);
    this->ledger_.start_from(saved);
  }

 private:
  static constexpr const char* grid_barrier_name = "grid barrier";
  static constexpr std::size_t grid_barrier_bytes = base::controls_offset - base::barrier_offset;

  [[nodiscard]] std::byte* grid_barrier() const {
    return reinterpret_cast<std::byte*>(this->slice_.state) + base::barrier_offset;
  }

  [[nodiscard]] void* place_for(const saved_variable& saved) const {
    if (saved.name != grid_barrier_name) return touched_->place_for(saved);
    require_fit(saved.content.size() == grid_barrier_bytes);
    return grid_barrier();
  }

  /// One block of the kernel tells where its variables lie, and does nothing else.
  record_layout find_layout(memory_copier& memory) {
    const ptx::rewritten_kernel& kernel = this->chosen_.rewrite->kernel();
    record_layout layout{
        kernel.map.get(),           &this->slice_,           {}, this->config_.grid,
        this->config_.shared_bytes, kernel.warp_record_bytes};
    std::vector<std::uint64_t>& starts = layout.starts;
    if (kernel.map->regions.empty()) return layout;
    starts.assign(kernel.map->regions.size(), touched_memory<Lazy>::unknown_start);
    const std::size_t bytes = starts.size() * sizeof(std::uint64_t);

    ptx::slice_parameters asking = this->slice_;
    asking.variable_addresses = reinterpret_cast<std::uint64_t*>(asking.controls);
    std::vector<void*> arguments = this->arguments_;
    arguments.back() = &asking;
    memory.copy(asking.controls, starts.data(), bytes);
    this->modules_->launch(
        this->chosen_.rewrite->function(),
        {1, this->config_.block, this->config_.shared_bytes, this->config_.stream},
        arguments.data(), "finding the kernel's variables");
    memory.copy(starts.data(), asking.controls, bytes);
    starts[ptx::region_of(ptx::root_table<Lazy>::grid_barrier, false)] =
        reinterpret_cast<std::uintptr_t>(grid_barrier());
    touched_->add_starts(starts);
    return layout;
  }

  /// The job's own rewrite comes first. Then come those with a way back in at each of the file's
  /// statements, since a loop's obstacle may stand in the way of only one kind of suspension.
  name_matcher<Lazy> find_way_in(const rewritten_work& file, std::uint64_t blocks) {
    const ptx::suspension other = suspends_ == ptx::suspension::every_loop
                                      ? ptx::suspension::outer_loops
                                      : ptx::suspension::every_loop;
    std::string lack;
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (attempt == 1) {
        for (const saved_statement& one : file.statements) request_->statements.push_back(one.name);
      }
      const auto chosen = this->kernel_->choose(*this->cuda_, *this->call_,
                                                attempt < 2 ? suspends_ : other, request_);
      if (chosen.rewrite == nullptr || chosen.rewrite->kernel().slicing != ptx::slicing::in_loops) {
        if (lack.empty())
          lack.append("a way to suspend them, as the kernel has ").append(chosen.obstacle);
        continue;
      }
      name_matcher<Lazy> names(*chosen.rewrite->kernel().map, file, this->config_.shared_bytes);
      lack = names.lack;
      if (!lack.empty()) continue;
      if (this->set_up(chosen, blocks)) return names;
      throw snapshot_refused("holds " + std::to_string(blocks) +
                             " suspended blocks, for which the device has no room. Free some of "
                             "its memory, or use a larger device");
    }
    throw snapshot_refused(
        "holds threads in mid-loop, for which this job lacks " + lack +
        ". The program that wrote it can finish the job, on the same kind of GPU");
  }

  void restore_blocks(const saved_work& saved, const rewritten_work& file, ptx::ticket_state& state,
                      memory_copier& memory) {
    const name_matcher<Lazy> names = find_way_in(file, saved.suspended.size());
    const record_layout layout = find_layout(memory);
    record_restorer<Lazy>(layout, names, saved).write(state, memory);
  }

  ptx::suspension suspends_;
  ptx::request_to_save<Lazy>* request_;
  const touched_memory<Lazy>* touched_;
};

}  // namespace chunked::detail
CHUNKED_DETAIL_END_MODULE_LOCAL
