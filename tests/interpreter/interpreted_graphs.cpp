#include <interpreter/interpreted_graphs.hpp>

#include <chunked/detail/queue/steering_protocol.hpp>

#include <algorithm>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <utility>

namespace test {
namespace {

namespace detail = chunked::detail;

/// A kernel with copies of its arguments.
struct kept_kernel {
  detail::graph_kernel kernel;
  std::vector<std::vector<std::max_align_t>> arguments;
};

struct graph_model;

/// A loop if it has a body.
struct node_model {
  detail::graph_nodes after;
  kept_kernel launch{};
  const graph_model* body{};
  const unsigned* condition{};
};

/// Its nodes run in the order in which they were added.
struct graph_model {
  std::list<node_model> nodes;
  std::list<graph_model> bodies;
  std::list<std::pair<unsigned, unsigned>> conditions;  ///< The value, and that at the start.
  std::vector<std::pair<cudaHostFn_t, void*>> releases;
};

/// Something that waits in a stream. It returns whether it has ended, and runs one kernel at most.
using stream_work = std::function<bool()>;

template <class Model, class Handle>
Model& model_of(Handle handle) {
  return *reinterpret_cast<Model*>(handle);
}

}  // namespace

struct interpreted_graphs::state {
  [[nodiscard]] kept_kernel keep(const graph_kernel& kernel) const {
    kept_kernel kept{kernel, {}};
    for (const std::size_t bytes : kernel.address != nullptr
                                       ? other.parameter_sizes(kernel.address)
                                       : cuda->parameter_sizes(kernel.function)) {
      const void* const value = kernel.arguments[kept.arguments.size()];
      std::memcpy(kept.arguments.emplace_back(bytes / sizeof(std::max_align_t) + 1).data(), value,
                  bytes);
    }
    return kept;
  }

  void run(kept_kernel& kept) const {
    std::vector<void*> arguments;
    arguments.reserve(kept.arguments.size());
    for (auto& value : kept.arguments) arguments.push_back(value.data());
    graph_kernel kernel = kept.kernel;
    kernel.arguments = arguments.data();
    if (kernel.address != nullptr) return other.launch(kernel);
    if (cuda->module_of(kernel.function) == steering)
      lend(*static_cast<detail::steering_parameters*>(arguments[0]));
    cuda->launch(kernel.function, kernel.config, kernel.arguments, "running a graph");
    cuda->end_loans();
  }

  /// The host's memory and that of the other device.
  void lend(const detail::steering_parameters& given) const {
    cuda->lend(given.state, sizeof *given.state);
    cuda->lend(given.copied, sizeof *given.copied);
    cuda->lend(given.sent, sizeof *given.sent);
    cuda->lend(given.board, sizeof *given.board);
    cuda->lend(given.to_clear, given.bytes_to_clear);
    for (const loop_condition condition : {given.own_loop, given.next_loop}) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a condition is the address of its value
      if (condition != 0) cuda->lend(reinterpret_cast<const void*>(condition), sizeof(unsigned));
    }
  }

  /// With the kernels as they are now.
  void queue_nodes(const graph_model& graph, cudaStream_t stream) {
    for (const node_model& node : graph.nodes) {
      if (node.body == nullptr) {
        streams[stream].emplace_back([this, kept = node.launch]() mutable {
          run(kept);
          return true;
        });
        continue;
      }
      std::vector<kept_kernel> body;
      for (const node_model& inner : node.body->nodes) body.push_back(inner.launch);
      streams[stream].emplace_back(
          [this, body, condition = node.condition, next = std::size_t{0}]() mutable {
            if (next == 0 && *condition == 0) return true;
            run(body[next]);
            next = (next + 1) % body.size();
            return false;
          });
    }
  }

  void queue_start(graph_model& graph, cudaStream_t stream) {
    streams[stream].emplace_back([&graph] {
      for (auto& [value, first] : graph.conditions) value = first;
      return true;
    });
  }

  interpreted_cuda* cuda;
  other_device other;
  detail::module_handle steering{};
  std::list<graph_model> graphs{};
  std::size_t instances{};
  std::list<bool> markers{};  ///< Whether each has been reached.
  std::map<cudaStream_t, std::deque<stream_work>> streams{};
  std::map<cudaStream_t, detail::stream_capture> captures{};
};

interpreted_graphs::interpreted_graphs(interpreted_cuda& cuda, other_device other)
    : state_(std::make_unique<state>(state{&cuda, std::move(other)})) {}

interpreted_graphs::~interpreted_graphs() {
  for (graph_model& graph : state_->graphs) destroy(reinterpret_cast<cudaGraph_t>(&graph));
}

bool interpreted_graphs::step() {
  bool has_work = false;
  for (auto& [stream, waiting] : state_->streams) {
    if (waiting.empty()) continue;
    has_work = true;
    if (waiting.front()()) waiting.pop_front();
  }
  return has_work;
}

void interpreted_graphs::synchronize() {
  while (step()) {
  }
}

void interpreted_graphs::begin_capture(cudaStream_t stream) {
  cudaGraph_t graph = create_graph();
  state_->captures[stream] = {state_->graphs.size(), graph, {}};
}

void interpreted_graphs::forget_dependencies(cudaStream_t stream) {
  state_->captures.at(stream).last.clear();
}

cudaGraph_t interpreted_graphs::end_capture(cudaStream_t stream) {
  return state_->captures.extract(stream).mapped().graph;
}

void interpreted_graphs::launch_as_body(cudaGraph_t graph, cudaStream_t stream, int rounds) {
  state_->queue_start(model_of<graph_model>(graph), stream);
  for (int round = 0; round < rounds; ++round)
    state_->queue_nodes(model_of<graph_model>(graph), stream);
}

std::size_t interpreted_graphs::instances() const { return state_->instances; }
std::size_t interpreted_graphs::markers() const { return state_->markers.size(); }

std::optional<detail::stream_capture> interpreted_graphs::capture_of(cudaStream_t stream) {
  const auto found = state_->captures.find(stream);
  return found != state_->captures.end() ? std::optional(found->second) : std::nullopt;
}

unsigned long long interpreted_graphs::id_of(cudaStream_t stream) {
  return reinterpret_cast<std::uintptr_t>(stream);
}

std::vector<cudaFunction_t> interpreted_graphs::load_kernels(
    const std::string& ptx, const std::vector<const char*>& names) {
  state_->steering = state_->cuda->load(ptx, 4);
  std::vector<cudaFunction_t> found;
  found.reserve(names.size());
  for (const char* const name : names)
    found.push_back(state_->cuda->find_function(state_->steering, name));
  return found;
}

cudaGraph_t interpreted_graphs::create_graph() {
  return reinterpret_cast<cudaGraph_t>(&state_->graphs.emplace_back());
}

void interpreted_graphs::destroy(cudaGraph_t handle) noexcept {
  for (const auto& [release, argument] : std::exchange(model_of<graph_model>(handle).releases, {}))
    release(argument);
}

detail::loop_condition interpreted_graphs::create_condition(cudaGraph_t handle, bool value) {
  auto& made = model_of<graph_model>(handle).conditions.emplace_back(0U, value ? 1U : 0U);
  return reinterpret_cast<std::uintptr_t>(&made.first);
}

detail::graph_loop interpreted_graphs::add_loop(cudaGraph_t handle, const graph_nodes& after,
                                                loop_condition of) {
  auto& graph = model_of<graph_model>(handle);
  graph_model& body = graph.bodies.emplace_back();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a condition is the address of its value
  graph.nodes.push_back({after, {}, &body, reinterpret_cast<const unsigned*>(of)});
  return {reinterpret_cast<cudaGraphNode_t>(&graph.nodes.back()),
          reinterpret_cast<cudaGraph_t>(&body)};
}

cudaGraphNode_t interpreted_graphs::add_kernel(cudaGraph_t handle, const graph_nodes& after,
                                               const graph_kernel& kernel) {
  auto& nodes = model_of<graph_model>(handle).nodes;
  nodes.push_back({after, state_->keep(kernel)});
  return reinterpret_cast<cudaGraphNode_t>(&nodes.back());
}

cudaGraphExec_t interpreted_graphs::instantiate(cudaGraph_t handle) {
  ++state_->instances;
  return reinterpret_cast<cudaGraphExec_t>(handle);
}

void interpreted_graphs::destroy(cudaGraphExec_t /*instance*/) noexcept { --state_->instances; }

void interpreted_graphs::set_kernel(cudaGraphExec_t /*instance*/, cudaGraphNode_t handle,
                                    const graph_kernel& kernel) {
  kept_kernel& kept = model_of<node_model>(handle).launch;
  if (kept.kernel.config.cooperative != kernel.config.cooperative)
    throw interpreter_error("a node is to become cooperative, or to cease to be");
  kept = state_->keep(kernel);
}

void interpreted_graphs::launch(cudaGraphExec_t instance, cudaStream_t stream) {
  if (refuses_launches) state_->cuda->check(cudaErrorInvalidValue, "launching a graph");
  launch_as_body(reinterpret_cast<cudaGraph_t>(instance), stream, 1);
}

void interpreted_graphs::continue_after(cudaStream_t stream, cudaGraphNode_t handle) {
  state_->captures.at(stream).last = {handle};
}

detail::graph_nodes interpreted_graphs::dependencies_of(cudaGraphNode_t handle) {
  on_call();
  return model_of<node_model>(handle).after;
}

void interpreted_graphs::on_release(cudaGraph_t handle, cudaHostFn_t release, void* argument) {
  if (refuses_releases) throw chunked::error(chunked::failure::cuda, "no user object");
  model_of<graph_model>(handle).releases.emplace_back(release, argument);
}

cudaEvent_t interpreted_graphs::create_marker() {
  on_call();
  return reinterpret_cast<cudaEvent_t>(&state_->markers.emplace_back(true));
}

void interpreted_graphs::mark(cudaEvent_t marker, cudaStream_t stream) {
  model_of<bool>(marker) = false;
  state_->streams[stream].emplace_back([marker] { return model_of<bool>(marker) = true; });
}

// NOLINTNEXTLINE(bugprone-exception-escape): a fault of the interpreter's then ends the test
cudaError_t interpreted_graphs::query_in(const detail::cuda_context& /*context*/,
                                         cudaEvent_t marker) noexcept {
  on_call();
  if (device_error != cudaSuccess) return device_error;
  if (!model_of<bool>(marker)) step();
  return model_of<bool>(marker) ? cudaSuccess : cudaErrorNotReady;
}

void interpreted_graphs::send_in(const detail::cuda_context& /*context*/, void* on_device,
                                 const void* mapped, std::size_t bytes, cudaStream_t /*stream*/,
                                 bool /*waits*/) noexcept {
  on_call();
  if (!holds_up_copies) std::memcpy(on_device, mapped, bytes);
}

}  // namespace test
