// What the GPU's entry points decide before they need a device. CTest hides the GPUs from these.

#include <support/kernels.cuh>
#include <support/matchers.hpp>
#include <support/observer.hpp>
#include <support/scratch_folder.hpp>

#include <chunked/detail/kernel/shape_checks.hpp>
#include <chunked/detail/text.hpp>

#include <catch2/generators/catch_generators.hpp>

namespace test {
namespace {

using namespace std::chrono_literals;

__global__ void whole(chunked::slice slice = {}) { slice.enter(); }
__global__ void compact(chunked::compact_slice slice = {}) { slice.enter(); }

struct no_item {
  __device__ void operator()(std::uint64_t /*index*/) const { __trap(); }
};
void no_range(std::uint64_t /*begin*/, std::uint64_t /*end*/) { FAIL("there was a range"); }

TEST_CASE("a device without cooperative launches refuses one with the reason") {
  check_misuse("Pascal or later", [] { chunked::detail::check_cooperative({}, 1, 1, false); });
}

TEST_CASE("a job without items or blocks is finished unless its control is cancelled") {
  observer seen;
  const chunked::options options = seen.options(1s);
  const bool cancelled = GENERATE(false, true);
  if (cancelled) options.control.cancel();
  for (const chunked::report& report :
       {chunked_launch({0, 32}, options, whole), chunked::for_each(0, options, no_item{}),
        chunked::for_each_range(0, options, no_range)}) {
    CHECK(report.outcome == (cancelled ? chunked::outcome::cancelled : chunked::outcome::finished));
    CHECK(report.slices == 0);
  }
  CHECK(seen.warnings.size() == (cancelled ? 3 : 0));
  CHECK(options.control.progress().fraction == (cancelled ? 0 : 1));
}

__global__ void fill(const float* /*in*/, float* /*out*/, float& /*sum*/,
                     chunked::slice slice = {}) {
  slice.enter();
}

TEST_CASE("an argument that the kernel may write through has to lie in a declared buffer") {
  const scratch_folder folder;
  std::array<float, 12> memory{};
  float* const out = memory.data();
  chunked::options options;
  options.checkpoint = {folder.path("job")};
  const auto launch = [&](float* second, float& third) {
    chunked_launch({1, 1}, options, fill, out + 11, second, third);
  };
  check_misuse("argument 2, which lies in no buffer", [&] { launch(out, out[1]); });
  options.checkpoint.keep(out, 4);
  check_misuse("argument 2, which lies in no buffer", [&] { launch(out + 4, out[1]); });
  check_misuse("argument 3, which lies in no buffer", [&] { launch(out + 3, out[4]); });
  options.checkpoint.input(out + 4, 2).ignore(out + 6, 2).ignore(out + 9, 0);
  for (float* const accepted : {out + 3, out + 5, out + 7, out + 9, static_cast<float*>(nullptr)}) {
    check_error(chunked::failure::no_device, "", [&] { launch(accepted, *out); });
  }
  CHECK(folder.names().empty());
}

TEST_CASE("without a GPU there are no devices") {
  CHECK(chunked::devices().empty());
  CHECK_FALSE(chunked::best_device());
}

TEST_CASE("a bad count or multiple of items is refused") {
  check_misuse("the item count is -1", [] { chunked::for_each(-1, no_item{}); });
  check_misuse("multiple_of is 0",
               [] { chunked::for_each_range(chunked::items{9}.multiple_of(0), no_range); });
  check_misuse("multiple_of is -4",
               [] { chunked::for_each_range(chunked::items{9}.multiple_of(-4), no_range); });
}

TEST_CASE("an empty grid is finished at once") {
  const dim3 grid = GENERATE(dim3(0), dim3(5, 0, 5), dim3(5, 5, 0));
  for (const chunked::report& report :
       {chunked_launch({grid, 32}, whole), chunked_launch({grid, 32}, {}, compact),
        chunked::enqueue({grid, 32}, whole).wait()}) {
    CHECK(report.outcome == chunked::outcome::finished);
    CHECK(report.slices == 0);
  }
}

TEST_CASE("a size that does not fit is refused") {
  check_misuse("the grid size is -3", [] { chunked_launch({-3, 32}, whole); });
  check_misuse("the grid size is 4294967297", [] { chunked_launch({4294967297LL, 32}, compact); });
  check_misuse("the block size is -1", [] { chunked_launch({1, short{-1}}, whole); });
  check_misuse("the shared memory size is -8", [] { chunked_launch({1, 1, -8}, whole); });
}

TEST_CASE("an impossible block is refused") {
  const dim3 block =
      GENERATE(dim3(0), dim3(1025), dim3(33, 32), dim3(1, 1, 65), dim3(1U << 31U, 1U << 31U, 4));
  check_misuse("a block of " + chunked::detail::to_text(block),
               [&] { chunked_launch({1, block}, whole); });
}

TEST_CASE("an impossible grid is refused") {
  const dim3 grid = GENERATE(dim3(1U << 31U), dim3(1, 65536), dim3(1, 1, 65536));
  check_misuse("compact_slice", [&] { chunked_launch({grid, 1}, whole); });
  check_misuse("too large", [] { chunked_launch({{1U << 31U, 1U << 31U, 4}, 1}, compact); });
}

TEST_CASE("a bad budget is refused even for an empty grid") {
  check_misuse("options.budget is -1 ms", [] { chunked_launch({0, 1}, {-1ms}, whole); });
}

TEST_CASE("without a device a launch fails and does not fall back to the CPU") {
  if (has_gpu()) SKIP("a GPU is visible: set CUDA_VISIBLE_DEVICES=-1");
  check_error(chunked::failure::no_device, "No CUDA device", [] { chunked_launch({1, 1}, whole); });
  check_error(chunked::failure::no_device, "No CUDA device",
              [] { chunked::enqueue({1, 1}, whole); });
  check_error(chunked::failure::no_device, "No CUDA device",
              [] { chunked::for_each(1, no_item{}); });
  check_error(chunked::failure::no_device, "No CUDA device",
              [] { chunked::for_each_range(1, no_range); });
}

}  // namespace
}  // namespace test
