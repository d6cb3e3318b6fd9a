#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scoped_variable.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <numeric>

namespace test {
namespace {

using namespace std::chrono_literals;

struct wide_argument {
  alignas(16) double scale;
  char letter;
};

__global__ void store_arguments(double* __restrict__ out, const int* __restrict__ null, char small,
                                double real, std::uint64_t big, wide_argument wide,
                                chunked::slice slice = {}) {
  slice.enter();
  out[0] = null == nullptr ? 1 : 0;
  out[1] = small;
  out[2] = real;
  out[3] = static_cast<double>(big);
  out[4] = wide.scale + wide.letter;
}

struct tally {
  int count;
};

__global__ void add_to(tally& total, const int& amount, chunked::slice slice = {}) {
  slice.enter();
  atomicAdd(&total.count, amount);
}

/// Sums through all of the block's dynamic shared memory, in an order that rounding depends on.
template <class Real, class Slice>
__global__ void shared_sum(Real* sums, unsigned count, Slice slice = {}) {
  slice.enter();
  extern __shared__ double storage[];
  auto* values = reinterpret_cast<Real*>(storage);
  const std::uint64_t block = block_number(slice);
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
    values[i] = 1 / static_cast<Real>(block + i + 1);
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  Real sum = 0;
  for (unsigned i = 0; i < count; ++i) sum += values[i];
  sums[block] = sum;
}

__global__ void __launch_bounds__(64) bounded(chunked::slice slice = {}) { slice.enter(); }

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define TEST_CLUSTER_OF_TWO __attribute__((cluster_dims(2, 1, 1)))
#else
#define TEST_CLUSTER_OF_TWO
#endif
__global__ void TEST_CLUSTER_OF_TWO clustered(chunked::slice slice = {}) { slice.enter(); }

template <class Slice>
__global__ void flip_own_bit(unsigned* bits, unsigned long long* counts, Slice slice = {}) {
  slice.enter();
  const std::uint64_t block = block_number(slice);
  atomicXor(&bits[block / 32], 1U << (block % 32));
  atomicAdd(&counts[block % 4096], 1ULL);
}

/// With every bit flipped and as many runs as blocks, each block ran exactly once.
template <class Slice>
void check_each_block_runs_once(dim3 grid, const chunked::options& options) {
  const std::uint64_t blocks = chunked::detail::volume(grid);
  const buffer<unsigned> bits(blocks / 32);
  const buffer<unsigned long long> counts(4096);
  chunked_launch({grid, 1}, options, flip_own_bit<Slice>, bits.data(), counts.data());
  CHECK(all_equal(bits.to_vector(), ~0U));
  const auto runs = counts.to_vector();
  CHECK(std::accumulate(runs.begin(), runs.end(), 0ULL) == blocks);
}

TEST_CASE("arguments convert to the parameter types of the kernel") {
  require_gpu();
  const buffer<double> out(5);
  chunked_launch({1, 1}, store_arguments, out.data(), nullptr, 65, 2.5F, 7, wide_argument{0.5, 3});
  CHECK(out.to_vector() == std::vector<double>{1, 65, 2.5, 7, 3.5});
}

TEST_CASE("a reference parameter names the object that was passed") {
  require_gpu();
  const buffer<tally> total(1);
  const example::device_array<int> amount(std::vector<int>{7});
  chunked_launch({3, 2}, add_to, *total.data(), *amount.data());
  CHECK(total.to_vector()[0].count == 42);
}

TEMPLATE_TEST_CASE("a template kernel with dynamic shared memory keeps its bits", "[shared_memory]",
                   chunked::slice, chunked::compact_slice) {
  require_gpu();
  const auto kernel = shared_sum<float, TestType>;
  const unsigned blocks = 1000;
  const unsigned count = 15'001;
  const std::size_t bytes = count * sizeof(float);
  const buffer<float> plain(blocks);
  const buffer<float> sliced(blocks);
  const auto launch = [&] {
    return chunked_launch({blocks, 98, bytes}, quiet(200us), shared_sum<float, TestType>,
                          sliced.data(), count);
  };
  check_misuse("cudaFuncAttributeMaxDynamicSharedMemorySize", launch);

  REQUIRE(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(bytes)) == cudaSuccess);
  kernel<<<blocks, 98, bytes>>>(plain.data(), count, {});
  CHECK(launch().slices > 1);
  CHECK(plain.to_vector()[0] > 10);
  CHECK((sliced.to_vector() == plain.to_vector()));
}

TEST_CASE("a block beyond the launch bounds of the kernel is refused") {
  require_gpu();
  check_misuse("allow 64", [] { chunked_launch({1, 65}, bounded); });
  CHECK(chunked_launch({1, 64}, bounded).slices == 1);
}

TEST_CASE("a cluster kernel is refused") {
  require_gpu();
  cudaFuncAttributes attributes{};
  REQUIRE(cudaFuncGetAttributes(&attributes, clustered) == cudaSuccess);
  if (attributes.ptxVersion < 90) SKIP("clusters need code for sm_90 or later");
  check_misuse("cluster", [] { chunked_launch({4, 32}, clustered); });
}

TEST_CASE("CHUNKED_BUDGET_MS slices a kernel job") {
  const backend gpu;
  const scoped_variable variable("CHUNKED_BUDGET_MS", "1");
  const unsigned blocks = gpu.wave() * 40;
  const buffer<unsigned> visits(blocks);
  const chunked::report report = chunked_launch(
      {blocks, 1}, quiet(1h), count_visits<chunked::slice>, visits.data(), block_cost{100'000});
  CHECK(report.slices >= 4);
  CHECK(all_equal(visits.to_vector(), 1));
}

TEST_CASE("a huge real grid warns and runs each block once", "[huge]") {
  require_gpu();
  observer seen;
  check_each_block_runs_once<chunked::slice>({1U << 20U, 16, 9}, seen.options(2ms));
  CHECK_THAT(seen.said(chunked::warning_cause::large_grid), ContainsSubstring("compact_slice"));
}

TEST_CASE("a compact grid of more than 2^32 blocks runs each once", "[huge]") {
  require_gpu();
  check_each_block_runs_once<chunked::compact_slice>({32'800, 65'600, 2}, quiet(100ms));
}

}  // namespace
}  // namespace test
