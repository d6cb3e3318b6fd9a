#pragma once

#include <cuda.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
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
  std::string line;
  bool is_for_debugging = false;
  bool is_optimised = false;
  for (auto next = options.begin(); next != options.end();) {
    const std::string& option = *next++;
    const std::size_t begin = option.find_first_not_of(" -");
    if (begin == 0 || begin == std::string::npos) continue;
    const std::size_t end = option.find_first_of("= ", begin);
    const std::string name = option.substr(begin, end - begin);
    const auto take_value = [&] {
      if (end != std::string::npos) return option.substr(end + 1);
      return next != options.end() ? *next++ : std::string();
    };
    if (name == "Xptxas" || name == "ptxas-options") {
      line += ' ' + take_value();
    } else if (name == "fmad" || name == "fma") {
      const std::string value = take_value();
      line += value == "false" || value == "0" ? " --fmad=false" : " --fmad=true";
    } else if (name == "G" || name == "g" || name == "device-debug") {
      is_for_debugging = true;
    } else if (name == "dopt") {
      is_optimised = true;
    } else if (name == "Ofc" || name == "Ofast-compile") {
      line += " -Ofc=" + take_value();
    } else if (name[0] == 'O') {
      line += ' ' + option;
    }
  }
  std::replace(line.begin(), line.end(), ',', ' ');
  const auto has = [&](const char* word) { return line.find(word) != std::string::npos; };
  if (has("true") && has("false")) line += " --fmad-both-ways";
  return is_for_debugging && !is_optimised ? line + " -g" : line;
}

}  // namespace chunked_run
