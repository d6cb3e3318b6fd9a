#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace test {

struct generated_extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  [[nodiscard]] unsigned volume() const { return x * y * z; }
};

/// A random kernel `(unsigned* out, const unsigned* in, int n)`, and how to launch it. It has no
/// race, so its output is the same however its lanes are scheduled. It needs sm_70 or later.
///
/// `out` holds out_words() zeros before a launch, `in` holds `input`, and n is positive. The work
/// grows in step with n.
struct generated_kernel {
  std::string name;                ///< As in the PTX.
  std::string source;              ///< CUDA C++. Those of different seeds can form one program.
  std::vector<std::string> flags;  ///< For NVRTC: none, or one such as -G or --use_fast_math.
  generated_extent grid;           ///< The kernel is right for any other grid too.
  generated_extent block;
  std::size_t shared_bytes{};
  std::vector<unsigned> input;
  int small_n{};  ///< All threads together run at most about 300,000 instructions.
  int long_n{};   ///< A GPU takes a few milliseconds.

  /// A result for each thread, and then four words for each four threads to share.
  [[nodiscard]] std::size_t out_words() const {
    const std::size_t threads = std::size_t{grid.volume()} * block.volume();
    return threads + (threads + 3) / 4 * 4;
  }
};

/// A seed gives the same kernel on every platform.
generated_kernel generate_kernel(std::uint32_t seed);

}  // namespace test
