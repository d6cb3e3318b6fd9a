// Jobs of rewritten kernels in captured graphs, on the GPU.

#include <support/free_device_bytes.hpp>
#include <support/stream.hpp>
#include <unedited/job_checks.hpp>

#include <chunked/chunked.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <thread>
#include <utility>

namespace unedited::capture_tests {
namespace {

/// What `record` queues on a stream, as a graph.
class captured {
 public:
  template <class Record>
  explicit captured(const Record& record) {
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal), "cannot begin a capture");
    record(stream());
    check(cudaStreamEndCapture(stream(), &graph), "the capture failed");
    check(cudaGraphInstantiateWithFlags(&instance, graph, 0), "cannot instantiate");
  }

  captured(const captured&) = delete;
  captured& operator=(const captured&) = delete;

  ~captured() {
    cudaGraphExecDestroy(instance);
    if (graph != nullptr) cudaGraphDestroy(graph);
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  void launch() const { check(cudaGraphLaunch(instance, stream()), "cannot launch the graph"); }
  void wait() const { check(cudaStreamSynchronize(stream()), "the graph failed"); }

  cudaGraph_t graph{};
  cudaGraphExec_t instance{};

 private:
  test::stream stream_;
};

TEST_CASE_METHOD(on_gpu, "a recorded job between other nodes has the plain graph's bits") {
  const char* const name = GENERATE("phases", "grid_sync", "recursion", "scratch_by_smid");
  CAPTURE(name);
  const shape& listed = shape_named(name);
  const shape_run run(listed, listed.sizes.lengthy);
  const std::size_t bytes = run.result().size() * sizeof(unsigned);
  const device_words copy{run.result()};
  const chunked::options options = test::quiet(2ms);
  const auto between_nodes = [&](bool as_job) {
    return [&, as_job](cudaStream_t stream) {
      check(cudaMemsetAsync(const_cast<unsigned*>(run.output()), 0, bytes, stream), "cannot clear");
      as_job ? void(run.queue(options, stream)) : run.queue_plain(stream);
      check(cudaMemcpyAsync(copy.data(), run.output(), bytes, cudaMemcpyDeviceToDevice, stream),
            "cannot copy");
    };
  };
  const captured plain(between_nodes(false));
  plain.launch();
  plain.wait();
  const words expected = copy.to_vector();

  const captured sliced(between_nodes(true));
  for (int replay = 0; replay < 3; ++replay) {
    check(cudaMemsetAsync(copy.data(), 0, bytes, sliced.stream()), "cannot clear");
    options.control.reset();
    sliced.launch();
    sliced.wait();
    check_same(copy.to_vector(), expected);
    CHECK(options.control.progress().fraction == 1);
    if (!listed.is(not_suspended)) CHECK(options.control.progress().slices > 1);
  }
}

TEST_CASE_METHOD(on_gpu, "each launch of a recorded job sees the constants as they are then") {
  const shape_run run = run_of(special.use_variables);
  const captured graph([&](cudaStream_t stream) { run.queue(test::stressed(), stream); });
  for (const unsigned factor : {3U, 11U}) {
    write_variable(special.factor, factor);
    const words expected = run.plain_result();
    run.clear();
    graph.launch();
    graph.wait();
    check_same(run.result(), expected);
  }
}

TEST_CASE_METHOD(on_gpu, "recorded jobs on two branches of a graph stay apart") {
  const shape_run left = run_of(special.same_name);
  const shape_run right = run_of(special.same_name);
  const words expected = left.plain_result();
  left.clear();
  const test::stream side;
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cannot create an event");
  const auto follow = [&](cudaStream_t later, cudaStream_t earlier) {
    check(cudaEventRecord(event, earlier), "cannot record");
    check(cudaStreamWaitEvent(later, event), "cannot wait");
  };
  const captured graph([&](cudaStream_t stream) {
    follow(side.get(), stream);
    left.queue(test::quiet(200us), stream);
    right.queue(test::quiet(200us), side.get());
    follow(stream, side.get());
  });
  graph.launch();
  graph.wait();
  check_same(left.result(), expected);
  check_same(right.result(), expected);
  check(cudaEventDestroy(event), "cannot destroy an event");
}

TEST_CASE_METHOD(on_gpu, "CUDA lets no second instance or copy of a graph share a job's memory") {
  const shape_run run = run_of(special.same_name);
  const captured graph([&](cudaStream_t stream) { run.queue({}, stream); });
  cudaGraphExec_t second = nullptr;
  cudaGraph_t copy = nullptr;
  CHECK(cudaGraphInstantiateWithFlags(&second, graph.graph, 0) != cudaSuccess);
  CHECK(cudaGraphClone(&copy, graph.graph) != cudaSuccess);
  static_cast<void>(cudaGetLastError());
}

TEST_CASE_METHOD(on_gpu, "an instance that is updated from a new capture runs the new job") {
  const shape_run first = run_of(special.same_name);
  const shape_run second = run_of(special.same_name);
  const words expected = second.plain_result();
  second.clear();
  const chunked::options options = test::quiet(200us);
  const captured graph([&](cudaStream_t stream) { first.queue(options, stream); });
  cudaGraph_t next = nullptr;
  check(cudaStreamBeginCapture(graph.stream(), cudaStreamCaptureModeGlobal), "cannot begin");
  second.queue(options, graph.stream());
  check(cudaStreamEndCapture(graph.stream(), &next), "the capture failed");
  cudaGraphExecUpdateResultInfo result{};
  check(cudaGraphExecUpdate(graph.instance, next, &result), "cannot update");
  check(cudaGraphDestroy(next), "cannot destroy the graph");
  std::this_thread::sleep_for(100ms);
  chunked::free_idle_memory();
  graph.launch();
  graph.wait();
  check_same(second.result(), expected);
  CHECK(test::all_equal(first.result(), 0));
}

#if CUDART_VERSION >= 13000
TEST_CASE_METHOD(on_gpu, "a job is recorded in the body of the user's own conditional node") {
  const shape_run run = run_of(special.same_name);
  const words expected = run.plain_result();
  run.clear();
  const test::stream inner;
  const chunked::options options = test::quiet(200us);
  captured graph([&](cudaStream_t stream) {
    cudaGraph_t outer = nullptr;
    cudaStreamCaptureStatus status{};
    check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &outer), "cannot find the graph");
    cudaGraphNodeParams request{cudaGraphNodeTypeConditional, {}, {}, 0};
    check(cudaGraphConditionalHandleCreate(&request.conditional.handle, outer, 1,
                                           cudaGraphCondAssignDefault),
          "cannot create a condition");
    request.conditional.type = cudaGraphCondTypeIf;
    request.conditional.size = 1;
    cudaGraphNode_t node = nullptr;
    check(cudaGraphAddNode(&node, outer, nullptr, nullptr, 0, &request), "cannot add a node");
    check(cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1), "cannot go on");
    cudaGraph_t body = request.conditional.phGraph_out[0];
    check(cudaStreamBeginCaptureToGraph(inner.get(), body, nullptr, nullptr, 0,
                                        cudaStreamCaptureModeRelaxed),
          "cannot capture the body");
    run.queue(options, inner.get());
    check(cudaStreamEndCapture(inner.get(), &body), "the body's capture failed");
  });
  // The instance alone has to keep the job's memory, and so its control busy.
  check(cudaGraphDestroy(std::exchange(graph.graph, nullptr)), "cannot destroy the graph");
  std::this_thread::sleep_for(100ms);
  test::check_misuse("be paused", [&] { options.control.pause(); });
  chunked::free_idle_memory();
  graph.launch();
  graph.wait();
  check_same(run.result(), expected);
}
#endif

TEST_CASE_METHOD(on_gpu, "a cancel ends a graph's endless job, and a graph's memory goes with it") {
  const shape_run endless = run_of(special.endless_loop, {2112, 256, 1});
  const chunked::options options = test::quiet(2ms);
  const auto record_and_cancel = [&] {
    const captured graph([&](cudaStream_t stream) { endless.queue(options, stream); });
    for (int replay = 0; replay < 2; ++replay) {
      options.control.reset();
      graph.launch();
      while (options.control.progress().slices < 3) std::this_thread::yield();
      options.control.cancel();
      graph.wait();
      CHECK(options.control.progress().fraction < 1);
    }
  };
  const auto await_release = [&] {
    for (bool is_held = true; is_held; std::this_thread::sleep_for(1ms)) {
      try {
        options.control.pause();
        is_held = false;
      } catch (const chunked::error& /*held*/) {  // NOLINT(bugprone-empty-catch)
      }
    }
    options.control.resume();
  };
  record_and_cancel();
  await_release();
  const std::size_t before = test::free_device_bytes();
  for (int graph = 0; graph < 10; ++graph) {
    record_and_cancel();
    await_release();
  }
  CHECK(test::free_device_bytes() == before);
}

TEST_CASE_METHOD(on_gpu, "chunked_launch under a capture names enqueue") {
  const shape_run run = run_of(special.same_name);
  const captured graph([&](cudaStream_t stream) {
    test::check_misuse("chunked::enqueue", [&] { run.job({}, stream); });
  });
}

}  // namespace
}  // namespace unedited::capture_tests
