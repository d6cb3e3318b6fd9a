#pragma once

#include <chunked/detail/cuda/graph_api.hpp>
#include <chunked/detail/kernel/queued_slices.hpp>
#include <chunked/detail/queue/steering_protocol.hpp>
#include <chunked/detail/sizing/slice_plan.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

// The nodes of a queued job:
//
//   [steering kernel]   WHILE { slice, closing kernel, steering kernel }   WHILE { ... }   ...
//
// A loop's parameters are fixed, so each slice under stress has a loop of its own, which runs once.
// A job without stress has one loop.
namespace chunked::detail {

/// Jobs that agree in this can use one instance of a graph in turn.
struct graph_shape {
  /// Whether a steering kernel comes first. It is needed where a cancel cannot refuse the first
  /// launch, and in the user's graph, which may itself be the body of a loop.
  bool has_opening{};
  bool runs_whole{};
  bool is_cooperative{};
  std::size_t loops{};

  [[nodiscard]] auto key() const {
    return std::tuple(has_opening, runs_whole, is_cooperative, loops);
  }
};

/// All that decides one job's nodes.
template <class Slices>
struct job_program {
  Slices& slices;
  graph_shape shape;
  slice_plan plan;  ///< Without stress.
  cudaFunction_t steering_kernel;
  steering_parameters steering;  ///< What all of its steering kernels have in common.

  /// Calls `sink.begin_loop(condition)` and `sink.put(kernel)` in the graph's order. Returns what
  /// has to be zeros before the job.
  template <class Sink>
  device_span write(const std::vector<loop_condition>& conditions, Sink& sink) const {
    steering_parameters given = steering;
    void* argument = &given;
    const graph_kernel steer{nullptr, steering_kernel, {1, steering_threads}, &argument};
    for (std::size_t loop = 0; loop < shape.loops; ++loop) {
      const bool is_last = loop + 1 == shape.loops;
      slice_plan own = plan;
      if (!is_last) own.stress = stress_for(loop);
      const slice_launches launches = slices.launches_for(
          own, {&given.orders->interrupted, given.number, &given.state->news.record, loop == 0});
      given.steering = is_last ? launches.steering : nullptr;
      given.to_clear = launches.to_clear.begin;
      given.bytes_to_clear = launches.to_clear.bytes;
      if (loop == 0 && shape.has_opening) {
        given.step = steering_step::opening;
        given.next_loop = conditions[0];
        sink.put(steer);
      }
      sink.begin_loop(conditions[loop]);
      sink.put(launches.kernel);
      if (!shape.runs_whole) sink.put(launches.closing);
      given.step = is_last ? steering_step::repeated : steering_step::stressed;
      if (shape.runs_whole) given.step = steering_step::whole;
      given.own_loop = conditions[loop];
      given.next_loop = is_last ? 0 : conditions[loop + 1];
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
      conditions_.push_back(graphs.create_condition(graph, loop == 0));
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

}  // namespace chunked::detail
