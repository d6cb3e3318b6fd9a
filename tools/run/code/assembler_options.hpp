#pragma once

#include <chunked/detail/fatbin/bytes.hpp>

#include <cuda.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What ptxas was told, by the options of the tool that ran it. The rewritten kernel has to be
// compiled alike, or it may round otherwise. The rewriter refuses an option that it does not know.
namespace chunked_run {

/// For the driver's own compiler.
inline std::string assembler_options(unsigned count, const CUjit_option* options,
                                     void* const* values) {
  std::string line;
  for (unsigned i = 0; i < count; ++i) {
    const auto value = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(values[i]));
    switch (options[i]) {
      case CU_JIT_OPTIMIZATION_LEVEL:
        line += " -O" + std::to_string(value);
        break;
      case CU_JIT_GENERATE_DEBUG_INFO:
        if (value != 0) line += " -g";
        break;
      case CU_JIT_MAX_REGISTERS:
      case CU_JIT_THREADS_PER_BLOCK:
      case CU_JIT_WALL_TIME:
      case CU_JIT_INFO_LOG_BUFFER:
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
      case CU_JIT_ERROR_LOG_BUFFER:
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
      case CU_JIT_TARGET_FROM_CUCONTEXT:
      case CU_JIT_TARGET:
      case CU_JIT_FALLBACK_STRATEGY:
      case CU_JIT_LOG_VERBOSE:
      case CU_JIT_GENERATE_LINE_INFO:
        break;
      default:
        line += " --CUjit_option-" + std::to_string(options[i]);
    }
  }
  return line;
}

/// For NVRTC and nvJitLink. Their other options have done their work once there is PTX.
inline std::string assembler_options(const std::vector<std::string>& options) {
  using chunked::detail::fatbin::begins_with;
  std::string line;
  bool follows_bare_option = false;
  for (const std::string& whole : options) {
    std::string_view option = whole;
    const bool is_for_ptxas = std::exchange(follows_bare_option, false);
    option.remove_prefix(std::min(option.find_first_not_of(" -"), option.size()));
    const std::size_t split = option.find_first_of("= ");
    const std::string_view name = option.substr(0, split);
    const std::string value(split != std::string_view::npos ? option.substr(split + 1) : "");
    if (is_for_ptxas) {
      line += ' ' + whole;
    } else if (name == "Xptxas" || name == "ptxas-options") {
      line += ' ' + value;
      follows_bare_option = value.empty();
    } else if (name == "fmad" || name == "fma") {
      line += value == "false" || value == "0" ? " --fmad=false" : "";
    } else if (name == "G" || name == "g" || name == "device-debug") {
      line += " -g";
    } else if (begins_with(name, "O")) {
      line += ' ' + whole;
    }
  }
  return line;
}

}  // namespace chunked_run
