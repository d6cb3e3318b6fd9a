#include <support/require_gpu.hpp>

#include <chunked/chunked.hpp>

#include <cstddef>
#include <vector>

namespace test {
namespace {

TEST_CASE("the devices are those of the runtime") {
  require_gpu();
  int count = 0;
  REQUIRE(cudaGetDeviceCount(&count) == cudaSuccess);
  const std::vector<chunked::device> found = chunked::devices();
  REQUIRE(found.size() == static_cast<std::size_t>(count));
  cudaDeviceProp properties{};
  REQUIRE(cudaGetDeviceProperties(&properties, count - 1) == cudaSuccess);
  CHECK(found.back().ordinal == count - 1);
  CHECK(found.back().name == properties.name);
  CHECK(found.back().preemption == (properties.computePreemptionSupported != 0));
  CHECK(chunked::best_device());
}

}  // namespace
}  // namespace test
