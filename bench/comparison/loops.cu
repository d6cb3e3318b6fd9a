// Kernels that are sliced within a loop.

#include "gpu_workloads.hpp"
#include "loop_kernels.cuh"

#include <type_traits>

namespace bench {
namespace {

template <class Loop, loop_form Form>
class loop_workload final : public digest_workload {
 public:
  loop_workload(Loop loop, unsigned blocks, int count)
      : loop_(loop),
        blocks_(blocks),
        count_(count),
        saved_(std::size_t{blocks} * Loop::threads * (state_words<Loop> + Loop::shared_floats)) {
    if constexpr (Form == loop_form::repeat) {
      const example::device_array<int> most(std::vector<int>{0});
      count_kernel<<<blocks, Loop::threads>>>(loop, most.data());
      count_ = most.to_vector().front();
    }
  }

  void queue_whole() override { plain<<<blocks_, Loop::threads>>>(loop_, count_, output()); }

  chunked::report run_sliced(std::size_t way, const chunked::options& options) override {
    return chunked_launch({blocks_, Loop::threads}, options, sliced(way), loop_, count_, output());
  }

  chunked::report run_rewritten(const chunked::options& options) override {
    return chunked_launch({blocks_, Loop::threads}, options, plain, loop_, count_, output());
  }

  [[nodiscard]] int added_registers(std::size_t way) const override {
    return registers_of(sliced(way)) - registers_of(plain);
  }

  [[nodiscard]] std::vector<split> splits() override {
    const auto launch_iterations = [this](std::uint64_t begin, std::uint64_t end) {
      split_kernel<<<blocks_, Loop::threads>>>(loop_, count_, output(), static_cast<int>(begin),
                                               static_cast<int>(end), saved_.data());
    };
    std::vector<split> all{{static_cast<std::uint64_t>(count_), launch_iterations}};
    if constexpr (!Loop::strides) {
      const auto launch_blocks = [this](unsigned first, unsigned count) {
        offset_kernel<<<count, Loop::threads>>>(loop_, count_, output(), first);
      };
      all.push_back(
          split_by_waves(blocks_, wave_of(offset_kernel<Loop>, Loop::threads), launch_blocks));
    }
    return all;
  }

 private:
  static constexpr auto plain =
      plain_kernel<Loop, std::conditional_t<Form == loop_form::repeat, plain_while, plain_for>>;

  static auto sliced(std::size_t way) {
    return way == 0 ? resumable_kernel<Loop, Form, false>
                    : resumable_kernel<Loop, Form, !Loop::has_barrier>;
  }

  Loop loop_;
  unsigned blocks_;
  int count_;
  example::device_array<float> saved_;
};

/// The grid is this many times what the unedited kernel runs at once.
template <class Loop>
std::function<unsigned()> waves(unsigned count) {
  return [=] { return count * wave_of(plain_kernel<Loop, plain_for>, Loop::threads); };
}

template <loop_form Form = loop_form::loop, class Loop>
workload_entry entry_for(const char* name, const targets& aims, Loop loop,
                         const std::function<unsigned()>& blocks, int count) {
  std::vector<std::string> ways{"by_block"};
  if (!Loop::has_barrier) ways.emplace_back("per_warp");
  return {name,
          ways,
          aims,
          [=] { return std::make_unique<loop_workload<Loop, Form>>(loop, blocks(), count); },
          Form != loop_form::batches ? kernel_kind::loops : kernel_kind::not_rewritten,
          Form != loop_form::batches};
}

}  // namespace

void add_loop_workloads(std::vector<workload_entry>& entries) {
  constexpr targets short_job_targets{1.05, 1.05, 1.05};
  constexpr unsigned pixels = escape_time::side * escape_time::side;
  const auto walkers = waves<random_walk>(1);
  workload_entry tenfold = entry_for("shared_state_x10", loop_targets, shared_lattice{},
                                     waves<shared_lattice>(100), 40'000);
  tenfold.has_baselines = false;
  tenfold.kind = kernel_kind::other;
  tenfold.budgets = 1;
  entries.insert(
      entries.end(),
      {entry_for("random_walk", loop_targets, random_walk{}, walkers, 1'000'000),
       entry_for<loop_form::batches>("random_walk_batched", loop_targets, random_walk{}, walkers,
                                     1'000'000),
       entry_for(
           "escape_time", loop_targets, escape_time{}, [] { return pixels / escape_time::threads; },
           500'000),
       entry_for("uneven_grid_stride", loop_targets, uneven_items{}, waves<uneven_items>(1), 7'000),
       entry_for("tiles_in_helper", loop_targets, body_tiles{}, waves<body_tiles>(4), 1'200),
       entry_for("shared_state", loop_targets, shared_lattice{}, waves<shared_lattice>(10), 40'000),
       tenfold,
       entry_for("short_loops", short_job_targets, short_chain{}, waves<short_chain>(47), 100),
       entry_for("latency_loop", hard_loop_targets, lorenz{}, multiprocessors, 6'000'000),
       entry_for<loop_form::batches>("latency_loop_batched", hard_loop_targets, lorenz{},
                                     multiprocessors, 6'000'000),
       entry_for<loop_form::repeat>("latency_repeat", hard_loop_targets,
                                    lorenz_crossings{{}, 9'000}, multiprocessors, 0),
       entry_for("register_cap", hard_loop_targets, wide_state{}, waves<wide_state>(4), 75'000)});
}

}  // namespace bench
