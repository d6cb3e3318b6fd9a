#include <ptx/ptx_text.hpp>
#include <queue/edited_cases.cuh>
#include <support/captured_stderr.hpp>
#include <support/stream.hpp>

#include <string>
#include <thread>
#include <vector>

namespace test::queue_tests {
namespace {

TEST_CASE("queued jobs of both kinds and of many sizes follow each other on one stream") {
  const backend gpu;
  const stream own;
  // With no shared memory to spare, its blocks' controls lie where an edited kernel has its ring.
  const chunked::ptx_kernel crowded(
      kernel_text("st.shared.u32 [all+8], %x;" + repeated() + "mov.u32 %x, 1;",
                  ".shared .align 4 .b8 all[49152];"),
      "main");
  constexpr unsigned most_blocks = 300'000;
  buffer<unsigned> visits(most_blocks);
  std::vector<unsigned> expected(most_blocks);
  const bool is_captured = GENERATE(false, true);
  if (is_captured) {
    REQUIRE(cudaStreamBeginCapture(own.get(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  }
  for (const unsigned blocks : {3U, 5000U, 70U, most_blocks, 900U}) {
    const chunked::launch_shape shape{blocks, 1, 0, own.get()};
    chunked::enqueue(shape, quiet(1ms), count_visits<slice>, visits.data(), block_cost{20'000});
    chunked::enqueue(shape, quiet(1ms), crowded, visits.data(), visits.data(), 300);
    chunked::enqueue(shape, stressed(), count_visits<compact_slice>, visits.data(), block_cost{});
    for (unsigned block = 0; block < blocks; ++block) expected[block] += is_captured ? 6 : 3;
  }
  if (is_captured) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    REQUIRE(cudaStreamEndCapture(own.get(), &graph) == cudaSuccess);
    REQUIRE(cudaGraphInstantiateWithFlags(&instance, graph, 0) == cudaSuccess);
    CHECK(cudaGraphDestroy(graph) == cudaSuccess);
    CHECK(cudaGraphLaunch(instance, own.get()) == cudaSuccess);
    CHECK(cudaGraphLaunch(instance, own.get()) == cudaSuccess);
    CHECK(cudaGraphExecDestroy(instance) == cudaSuccess);
  }
  REQUIRE(cudaStreamSynchronize(own.get()) == cudaSuccess);
  CHECK((visits.to_vector() == expected));
}

TEST_CASE("the fault of a queued job whose handle is dropped goes to stderr") {
  const backend gpu;
  const std::string printed = capture_stderr([] {
    chunked::enqueue({3, 34}, quiet(500us), make_slip<slice>, slip::no_threads);
    while (lseek(STDERR_FILENO, 0, SEEK_END) == 0) std::this_thread::sleep_for(1ms);
  });
  CHECK_THAT(printed, ContainsSubstring("no thread reached its loop"));
  CHECK_THAT(printed, ContainsSubstring("a queued job of void test::make_slip"));
}

}  // namespace
}  // namespace test::queue_tests
