#pragma once

#include <chunked/options.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace test {

/// While it lives, each launch by this thread becomes a job of the rewritten kernel, and has ended
/// when the call returns. The program is linked with --wrap for the runtime's launch functions.
struct launch_catcher {
  explicit launch_catcher(chunked::options chosen);
  launch_catcher(const launch_catcher&) = delete;
  launch_catcher& operator=(const launch_catcher&) = delete;
  ~launch_catcher();

  chunked::options options;
  std::uint64_t launches{};
  std::uint64_t slices{};
  /// What jobs threw. Their launches gave cudaErrorUnknown.
  std::vector<std::string> errors;
};

}  // namespace test
