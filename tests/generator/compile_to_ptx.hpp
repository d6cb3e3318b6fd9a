#pragma once

#include <string>
#include <vector>

namespace test {

/// Compiles the sources with NVRTC as one program, which is cheaper than one each, and returns its
/// PTX. It needs no GPU, and several threads may call it at once.
///
/// @param flags NVRTC's. Without a --gpu-architecture among them, that is compute_75.
/// @throws std::runtime_error With the compiler's messages.
std::string compile_to_ptx(const std::vector<std::string>& sources,
                           const std::vector<std::string>& flags = {});

}  // namespace test
