#include <support/gpu_backend.cuh>
#include <support/observer.hpp>

#include <cooperative_groups.h>
#include <curand_kernel.h>

// The kernels of docs/edited-kernels.md and examples/resumable_loops.diff need the headers above.
#include <guide_kernels.cuh>

#include <numeric>
#include <vector>

namespace test {
namespace {

void check_edit(void (*plain)(float*, int), void (*edited)(float*, int, chunked::slice),
                const launch_size& size = {2, 64}) {
  const backend gpu;
  int length = 300;
  std::vector<float> start(length);
  std::iota(start.begin(), start.end(), 1.0F);

  const example::device_array<float> once(start);
  float* data = once.data();
  void* arguments[] = {static_cast<void*>(&data), &length};
  REQUIRE(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(plain), size.grid, size.block,
                                      arguments) == cudaSuccess);
  REQUIRE(once.to_vector() != start);

  const example::device_array<float> in_slices(start);
  CHECK(gpu.launch(size, stressed(), edited, in_slices.data(), length).slices >= 3);
  CHECK(in_slices.to_vector() == once.to_vector());
}

#define CHECK_EDIT(kernel) \
  SECTION(#kernel) { check_edit(before::kernel, after::kernel); }

TEST_CASE("each edit in the guide keeps the bits of its kernel", "[shared_memory]") {
  CHECK_EDIT(decay)
  CHECK_EDIT(roots)
  CHECK_EDIT(horner)
  CHECK_EDIT(halvings)
  CHECK_EDIT(walk)
  CHECK_EDIT(smooth)
  CHECK_EDIT(add_harmonic)
  CHECK_EDIT(pairs)
  CHECK_EDIT(up_and_down)
  CHECK_EDIT(logistic)
  SECTION("relax") { check_edit(before::relax, after::relax, cooperative(2, 64)); }
}

}  // namespace
}  // namespace test
