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

struct compiler_option {
  std::string name;  ///< Without its dashes.
  std::string value;
};

/// A value follows an equals sign or a space, or is the next text.
inline std::vector<compiler_option> split_options(const std::vector<std::string>& texts) {
  std::vector<compiler_option> options;
  bool lacks_value = false;
  for (const std::string& text : texts) {
    const std::size_t begin = text.find_first_not_of(" -");
    if (lacks_value && (begin == 0 || options.back().name.find("ptxas") != std::string::npos)) {
      options.back().value = text;
      lacks_value = false;
    } else if (begin != std::string::npos) {
      const std::size_t end = text.find_first_of("= ", begin);
      lacks_value = end == std::string::npos;
      options.push_back({text.substr(begin, end - begin), lacks_value ? "" : text.substr(end + 1)});
    }
  }
  return options;
}

/// For NVRTC and nvJitLink. Their other options have done their work once there is PTX.
inline std::string assembler_options(const std::vector<std::string>& options) {
  std::string line;
  bool is_for_debugging = false;
  bool is_optimised = false;
  for (const auto& [name, value] : split_options(options)) {
    is_for_debugging |= name == "G" || name == "g" || name == "device-debug";
    is_optimised |= name == "dopt";
    if (name == "Xptxas" || name == "ptxas-options") {
      line += ' ' + value;
    } else if (name == "fmad" || name == "fma") {
      line += value == "false" || value == "0" ? " --fmad=false" : " --fmad=true";
    } else if (name[0] == 'O') {
      line += name == "Ofast-compile" ? " -Ofc" : " -" + name;
      line += ' ' + value;
    }
  }
  std::replace(line.begin(), line.end(), ',', ' ');
  const auto has = [&](const char* word) { return line.find(word) != std::string::npos; };
  if (has("true") && has("false")) line += " --fmad-both-ways";
  return is_for_debugging && !is_optimised ? line + " -g" : line;
}

}  // namespace chunked_run
