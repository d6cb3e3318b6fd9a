#ifdef COPIED_SINGLE_FILE
#include "chunked.cuh"
#else
#include <chunked/chunked.hpp>
#endif

#include <atomic>
#include <cstdint>

namespace {

/// Constants without a definition, which <<<>>> accepts.
struct sizes {
  static const int blocks = 4;
  static const int threads = 64;
};

}  // namespace

int main() {
  try {
    [[maybe_unused]] const chunked::launch_shape shape{sizes::blocks, sizes::threads};
    std::atomic<std::uint64_t> sum{0};
    chunked::for_each_cpu(101, [&](std::uint64_t index) { sum += index; });
    return sum == 5050 ? 0 : 1;
  } catch (...) {
    return 2;
  }
}
