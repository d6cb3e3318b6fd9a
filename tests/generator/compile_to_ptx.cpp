#include "compile_to_ptx.hpp"

#include <nvrtc.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace test {
namespace {

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw std::runtime_error(nvrtcGetErrorString(result));
}

/// NVRTC counts the final null.
template <class GetSize, class GetText>
std::string text_of(nvrtcProgram program, GetSize get_size, GetText get_text) {
  std::size_t size = 0;
  check(get_size(program, &size));
  std::string text(size, '\0');
  check(get_text(program, text.data()));
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace

std::string compile_to_ptx(const std::vector<std::string>& sources,
                           const std::vector<std::string>& flags) {
  std::string joined;
  for (const std::string& source : sources) joined += source + '\n';

  std::vector<const char*> options{"--std=c++17", "--disable-warnings"};
  bool has_architecture = false;
  for (const std::string& flag : flags) {
    options.push_back(flag.c_str());
    has_architecture = has_architecture || flag.rfind("--gpu-architecture", 0) == 0;
  }
  if (!has_architecture) options.push_back("--gpu-architecture=compute_75");

  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, joined.c_str(), "generated.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            nvrtcDestroyProgram);
  const nvrtcResult result =
      nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (result != NVRTC_SUCCESS) {
    throw std::runtime_error(std::string(nvrtcGetErrorString(result)) + ":\n" +
                             text_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  }
  return text_of(program, nvrtcGetPTXSize, nvrtcGetPTX);
}

}  // namespace test
