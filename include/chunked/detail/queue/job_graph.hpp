#pragma once

#include <chunked/detail/config.hpp>
#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/kernel/queued_slices.hpp>
#include <chunked/detail/queue/steering_protocol.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

// The nodes of a queued job:
//
//   WHILE { slice, closing kernel, steering kernel }
//
// The grid and the parameters of a kernel in a loop are fixed. So all slices are launched with one
// window, and read their deadline and whatever else changes from the job's state (slice_steering).
// For the same reason each slice under stress has a loop of its own, which runs once.
namespace chunked::detail {

/// What comes before a job's loops.
enum class graph_start {
  nothing,
  /// A steering kernel. It is needed where a cancel cannot refuse a launch, and in the user's
  /// graph, which may itself be the body of a loop.
  steering,
  /// The first slice, so that a brief job never enters its loop. That saves the device 3
  /// microseconds, and costs the host as much. Until the slice has ended, other streams that share
  /// the device's queue cannot start work. So it is used only for a job behind a long series, while
  /// no other stream has jobs.
  first_slice,
};

/// Jobs that agree in this can use one instance of a graph in turn.
struct graph_shape {
  graph_start start{};
  bool runs_whole{};
  bool is_cooperative{};
  bool steering_closes{};  ///< The steering kernel also closes a rewritten kernel's slice.
  std::size_t loops{};

  [[nodiscard]] auto key() const {
    return std::tuple(start, runs_whole, is_cooperative, steering_closes, loops);
  }
};

struct steering_kernels {
  cudaFunction_t alone;
  cudaFunction_t with_closing;
};

/// All that decides one job's nodes.
template <class Slices>
struct job_program {
  Slices& slices;
  graph_shape shape;
  slice_plan plan;  ///< Without stress.
  bool is_stressed;
  steering_kernels kernels;
  steering_parameters steering;  ///< What all of its steering kernels have in common.

  /// Calls `sink.begin_loop(condition)` and `sink.put(kernel)` in the graph's order. Returns what
  /// has to be zeros before the job.
  template <class Sink>
  device_span write(const std::vector<loop_condition>& conditions, Sink& sink) const {
    steering_parameters given = steering;
    std::array<void*, 2> arguments{&given, nullptr};
    const graph_kernel steer{nullptr, kernels.alone, {1, steering_threads}, arguments.data()};
    // Each stage is a slice in the graph, and all but the one before the loops have a loop.
    const std::size_t before_loops = shape.start == graph_start::first_slice ? 1 : 0;
    const std::size_t stages = before_loops + shape.loops;
    for (std::size_t stage = 0; stage < stages; ++stage) {
      const bool is_last = stage + 1 == stages;
      slice_plan own = plan;
      if (is_stressed) own.stress = stress_for(stage);
      const slice_launches launches = slices.launches_for(
          own, {given.interrupted, given.number, &given.state->news.record, stage == 0});
      given.steering = own.stress ? nullptr : launches.steering;
      given.to_clear = launches.to_clear.begin;
      given.bytes_to_clear = launches.to_clear.bytes;
      given.step = steering_step::opening;
      given.next_loop = conditions[0];
      if (stage == 0 && shape.start == graph_start::steering) sink.put(steer);

      given.step = steering_step::first;
      if (stage >= before_loops) {
        given.step = is_last ? steering_step::repeated : steering_step::stressed;
        if (shape.runs_whole) given.step = steering_step::whole;
        given.own_loop = conditions[stage - before_loops];
        if (!is_last) given.next_loop = conditions[stage - before_loops + 1];
        sink.begin_loop(given.own_loop);
      }
      sink.put(launches.kernel);
      if (shape.steering_closes) {
        arguments[1] = launches.closing.arguments[0];
        sink.put({nullptr, kernels.with_closing, steer.config, arguments.data()});
        continue;
      }
      if (!shape.runs_whole) sink.put(launches.closing);
      sink.put(steer);
    }
    return {given.to_clear, given.bytes_to_clear};
  }
};

/// Adds a job's nodes to a graph.
class graph_builder {
 public:
  graph_builder(graph_api& graphs, cudaGraph_t graph, graph_nodes after, const graph_shape& shape)
      : graphs_(&graphs), graph_(graph), last_(std::move(after)) {
    for (std::size_t loop = 0; loop < shape.loops; ++loop)
      conditions_.push_back(
          graphs.create_condition(graph, loop == 0 && shape.start == graph_start::nothing));
  }

  void begin_loop(loop_condition condition) {
    const graph_loop added = graphs_->add_loop(graph_, last_, condition);
    last_ = {added.node};
    body_ = added.body;
    last_in_body_.clear();
  }

  void put(const graph_kernel& kernel) {
    graph_nodes& after = body_ != nullptr ? last_in_body_ : last_;
    after = {graphs_->add_kernel(body_ != nullptr ? body_ : graph_, after, kernel)};
    kernels_.push_back(after[0]);
  }

  [[nodiscard]] const std::vector<loop_condition>& conditions() const { return conditions_; }
  [[nodiscard]] const graph_nodes& kernels() const { return kernels_; }
  [[nodiscard]] cudaGraphNode_t last() const { return last_[0]; }

 private:
  graph_api* graphs_;
  cudaGraph_t graph_;
  graph_nodes last_;
  cudaGraph_t body_{};
  graph_nodes last_in_body_;
  std::vector<loop_condition> conditions_;
  graph_nodes kernels_;
};

/// A graph of the library's own, which jobs of one shape are written into and launched from. A
/// launch keeps the kernels and arguments that it had, so the next job need not wait for it.
class reused_graph {
 public:
  explicit reused_graph(graph_api& graphs) : graphs_(&graphs) {}
  reused_graph(const reused_graph&) = delete;
  reused_graph& operator=(const reused_graph&) = delete;

  /// Waits for all work on the device.
  ~reused_graph() {
    if (instance_ != nullptr) graphs_->destroy(instance_);
    if (graph_ != nullptr) graphs_->destroy(graph_);
  }

  /// Returns what job_program::write() does.
  template <class Program>
  device_span write(const Program& program) {
    next_ = 0;
    if (instance_ != nullptr) return program.write(conditions_, *this);
    if (graph_ != nullptr) graphs_->destroy(std::exchange(graph_, nullptr));
    graph_ = graphs_->create_graph();
    graph_builder builder(*graphs_, graph_, {}, program.shape);
    const device_span to_clear = program.write(builder.conditions(), builder);
    conditions_ = builder.conditions();
    kernels_ = builder.kernels();
    instance_ = graphs_->instantiate(graph_);
    return to_clear;
  }

  void launch(cudaStream_t stream) const { graphs_->launch(instance_, stream); }

  // As the sink of job_program::write().
  static void begin_loop(loop_condition /*condition*/) {}
  void put(const graph_kernel& kernel) {
    graphs_->set_kernel(instance_, kernels_[next_++], kernel);
  }

 private:
  graph_api* graphs_;
  cudaGraph_t graph_{};
  cudaGraphExec_t instance_{};
  std::vector<loop_condition> conditions_;
  graph_nodes kernels_;
  std::size_t next_{};
};

/// Takes the place of a job_program, in a graph that is never launched.
struct placeholder_program {
  cudaFunction_t function;
  graph_shape shape;

  template <class Sink>
  device_span write(const std::vector<loop_condition>& conditions, Sink& sink) const {
    steering_parameters unused{};
    void* argument = &unused;
    sink.begin_loop(conditions[0]);
    for (int kernel = 0; kernel < 3; ++kernel) sink.put({nullptr, function, {1, 1}, &argument});
    return {};
  }
};

/// The driver keeps instances of graphs with loops in a pool, and waits for all work on the device
/// whenever that has to grow. So this grows it ahead, for the jobs of some dozens of streams.
CHUNKED_DETAIL_COLD inline void make_room_for_graphs(graph_api& graphs, cudaFunction_t steering) {
  std::array<std::optional<reused_graph>, 48> never_launched;
  for (auto& one : never_launched)
    one.emplace(graphs).write(placeholder_program{steering, {{}, {}, {}, {}, 1}});
}

}  // namespace chunked::detail
